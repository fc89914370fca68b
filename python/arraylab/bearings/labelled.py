"""Reads the steering vectors of the signals whose bearings a recording gives."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arraylab._core.array import SteeringEstimate, measure_steering
from arraylab.arrays import Complexes, Floats
from arraylab.bearings import spatial
from arraylab.bearings.fitting import Labelled
from arraylab.bearings.steering_vectors import SteeringVectors, is_clear
from arraylab.errors import InputError
from arraylab.frontend import covariance, spectra
from arraylab.recording import Annotation, Capture, Recording, limits
from arraylab.recording.geometry import read_phase_offsets
from arraylab.signals import AZIMUTH_ERROR
from arraylab.spectral.bands import iou, to_frequency, to_position
from arraylab.spectral.frame import FrameShape

BINS = FrameShape.fft_size
MAX_SAMPLES = 1 << 18  # of one signal
MAX_SIGNALS = 5000
WIDEST_BINS = BINS // 4  # A wider signal is read in parts, which shows the channels' delays.
SAME_BAND_IOU = 0.7


class _Reading(NamedTuple):
    heard: SteeringEstimate
    azimuth: float
    lower: float  # Hz
    upper: float


def read_labelled(recordings: Iterable[Recording]) -> tuple[list[Labelled], int]:
    """The usable signals at each tuning, and how many were too weak or too mixed to use."""
    readings: dict[float, list[_Reading]] = defaultdict(list)
    count = 0
    for recording in recordings:
        spatial.require_array(recording)
        labels = list(_known_bearings(recording))
        count += len(labels)
        limits.check_count(count, MAX_SIGNALS, "signals with a bearing", recording.name)
        for label, azimuth in labels:
            capture = recording.capture_at(label.sample_start)
            readings[capture.frequency or 0] += _read(recording, capture, label, azimuth)
    if not readings:
        raise InputError(
            "no signal has a known bearing; give annotations spatial:signal_azimuth, in degrees"
        )
    found, unusable = [], 0
    for tuning, each in sorted(entry for entry in readings.items() if entry[1]):
        clear = [reading for reading in each if is_clear(reading.heard)]
        unusable += len(each) - len(clear)
        if clear:
            heard = SteeringVectors.of([reading.heard for reading in clear])
            azimuths = np.array([reading.azimuth for reading in clear]) % 360
            band = min(reading.lower for reading in clear), max(reading.upper for reading in clear)
            found.append(Labelled(heard, azimuths, band, tuning))
    if not found:
        raise InputError(
            "each signal with a known bearing is too weak, or mixed with another; a carrier at "
            "the centre frequency is taken for the radio's own, unless its annotation has edges"
        )
    return found, unusable


def read_reference(recordings: Iterable[Recording]) -> Labelled:
    (data, *others), _ = read_labelled(recordings)
    if others:
        raise InputError("a reference must be heard at one tuning, since a retune changes phases")
    return data


def _known_bearings(recording: Recording) -> Iterator[tuple[Annotation, float]]:
    captures = spatial.capture_azimuths(recording)
    starts = [start for start, _ in captures]
    unlabelled = set(range(len(captures)))
    for label in recording.annotations:
        azimuth = spatial.label_azimuth(recording, label.fields)
        if AZIMUTH_ERROR in label.fields:  # Our own estimate is no truth.
            continue
        if (index := bisect_right(starts, label.sample_start) - 1) >= 0:
            unlabelled.discard(index)
            azimuth = captures[index][1] if azimuth is None else azimuth
        if azimuth is not None and label.sample_count:
            yield label, azimuth
    ends = [*starts[1:], recording.num_samples]
    for index in sorted(unlabelled):
        start, azimuth = captures[index]
        count = min(ends[index], recording.num_samples) - start
        if azimuth is not None and count > 0:
            yield Annotation(start, count, None, None, {}), azimuth


def _read(
    recording: Recording, capture: Capture, label: Annotation, azimuth: float
) -> Iterator[_Reading]:
    start, centre, rate = (
        label.sample_start,
        capture.frequency or 0,
        recording.require_sample_rate(),
    )
    left = capture.sample_start + capture.sample_count - start
    samples = recording.read(start, count := min(label.sample_count, left, MAX_SAMPLES))
    name = f"{recording.name}: the signal at sample {start}"
    if not np.isfinite(samples).all():
        raise InputError(f"{name} holds samples that are not finite")

    def bands_of(labels: list[Annotation]) -> Floats:
        edges = [(each.freq_lower_edge, each.freq_upper_edge) for each in labels]
        known = np.reshape([pair for pair in edges if None not in pair], (-1, 2))
        return to_position((known - centre) / rate, BINS)

    own = _strongest_band(samples) if label.freq_lower_edge is None else bands_of([label])
    if not len(own):
        return
    lower, upper = max(own[0, 0], 0), min(own[0, 1], BINS)
    if lower > upper:
        raise InputError(f"{name} lies outside the recorded band; its edges must be absolute")
    upper = max(upper, lower + 1)
    others = bands_of(
        [
            other
            for other in recording.annotations
            if -other.sample_count < other.sample_start - start < count
        ]
    )
    others = others[iou(others, np.array([[lower, upper]]))[:, 0] < SAME_BAND_IOU]
    others = others[(others != own).any(axis=1)]
    stft = spectra(samples, BINS)
    packed = covariance(stft)
    cuts = np.linspace(lower, upper, max(math.ceil((upper - lower) / WIDEST_BINS), 1) + 1)
    leads = read_phase_offsets(recording, start)
    for part in pairwise(cuts):
        (evidence,) = measure_steering(packed, [part], count / BINS, centre, rate, others)
        edges = (float(centre + rate * to_frequency(edge, BINS)) for edge in part)
        yield _Reading(evidence.rotated(-leads).resolve(), azimuth, *edges)


def _strongest_band(samples: Complexes) -> Floats:
    """[0 or 1, 2]"""
    from arraylab.api import detect

    signals = detect(samples[:, : FrameShape().samples], sample_rate=1, per_frame=True)
    strongest = sorted(signals, key=lambda signal: signal.energy)[-1:]
    return to_position(np.reshape([signal[2:4] for signal in strongest], (-1, 2)), BINS)
