"""Signals from the array paper's model, which gives a width at each known centre."""

import math
from collections.abc import Sequence

import numpy as np

from arraylab.arrays import Floats
from arraylab.detection.stream import Heard, Report
from arraylab.errors import InputError
from arraylab.model import Model
from arraylab.model_card import BANDWIDTH, STFT
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal
from arraylab.spectral.bands import to_frequency, to_position

MIN_SNR = 0.01


def require_widths(model: Model) -> tuple[int, ...]:
    """Returns the shape of the frames that it takes."""
    model.require(BANDWIDTH, STFT)
    frame_shape, *output_shapes = model.item_shapes()
    if output_shapes != [(model.card.shape.fft_size,)]:
        raise InputError(f"{model.name}: its outputs, {output_shapes}, are not a width a bin")
    return frame_shape


class PaperWidths:
    """That model cannot say whether a signal is there, so each centre is one until it changes."""

    def __init__(self) -> None:
        self._open: dict[float, Signal] = {}

    def process(
        self, frames: Sequence[Frame], stfts: Floats, all_widths: Floats, centres: Sequence[float]
    ) -> Report:
        report = Report([], [])
        for frame, stft, widths in zip(frames, stfts, all_widths, strict=True):
            signals = _signals(frame, np.einsum("psk,psk->k", stft, stft), widths, centres)
            report.on_air.extend(Heard(signal) for signal in signals.values())
            for centre in list(self._open):
                if frame.discontinuity or centre not in signals:
                    report.news.append(Heard(self._open.pop(centre)))
            for centre, signal in signals.items():
                self._open[centre] = (
                    _joined(self._open[centre], signal) if centre in self._open else signal
                )
        return report

    def flush(self) -> Report:
        ended, self._open = self._open, {}
        return Report([], [Heard(signal) for signal in sorted(ended.values())])


def _signals(
    frame: Frame, power: Floats, widths: Floats, centres: Sequence[float]
) -> dict[float, Signal]:
    bins, floor, signals = len(widths), float(np.median(power)), {}
    positions = to_position((np.array(centres) - frame.frequency) / frame.rate, bins).tolist()
    for centre, position in zip(centres, positions, strict=True):
        if 0 <= position < bins and floor > 0:
            half = max(float(widths[int(position)]) * bins, 1) / 2
            lower, upper = max(position - half, 0), min(position + half, bins)
            snr = max(power[int(lower) : math.ceil(upper)].mean() / floor - 1, MIN_SNR)
            lower, upper = (
                frame.frequency + frame.rate * to_frequency(e, bins) for e in (lower, upper)
            )
            signals[centre] = Signal(
                frame.start, frame.length, lower, upper, 1.0, 10 * math.log10(snr)
            )
    return signals


def _joined(earlier: Signal, later: Signal) -> Signal:
    count = earlier.sample_count + later.sample_count
    means = np.average([earlier[2:6], later[2:6]], 0, [earlier.sample_count, later.sample_count])
    return Signal(earlier.sample_start, count, *means.tolist())
