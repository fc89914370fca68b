"""What was recorded: which band, when, and by which array."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.errors import InputError
from arraylab.recording import Recording
from arraylab.recording.geometry import read_phase_offsets, read_positions

Span = tuple[int, int]


class Tunings(NamedTuple):
    """How long each band was recorded for."""

    lower: Floats
    upper: Floats
    seconds: Floats

    def watched(self, lower: float, upper: float) -> float:
        """Seconds at the tunings that hold the band's middle, or else any of it."""
        middle = (lower + upper) / 2
        within = (self.lower <= middle) & (middle <= self.upper)
        touched = (self.lower < upper) & (lower < self.upper)
        return float(self.seconds[within if within.any() else touched].sum())


class Stretches(NamedTuple):
    """Samples at one tuning and gain, end to end on the survey's clock."""

    recording: Integers
    sample_start: Integers
    rate: Floats
    lower: Floats
    upper: Floats
    gain: Floats
    seconds: Floats
    clock: Floats  # at its start
    run: Integers  # alike where no gap or retune lies between
    session: Integers  # alike where no retune does

    def tunings(self, chosen: Sequence[int]) -> Tunings:
        """Of the chosen recordings."""
        own = np.isin(self.recording, chosen)
        bands, which = np.unique([self.lower[own], self.upper[own]], axis=1, return_inverse=True)
        return Tunings(
            bands[0], bands[1], np.bincount(which.ravel(), self.seconds[own]).astype(float)
        )


def stretches_of(recordings: Sequence[Recording], missed: Sequence[Sequence[Span]]) -> Stretches:
    """`missed` has, for each recording, the spans of samples that could not be scanned."""
    rows, clock, run, session = [], 0.0, 0, 0
    for number, (recording, spans) in enumerate(zip(recordings, missed, strict=True)):
        rate, tuning = recording.require_sample_rate(), None
        starts = {each.sample_start for each in recording.captures}
        edges = sorted({*starts, *(edge for span in spans for edge in span), recording.num_samples})
        for start, end in pairwise(edges):
            if any(first <= start < last for first, last in spans):
                continue
            capture = recording.capture_at(start)
            centre, seconds = capture.frequency or 0, (end - start) / rate
            run += not (capture.contiguous and start in starts)
            session, tuning = session + (centre != tuning), centre
            band = centre - rate / 2, centre + rate / 2
            rows.append(
                (number, start, rate, *band, capture.gain or 0, seconds, clock, run, session)
            )
            clock += seconds
    return Stretches(*map(np.array, zip(*rows, strict=True)))


def array_name(recording: Recording) -> str:
    """Alike for recordings whose steering vectors may be compared, as far as metadata tells."""
    if recording.num_channels == 1:
        return "1 antenna"
    parts = [f"{recording.num_channels} antennas"]
    if (picked := recording.options.channels) and picked != tuple(range(len(picked))):
        parts.append(f"channels {','.join(map(str, picked))}")
    if hardware := recording.global_fields.get("core:hw"):
        parts.append(str(hardware))
    with suppress(InputError):
        if (positions := read_positions(recording)) is not None:
            places = "; ".join(f"{x:g},{y:g}" for x, y in positions.round(3) + 0.0)
            parts.append(f"at {places} m")
    return ", ".join(parts)


def declared_turns(recording: Recording, sample: int) -> Complexes:
    """What takes a capture's declared phase offsets out of its steering vectors."""
    with suppress(InputError):  # which matters only to bearings
        return np.exp(-1j * read_phase_offsets(recording, sample))
    return np.ones(recording.num_channels, complex)
