"""How each architecture's model turns a batch of frames into signals, for bandwidth_regression."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arraylab._core.array import SteeringEvidence, measure_steering
from arraylab.bands import to_frequency, to_position
from arraylab.detector import Detector
from arraylab.errors import InputError
from arraylab.features import CELL_BINS, FEATURE_ROWS
from arraylab.frame import FrameShape
from arraylab.model import Model
from arraylab.model_card import BANDWIDTH, STFT
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

from .arraylearn_python import signal_meter
from .scheduler import Items

SUSTAINING_SHARE = 0.6  # of the threshold: enough to extend a signal, though not to start one
LEAST_SNR = 0.01


class Findings(NamedTuple):
    """Of one frame."""

    bands: list[Signal]  # each with the frame's own start and length
    bursts: list[Signal]  # trimmed in time, and perhaps less sure


class FastAnalysis:
    """The model finds the bands; the meter then times them and measures their SNR.

    Given `antennas`, it also takes their covariance, and gives each signal its signature.
    """

    out_sig: Sequence[Any] = ()

    def __init__(self, detector: Detector, antennas: int = 0) -> None:
        self._detector = detector
        self.shape, self.threshold = detector.shape, detector.threshold
        self._meter = signal_meter(self.shape.fft_size)
        cells = self.shape.fft_size // CELL_BINS
        self.in_sig: Sequence[Any] = (
            (np.float32, (FEATURE_ROWS, cells)),
            (np.float32, (self.shape.slices, cells)),
            (np.complex64, (self.shape.samples,)),
            *[(np.float32, (antennas, antennas, self.shape.fft_size))] * bool(antennas),
        )

    def analyse(
        self, frames: list[Frame], inputs: Items, outputs: Items, per_frame: bool
    ) -> Iterator[Findings]:
        features, spectrograms, samples, *rest = inputs
        covariances = rest[0] if rest else [None] * len(frames)
        all_bands, floors = self._detector.find(features, SUSTAINING_SHARE)
        bins = self.shape.fft_size
        for frame, bands, spectrogram, antenna, floor, covariance in zip(
            frames, all_bands, spectrograms, samples, floors, covariances, strict=True
        ):
            measured = self._meter.measure(bands, frame.length, spectrogram, antenna, floor)
            rows = bands.tolist()
            of_bands: Sequence[SteeringEvidence | None] = [None] * len(rows)
            of_bursts: Sequence[SteeringEvidence | None] = [None] * len(measured)
            if covariance is not None:
                tuning = frame.length / bins, frame.frequency, frame.rate
                of_bands = signatures = measure_steering(covariance, bands, *tuning)
                of_bursts = _burst_signatures(signatures, measured)
            bursts = [
                _signal(frame, bins, start, end, lower, upper, rows[index][2], snr, own)
                for (index, start, end, lower, upper, snr), own in zip(
                    measured, of_bursts, strict=True
                )
            ]
            whole = self._whole_frame(frame, rows, measured, of_bands) if per_frame else []
            yield Findings(whole, bursts)

    def _whole_frame(
        self,
        frame: Frame,
        rows: list[list[float]],
        measured: list[tuple[Any, ...]],
        signatures: Sequence[SteeringEvidence | None],
    ) -> list[Signal]:
        """One row for each sure band, with its SNR averaged over its bursts."""
        energy, duration = [0.0] * len(rows), [0] * len(rows)
        for index, start, end, lower, upper, snr in measured:
            energy[index] += snr * (upper - lower) * (end - start)
            duration[index] += end - start
        whole = frame, self.shape.fft_size, 0, frame.length
        return sorted(
            _signal(*whole, lower, upper, sure, total / on / (upper - lower), signature)
            for (lower, upper, sure), total, on, signature in zip(
                rows, energy, duration, signatures, strict=True
            )
            if on and sure >= self.threshold
        )


def _burst_signatures(
    of_bands: list[SteeringEvidence], measured: list[tuple[Any, ...]]
) -> list[SteeringEvidence]:
    """Bursts that take turns in a band share its signature, which may be another's."""
    indices = [burst[0] for burst in measured]
    if len(set(indices)) == len(indices):
        return [of_bands[index] for index in indices]
    energies = [
        snr * (upper - lower) * (end - start) for _, start, end, lower, upper, snr in measured
    ]
    totals = np.bincount(indices, energies)
    shares = [SteeringEvidence(of_bands[index]) for index in indices]
    for evidence, index, energy in zip(shares, indices, energies, strict=True):
        evidence.weighted_impurity *= totals[index] / energy
    return shares


class PaperAnalysis:
    """The model gives a width at each known centre. It cannot say whether a signal is there."""

    threshold = 1.0

    def __init__(self, model: Model, shape: FrameShape, stream_widths: bool) -> None:
        model.require(BANDWIDTH, STFT)
        self._model, self.shape = model, shape
        self.centres: Sequence[float] = ()
        frame_shape, *output_shapes = model.item_shapes()
        if output_shapes != [(shape.fft_size,)]:
            raise InputError(f"{model.name}: its outputs, {output_shapes}, are not a width a bin")
        self.in_sig: Sequence[Any] = [(np.float32, frame_shape)]
        self.out_sig: Sequence[Any] = [(np.float32, (shape.fft_size,))] * stream_widths

    def analyse(
        self, frames: list[Frame], inputs: Items, outputs: Items, per_frame: bool
    ) -> Iterator[Findings]:
        (all_widths,) = self._model.run(inputs[0])
        for stream in outputs:
            stream[:] = all_widths
        bins, centres = self.shape.fft_size, np.array(self.centres)
        for frame, stft, widths in zip(frames, inputs[0], all_widths, strict=True):
            power = np.einsum("psk,psk->k", stft, stft)
            floor = float(np.median(power))
            signals = []
            for centre in to_position((centres - frame.frequency) / frame.rate, bins).tolist():
                if 0 <= centre < bins and floor > 0:
                    half = max(float(widths[int(centre)]) * bins, 1) / 2
                    lower, upper = max(centre - half, 0), min(centre + half, bins)
                    snr = max(power[int(lower) : math.ceil(upper)].mean() / floor - 1, LEAST_SNR)
                    signals.append(_signal(frame, bins, 0, frame.length, lower, upper, 1.0, snr))
            yield Findings(signals, signals)


def _signal(
    frame: Frame,
    bins: int,
    start: int,
    end: int,
    lower: float,
    upper: float,
    confidence: float,
    snr: float,
    signature: SteeringEvidence | None = None,
) -> Signal:
    return Signal(
        frame.start + start,
        end - start,
        frame.frequency + frame.rate * to_frequency(lower, bins),
        frame.frequency + frame.rate * to_frequency(upper, bins),
        confidence,
        10 * math.log10(snr),
        None,
        signature,
    )
