"""Chooses the parts of a recording to extract."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from arraylab.errors import InputError
from arraylab.extraction.baseband import Baseband, Excerpt, OutputRate
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.spectral.bands import to_frequency, to_position
from arraylab.spectral.frame import FrameShape

MAX_SAMPLES = 1 << 17  # that are read to tell two emitters apart


def choose(
    recording: Recording, signals: list[Signal], row: int | None, at: float | None
) -> tuple[Signal, int]:
    """The signal in a row, from 1; or centred nearest to `at`; or with the most energy.

    Also returns how many others share its band.
    """
    if not signals:
        raise InputError(f"{recording.name}: no signals found; name a band with `band`")
    signal = _choose(signals, row, at)
    others = sum(signal.shares_band_with(other) for other in signals) - 1
    wanted = signal.centre if at is None else at
    signal = min(_emitters(recording, signal), key=lambda each: _distance(each, wanted))
    if at is not None and not signal.holds(at):
        raise InputError(f"no signal's band holds {at:.12g} Hz; `arraylearn detect` lists them")
    return signal, others


def of_row(recording: Recording, signal: Signal) -> Excerpt:
    captures, rate = recording.captures, recording.require_sample_rate()
    first = last = (
        bisect_right(captures, signal.sample_start, key=lambda each: each.sample_start) - 1
    )
    while last + 1 < len(captures) and captures[last + 1].sample_start < signal.sample_end:
        last += 1  # It goes on through a change of gain.
    run = captures[first].sample_start, captures[last].sample_start + captures[last].sample_count
    return Excerpt.around(signal, captures[first].frequency or 0, rate, run)


def basebands(
    recording: Recording, excerpts: Sequence[Excerpt], asked: OutputRate
) -> list[Baseband]:
    """Of excerpts that share a band."""
    rate, width = recording.require_sample_rate(), excerpts[0].upper - excerpts[0].lower
    output_rate = asked.of(width, rate)
    if not asked.holds(width, rate):
        raise InputError(f"a band {width:.6g} Hz wide needs an `output_rate` of at least that")
    return [Baseband(excerpt, recording.num_channels, rate, output_rate) for excerpt in excerpts]


def _choose(signals: list[Signal], row: int | None, at: float | None) -> Signal:
    if row is not None:
        if not 1 <= row <= len(signals):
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


def _distance(signal: Signal, frequency: float) -> tuple[float, float]:
    """From its band, and then from its centre."""
    lower, upper = signal.freq_lower_edge, signal.freq_upper_edge
    return max(lower - frequency, frequency - upper, 0), abs(signal.centre - frequency)


def _emitters(recording: Recording, signal: Signal) -> list[Signal]:
    """The signal, or the two that overlap in its band, each with its own edges."""
    from arraylab.bearings.untangling import untangle  # SciPy is slow to load.

    centre = recording.capture_at(signal.sample_start).frequency or 0
    rate, bins = recording.require_sample_rate(), FrameShape.fft_size
    samples = recording.read(signal.sample_start, min(signal.sample_count, MAX_SAMPLES))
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
