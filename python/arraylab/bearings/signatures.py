"""What the antennas heard of each signal, summed over its frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab._core.steering import resolve_signatures
from arraylab.arrays import Complexes, Floats

IMPURITY, OUTER = 2, 4  # places in a row from measure_signatures
MIXED_IMPURITY = 0.25
MOST_CLEAR_NOISE = 0.01


class Signatures(NamedTuple):
    vectors: Complexes  # [signals, antennas], of unit length and arbitrary phase
    noise: Floats  # the variance of their error, in each complex dimension
    frequencies: Floats  # Hz
    impurity: Floats  # a second direction's power over the first's

    @classmethod
    def from_rows(cls, rows: Sequence[Complexes]) -> "Signatures":
        return cls(*resolve_signatures(np.array(rows)))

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
