"""The signals most like a chosen one, and those least like any of an earlier set."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.detection.detector import Detector
from arraylab.detection.offline import remarks, scan, stream_for
from arraylab.embedding.encoder import EMBEDDING_SIZE, SignalEncoder
from arraylab.errors import InputError
from arraylab.recording import Recording
from arraylab.signals import Signal

# Past so many earlier signals, one that is this like another is not kept.
MAX_EXACT, REPEAT_SIMILARITY = 20_000, 0.95
BATCH_KNOWN = 8192


class Match(NamedTuple):
    """A signal that a search found.

    Attributes:
        recording: Where it is.
        signal: Its row.
        similarity: The cosine between its embedding and the chosen signal's, or the nearest
            earlier one's. 1 is the most.
    """

    recording: Recording
    signal: Signal
    similarity: float


class Searcher(NamedTuple):
    detector: Detector
    encoder: SignalEncoder
    note: Callable[[str], object]
    advance: Callable[[int], object] = int  # by so many samples

    def most_like(self, wanted: Floats, recordings: Sequence[Recording], count: int) -> list[Match]:
        return heapq.nlargest(count, self._matches(wanted[None], recordings), _similarity)

    def least_like(
        self, earlier: Sequence[Recording], recordings: Sequence[Recording], count: int
    ) -> list[Match]:
        known, kept = np.empty((BATCH_KNOWN, EMBEDDING_SIZE), np.float32), 0
        for _, _, embeddings in self._batches(earlier):
            if kept > MAX_EXACT:
                embeddings = embeddings[_nearest(embeddings, known[:kept]) < REPEAT_SIMILARITY]
            if (end := kept + len(embeddings)) > len(known):
                known = np.resize(known, (2 * end, EMBEDDING_SIZE))
            known[kept:end], kept = embeddings, end
        if not kept:
            raise InputError(f"{earlier[0].name}: the earlier set has no signals to compare with")
        return heapq.nsmallest(count, self._matches(known[:kept], recordings), _similarity)

    def _matches(self, known: Floats, recordings: Iterable[Recording]) -> Iterator[Match]:
        for recording, signals, embeddings in self._batches(recordings):
            for signal, value in zip(signals, _nearest(embeddings, known).tolist(), strict=True):
                yield Match(recording, signal, round(value, 4))

    def _batches(
        self, recordings: Iterable[Recording]
    ) -> Iterator[tuple[Recording, list[Signal], Floats]]:
        """Lines are left out, since they are all alike."""
        for recording in recordings:
            stream, shown = stream_for(recording, self.detector, encoder=self.encoder), 0
            for report in scan(recording, stream):
                rows = [row for row in report.ended if row.keying_period and not row.signal.line]
                if rows:
                    embeddings = np.array([row.embedding for row in rows])
                    yield recording, [row.signal for row in rows], embeddings
                self.advance(stream.samples_done - shown)
                shown = stream.samples_done
            for remark in remarks(stream):
                self.note(f"{recording.name}: {remark}")


def _nearest(embeddings: Floats, known: Floats) -> Floats:
    parts = np.split(known, range(BATCH_KNOWN, len(known), BATCH_KNOWN))
    return np.max([(embeddings @ part.T).max(axis=1) for part in parts], axis=0)


def _similarity(match: Match) -> float:
    return match.similarity
