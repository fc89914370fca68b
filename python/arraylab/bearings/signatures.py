"""What the antennas heard of each signal, summed over its frames."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats

WEIGHT, FREQUENCY, IMPURITY, FRAMES, OUTER = range(5)  # of a row from measure_signatures
MIXED_IMPURITY = 0.25
PULL = 0.15  # A second emitter adds about this times its squared share to the variance.
MOST_CLEAR_NOISE = 0.01


class Signatures(NamedTuple):
    vectors: Complexes  # [signals, antennas], of unit length and arbitrary phase
    noise: Floats  # the variance of their error, in each complex dimension
    frequencies: Floats  # Hz
    impurity: Floats  # a second direction's power over the first's

    @classmethod
    def from_rows(cls, rows: Sequence[Complexes]) -> "Signatures":
        sums = np.array(rows)
        antennas = math.isqrt(sums.shape[1] - OUTER)
        noise = 1 / sums[:, WEIGHT].real
        means = sums * noise[:, None]
        values, vectors = np.linalg.eigh(means[:, OUTER:].reshape(-1, antennas, antennas))
        # Frames that disagree by more than noise explains show movement, or a second emitter.
        drift = np.maximum(1 - values[:, -1] - 2 * (antennas - 1) * means[:, FRAMES].real, 0)
        impurity = np.minimum(means[:, IMPURITY].real, 1)
        noise += drift + PULL * impurity**2
        return cls(vectors[:, :, -1], noise, means[:, FREQUENCY].real, impurity + drift)

    @property
    def clear(self) -> NDArray[np.bool_]:
        """Whether each is strong enough, and enough of one emitter, to learn from."""
        return (self.noise < MOST_CLEAR_NOISE) & (self.impurity < MIXED_IMPURITY)

    def pick(self, which: NDArray[np.bool_]) -> "Signatures":
        vectors, *rest = self
        return Signatures(vectors[which], *(part[which] for part in rest))

    def turned(self, radians: Floats) -> "Signatures":
        return self._replace(vectors=self.vectors * np.exp(1j * radians))


def turned_row(row: Complexes, radians: Floats) -> Complexes:
    turns = np.exp(1j * radians)
    return np.concatenate([row[:OUTER], row[OUTER:] * np.outer(turns, turns.conj()).ravel()])


def count_among(row: Complexes, share: float) -> Complexes:
    """A band's row, for a burst that has only this share of the band's energy."""
    row = row.copy()
    row[IMPURITY] /= share
    return row
