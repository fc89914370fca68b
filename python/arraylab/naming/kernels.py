"""How alike two signals are: Student's t densities over the parts of their descriptions.

The parts are the modulation's and the transmitter's halves of the embedding, and the logarithms
of the bandwidth, the length and the keying period. A part in which a kind varies gets a wide
spread, and so little say.
"""

import numpy as np

from arraylab.arrays import Floats
from arraylab.embedding.encoder import EMBEDDING_SIZE, MODULATION_SIZE, Described

POINT_SIZE = EMBEDDING_SIZE + 3
PART_STARTS = (0, MODULATION_SIZE, *range(EMBEDDING_SIZE, POINT_SIZE))
# How many independent numbers each part behaves like, and its degrees of freedom.
DIMENSIONS = np.array([8, 10, 1, 1, 1], np.float32)
FREEDOM = np.array([3, 5, 1, 1, 1], np.float32)
# Typical squared distances: between two bursts of a simulated transmitter, and unrelated signals.
TRANSMITTER_SPREADS = np.array([0.05, 0.13, 0.05, 0.04, 0.004], np.float32)
UNRELATED_SPREADS = np.array([1, 1, 4, 4, 4], np.float32)


def points_of(signals: Described) -> Floats:
    """[signals, POINT_SIZE]"""
    scales = np.log(np.maximum(signals.scales, 1e-12))
    return np.concatenate([signals.embeddings, scales], axis=1, dtype=np.float64)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """[parts, points, centres]"""
    distances = np.empty((len(PART_STARTS), len(points), len(centres)))
    for part, start, end in zip(distances, PART_STARTS, (*PART_STARTS[1:], None), strict=True):
        a, b = points[:, start:end], centres[:, start:end]
        np.matmul(a, -2 * b.T, out=part)
        part += np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def likeness(points: Floats, centres: Floats, spreads: Floats, say: Floats) -> Floats:
    """[points, centres]: the log likelihood ratio, against the two being unrelated.

    `spreads` is [centres, parts], or [parts]. `say` weighs the parts.
    """
    spreads = np.atleast_2d(spreads)
    powers = (DIMENSIONS + FREEDOM) / 2
    peaks = DIMENSIONS / 2 * np.log(UNRELATED_SPREADS / spreads)
    peaks += powers * np.log1p(DIMENSIONS / FREEDOM)
    distances = squared_distances(points, centres)
    distances *= (DIMENSIONS / FREEDOM / spreads).T[:, None]
    return peaks @ say - np.einsum("p,pij->ij", say * powers, np.log1p(distances, out=distances))
