"""The last samples of a live array, for signals whose rows come after their samples have gone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from arraylab.arrays import Complexes
from arraylab.recording.timeline import Frame


class SampleHistory:
    """A ring, indexed by the stream's own sample numbers."""

    def __init__(self, antennas: int, capacity: int) -> None:
        self._ring = np.zeros((antennas, capacity), np.complex64)
        self._capacity = capacity
        self._runs: list[Frame] = []  # the first frame of each, with the run's length so far

    def keep(self, frame: Frame, samples: Iterable[Complexes]) -> None:
        at = frame.start % self._capacity
        split = min(frame.length, self._capacity - at)
        for row, antenna in zip(self._ring, samples, strict=True):
            row[at : at + split], row[: frame.length - split] = antenna[:split], antenna[split:]
        if frame.discontinuity or not self._runs or self._end != frame.start:
            self._runs.append(replace(frame, length=0))
        self._runs[-1].length += frame.length
        while (oldest := self._runs[0]).start + oldest.length <= self._end - self._capacity:
            del self._runs[0]

    @property
    def _end(self) -> int:
        return self._runs[-1].start + self._runs[-1].length

    def run_at(self, sample: int) -> Frame | None:
        """What is still held of the unbroken samples around this one, and their tuning."""
        for run in reversed(self._runs):
            start, end = max(run.start, self._end - self._capacity), run.start + run.length
            if start <= sample < end:
                return Frame(start, end - start, run.frequency, run.rate)
        return None

    def read(self, start: int, count: int) -> Complexes:
        """[antennas, count], which may be a view that later frames overwrite."""
        at = start % self._capacity
        if at + count <= self._capacity:
            return self._ring[:, at : at + count]
        return np.hstack([self._ring[:, at:], self._ring[:, : at + count - self._capacity]])
