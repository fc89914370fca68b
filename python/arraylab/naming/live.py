"""Gives a stream's rows their embeddings and names, from the recent samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from arraylab._core import ThreadPool, default_threads
from arraylab._core.embed import Viewer
from arraylab.detection.history import SampleHistory
from arraylab.embedding.encoder import Described, Look, SignalEncoder, open_encoder
from arraylab.naming.classes import Classes, open_classes
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

if TYPE_CHECKING:
    from arraylab.detection.stream import Heard

SHARE_ROWS = 8  # that a thread takes at a time
_BARE_CARRIER = Look(np.ones((1, 4096), np.complex64), -0.05, 0.05)
_SILENCE = Look(np.zeros((1, 1), np.complex64), -0.05, 0.05)


class Namer:
    """A long signal is looked at once, at its first milestone, and keeps what it gets then."""

    def __init__(
        self,
        history: SampleHistory,
        classes: Classes | str | Path | None,
        encoder: SignalEncoder | str | Path | None,
        threads: int,
    ) -> None:
        self.classes = open_classes(classes, encoder) if classes else None
        self.encoder = self.classes.encoder if self.classes else open_encoder(encoder)
        self._viewers = [Viewer(1) for _ in range(threads or default_threads())]
        self._history, self._pool = history, ThreadPool(len(self._viewers))
        self._long: dict[int, Heard] = {}

    def news(self, rows: Sequence["Heard"], oldest: Sequence[int]) -> list["Heard"]:
        """`oldest` has the first sample that each row may use, which batching must not change."""
        fresh: dict[int, tuple[Heard, int]] = {}
        for heard, first in zip(rows, oldest, strict=True):
            if heard.id not in self._long:
                fresh.setdefault(heard.id, (heard, first))
        self._long.update(zip(fresh, self.named(list(fresh.values())), strict=True))
        result = []
        for heard in rows:
            known = self._long[heard.id] if heard.ongoing else self._long.pop(heard.id)
            if heard.id not in fresh or fresh[heard.id][0] is not heard:
                label = known.signal.label, known.signal.label_confidence
                known = _with(heard, known.embedding, known.keying_period, label)
            result.append(known)
        return result

    def named(self, rows: Sequence[tuple["Heard", int]]) -> list["Heard"]:
        if not rows:
            return []
        shares = [rows[first : first + SHARE_ROWS] for first in range(0, len(rows), SHARE_ROWS)]
        parts: dict[int, Described] = {}

        def describe(worker: int, index: int) -> None:
            looks = [self._look(heard.signal, oldest) for heard, oldest in shares[index]]
            parts[index] = self.encoder.describe(looks, self._viewers[worker])

        self._pool.parallel_for(len(shares), describe)
        found = Described.joined([parts[index] for index in range(len(shares))])
        labels = self.classes.name(found) if self.classes else [(None, None)] * len(rows)
        periods = found.scales[:, 2].tolist()
        return list(map(_with, (heard for heard, _ in rows), found.embeddings, periods, labels))

    def _look(self, signal: Signal, oldest: int) -> Look:
        middle = (max(signal.sample_start, oldest) + signal.sample_end) // 2
        if middle < oldest or not (run := self._history.run_at(middle)):
            # A line is reported long after it ends, but is known to have had no modulation.
            return _BARE_CARRIER if signal.line else _SILENCE
        start = max(run.start, oldest)
        run = Frame(start, run.start + run.length - start, run.frequency, run.rate)
        return Look.at(signal, run, self._history.read)


def _with(heard: "Heard", embedding: Any, period: float | None, label: tuple[Any, Any]) -> "Heard":
    signal = heard.signal._replace(label=label[0], label_confidence=label[1])
    return heard._replace(signal=signal, embedding=embedding, keying_period=period)
