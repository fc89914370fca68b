"""Chooses the part of a recording to extract, and describes the result in SigMF."""

import math
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arraylab.bands import iou, to_frequency, to_position
from arraylab.errors import InputError
from arraylab.frame import FrameShape
from arraylab.recording import Recording, fields
from arraylab.signals import Signal

MOST_SAMPLES = 1 << 17  # that are read to tell two emitters apart
HIDING_IOU = 0.25


class Excerpt(NamedTuple):
    """Within one capture."""

    start: int
    length: int
    centre: float  # the capture's, in Hz
    lower: float
    upper: float

    @property
    def middle(self) -> float:
        return (self.lower + self.upper) / 2


def of_signal(
    recording: Recording,
    signals: list[Signal],
    row: int | None,
    at: float | None,
    shape: FrameShape,
) -> Excerpt:
    """Of the signal in a row, from 1; or centred nearest to `at`; or with the most energy."""
    signal = _choose(signals, row, at)
    wanted = (signal.freq_lower_edge + signal.freq_upper_edge) / 2 if at is None else at
    signal = min(_emitters(recording, signal, shape), key=lambda each: _distance(each, wanted))
    if at is not None and not signal.holds(at):
        raise InputError(f"no signal's band holds {at:.12g} Hz; `arraylearn detect` lists them")
    capture = recording.capture_at(signal.sample_start)
    start, end = _duration(signal, signals, capture.sample_start, shape.samples)
    # Times are found only to the slice, so a slice more is kept at each end.
    start = max(start - shape.fft_size, capture.sample_start)
    end = min(end + shape.fft_size, capture.sample_start + capture.sample_count)
    edges = signal.freq_lower_edge, signal.freq_upper_edge
    return Excerpt(start, end - start, capture.frequency or 0, *edges)


def _choose(signals: list[Signal], row: int | None, at: float | None) -> Signal:
    if row:
        if row > len(signals):
            raise InputError(f"there is no signal {row}: detect finds {len(signals)}")
        return signals[row - 1]
    if at is not None:
        nearest = min(signals, key=lambda signal: _distance(signal, at))
        signals = [
            signal
            for signal in signals
            if signal.shares_band_with(nearest) and signal.holds(at) == nearest.holds(at)
        ]
    return max(signals, key=lambda signal: signal.energy)


def _duration(signal: Signal, signals: list[Signal], origin: int, frame: int) -> tuple[int, int]:
    """A signal that stops with a frame, as another in its band goes on, may only be hidden."""
    own = np.array([[signal.freq_lower_edge, signal.freq_upper_edge]])
    bands = np.array([[other.freq_lower_edge, other.freq_upper_edge] for other in signals])
    rivals = list(compress(signals, iou(own, bands)[0] > HIDING_IOU))
    start, end = signal.sample_start, signal.sample_end
    for other in sorted(rivals, key=lambda other: other.sample_start):
        if (end - origin) % frame == 0 and other.sample_start <= end:
            end = max(end, other.sample_end)
    for other in sorted(rivals, key=lambda other: -other.sample_end):
        if (start - origin) % frame == 0 and other.sample_end >= start:
            start = min(start, other.sample_start)
    return start, end


def _distance(signal: Signal, frequency: float) -> tuple[float, float]:
    """From its band, and then from its centre."""
    lower, upper = signal.freq_lower_edge, signal.freq_upper_edge
    return max(lower - frequency, frequency - upper, 0), abs((lower + upper) / 2 - frequency)


def _emitters(recording: Recording, signal: Signal, shape: FrameShape) -> list[Signal]:
    """The signal, or the two that overlap in its band, each with its own edges."""
    from arraylab.bearings.untangling import untangle  # SciPy is slow to load.

    centre = recording.capture_at(signal.sample_start).frequency or 0
    rate, bins = recording.require_sample_rate(), shape.fft_size
    samples = recording.read(signal.sample_start, min(signal.sample_count, MOST_SAMPLES))
    edges = np.array([signal.freq_lower_edge, signal.freq_upper_edge])
    lower, upper = to_position((edges - centre) / rate, bins).clip(0, bins - 1).astype(int).tolist()
    bands = untangle(samples, bins, slice(lower, upper + 1)) if np.isfinite(samples).all() else []
    return [
        signal._replace(
            freq_lower_edge=centre + rate * to_frequency(band.start, bins),
            freq_upper_edge=centre + rate * to_frequency(band.stop, bins),
        )
        for band in bands
    ] or [signal]


def of_band(recording: Recording, lower: float, upper: float) -> list[Excerpt]:
    """One for each capture that covers it."""
    if not lower < upper:
        raise InputError(f"the edges of `band` must ascend, but they are {lower:g} and {upper:g}")
    half = recording.require_sample_rate() / 2
    excerpts = [
        Excerpt(capture.sample_start, capture.sample_count, centre, lower, upper)
        for capture in recording.captures
        if (centre := capture.frequency or 0) - half <= lower and upper <= centre + half
    ]
    if not excerpts:
        centre = recording.captures[0].frequency or 0
        raise InputError(
            f"{recording.name}: holds {centre - half:.12g} to {centre + half:.12g} Hz, "
            f"which does not cover `band` {lower:.12g} {upper:.12g}"
        )
    return excerpts


def describe(recording: Recording, excerpts: list[Excerpt], decimation: int) -> dict[str, Any]:
    rate, start = recording.require_sample_rate(), 0
    captures, annotations = [], []
    for excerpt in excerpts:
        capture = recording.capture_at(excerpt.start)
        count = math.ceil(excerpt.length / decimation)
        time_ns = capture.time_at(excerpt.start - capture.sample_start, rate)
        captures.append(fields.capture_fields(start, excerpt.middle, time_ns))
        captures[-1]["arraylearn:source_sample_start"] = excerpt.start
        annotations.append(fields.annotation_fields(start, count, excerpt.lower, excerpt.upper))
        start += count
    description = f"Beamformed from {Path(recording.name).name}"
    own = fields.global_fields(
        "cf32_le", 1, rate / decimation, recorder=fields.RECORDER, description=description
    )
    own["arraylearn:decimation"] = decimation
    return {"global": own, "captures": captures, "annotations": annotations}
