"""Cuts each reported signal out of the recent samples, in pieces if it is long."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes
from arraylab.detection.history import SampleHistory
from arraylab.detection.stream import Heard
from arraylab.extraction.baseband import Baseband, Excerpt, OutputRate
from arraylab.extraction.selection import Selection
from arraylab.signals import Signal

PIECE_SAMPLES = 1 << 19


class Piece(NamedTuple):
    signal: Signal  # so far
    samples: Complexes
    sample_rate: float
    frequency: float  # to which they are tuned
    source_sample_start: int  # that the first sample of the first piece stands for
    number: int  # from 0
    is_last: bool


@dataclass
class _Cutting:
    baseband: Baseband
    read_to: int
    pieces: int = 0


class BurstCutter:
    """Lines are left out, as are signals that `wanted` refuses when they are first reported."""

    def __init__(
        self, antennas: int, history: SampleHistory, wanted: Selection, rate: OutputRate
    ) -> None:
        self._antennas, self._history, self._wanted, self._rate = antennas, history, wanted, rate
        self._long: dict[int, _Cutting | None] = {}  # None for one that is not being cut
        self.dropped = 0

    def cut(self, news: list[Heard]) -> Iterator[Piece]:
        for heard in news:
            cutting = self._long.pop(heard.id) if heard.id in self._long else self._begin(heard)
            if piece := self._next_piece(heard, cutting) if cutting else None:
                yield piece
            if heard.ongoing:
                self._long[heard.id] = cutting if piece else None

    def _begin(self, heard: Heard) -> _Cutting | None:
        signal = heard.signal
        run = self._history.run_at(signal.sample_end - 1)
        if signal.line or (run and not self._wanted.accepts(signal, run.rate, heard.ongoing)):
            return None
        if (
            not run
            or run.start > signal.sample_start
            or not self._rate.holds(signal.bandwidth, run.rate)
        ):
            self.dropped += 1
            return None
        excerpt = Excerpt.around(
            signal, run.frequency, run.rate, (run.start, run.start + run.length)
        )
        output_rate = self._rate.of(signal.bandwidth, run.rate)
        return _Cutting(Baseband(excerpt, self._antennas, run.rate, output_rate), excerpt.start)

    def _next_piece(self, heard: Heard, cutting: _Cutting) -> Piece | None:
        signal, baseband = heard.signal, cutting.baseband
        if not (run := self._history.run_at(cutting.read_to - bool(cutting.pieces))):
            self.dropped += 1
            return None
        bounds = run.start, run.start + run.length
        whole = Excerpt.around(signal, run.frequency, run.rate, bounds)
        end = signal.sample_end if heard.ongoing else whole.start + whole.length
        end, start = max(end, cutting.read_to), cutting.read_to
        blocks = baseband.blocks(self._history.read, (start, end), last=not heard.ongoing)
        cutting.read_to, cutting.pieces = end, cutting.pieces + 1
        return Piece(
            signal,
            np.concatenate(list(blocks)),
            baseband.output_rate,
            baseband.excerpt.middle,
            baseband.excerpt.start,
            cutting.pieces - 1,
            not heard.ongoing,
        )
