"""The last samples of a live array, for signals whose rows come after their samples have gone."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from arraylab.arrays import Complexes
from arraylab.recording.timeline import Frame


@dataclass(slots=True)
class _Run:
    first: Frame
    skipped: int  # how many of the stream's samples before it were never kept
    end: int


class SampleHistory:
    """A ring, indexed by the stream's own sample numbers. Skipped frames take no room."""

    def __init__(self, antennas: int, capacity: int) -> None:
        self._ring = np.zeros((antennas, capacity), np.complex64)
        self._capacity, self._kept = capacity, 0
        self._runs: deque[_Run] = deque()

    def make_room(self, frame: Frame) -> None:
        """For each frame in order. Their samples may then be written in any order."""
        if frame.discontinuity or not self._runs or self._runs[-1].end != frame.start:
            self._runs.append(_Run(frame, frame.start - self._kept, frame.start))
        self._runs[-1].end += frame.length
        self._kept += frame.length
        while self._runs[0].end <= self._oldest(self._runs[0]):
            self._runs.popleft()

    def write(self, frame: Frame, samples: Iterable[Complexes]) -> None:
        at = self._place(frame.start)
        split = min(frame.length, self._capacity - at)
        for row, antenna in zip(self._ring, samples, strict=True):
            row[at : at + split], row[: frame.length - split] = antenna[:split], antenna[split:]

    def run_at(self, sample: int) -> Frame | None:
        """What is still held of the unbroken samples around this one, and their tuning."""
        run = self._run_from(sample)
        start = max(run.first.start, self._oldest(run))
        if not start <= sample < run.end:
            return None
        return Frame(start, run.end - start, run.first.frequency, run.first.rate)

    def read(self, start: int, count: int) -> Complexes:
        """[antennas, count], which may be a view that later frames overwrite."""
        at = self._place(start)
        if at + count <= self._capacity:
            return self._ring[:, at : at + count]
        return np.hstack([self._ring[:, at:], self._ring[:, : at + count - self._capacity]])

    def _oldest(self, run: _Run) -> int:
        return self._kept - self._capacity + run.skipped

    def _run_from(self, sample: int) -> _Run:
        for run in reversed(self._runs):
            if run.first.start <= sample:
                break
        return run

    def _place(self, sample: int) -> int:
        return (sample - self._run_from(sample).skipped) % self._capacity
