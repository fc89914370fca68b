"""Boxes grouped by their embeddings, so that one name can label many."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from arraylab.arrays import Floats, Integers
from arraylab.embedding.encoder import Described, SignalEncoder
from arraylab.embedding.recorded import describe_in_batches
from arraylab.labelling.boxes import Plane
from arraylab.recording import Recording
from arraylab.signals import Signal

MAX_LINKED = 2000  # The tree is of so many, and each of the others joins its nearest.
USUAL_DISTANCE, MAX_CLUSTERS = 0.45, 60


def describe_boxes(
    recording: Recording, plane: Plane, boxes: Floats, encoder: SignalEncoder
) -> Iterator[Described]:
    """A box that is empty, or outside the recording, is widened or moved until it has samples."""
    starts = boxes[:, 0].clip(0, plane.whole.end - 1)
    counts = np.maximum(boxes[:, 1] - starts, 1)
    edges = boxes[:, 2:].clip(*np.multiply(plane.whole[2:], 1 - 1e-5))
    edges[:, 1] = np.maximum(edges[:, 1], edges[:, 0] + 1e-6 * plane.rate)
    edges += plane.centre_at(starts)[:, None]
    signals = (
        Signal(int(start), int(count), lower, upper, 1, 0)
        for start, count, (lower, upper) in zip(starts, counts, edges.tolist(), strict=True)
    )
    return describe_in_batches(recording, signals, encoder)


class Tree:
    """Average linkage on cosine distance, and a map by principal components."""

    def __init__(self, embeddings: Floats) -> None:
        linked = embeddings[:: -(-len(embeddings) // MAX_LINKED)]
        self._links = linkage(linked, "average", "cosine") if len(linked) > 1 else None
        parts = np.array_split(embeddings, len(embeddings) // MAX_LINKED + 1)
        self._nearest = np.concatenate([(part @ linked.T).argmax(axis=1) for part in parts])
        centred = linked - linked.mean(axis=0)
        self.places = embeddings @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]

    @property
    def usual_count(self) -> int:
        apart = 0 if self._links is None else int((self._links[:, 2] > USUAL_DISTANCE).sum())
        return min(apart + 1, MAX_CLUSTERS)

    def cut(self, count: int) -> Integers:
        """Each one's cluster, numbered from the largest."""
        if self._links is None:
            return self._nearest
        clusters = fcluster(self._links, count, "maxclust")[self._nearest]
        ranks = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
        return ranks[clusters]
