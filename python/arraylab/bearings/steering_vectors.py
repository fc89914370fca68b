"""Several signals' steering vectors, as arrays that a calibration can be fitted to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab._core.array import SteeringEstimate
from arraylab.arrays import Complexes, Floats

MAX_CLEAR_VARIANCE, MAX_CLEAR_IMPURITY = 0.012, 0.25


def is_clear(heard: SteeringEstimate) -> bool:
    """Whether it is strong enough, and enough of one emitter, to learn from."""
    return heard.variance < MAX_CLEAR_VARIANCE and heard.impurity < MAX_CLEAR_IMPURITY


class SteeringVectors(NamedTuple):
    vectors: Complexes  # [signals, antennas], of unit length and arbitrary phase
    variances: Floats  # of their errors, in each complex dimension
    frequencies: Floats  # Hz

    @classmethod
    def of(cls, estimates: Sequence[SteeringEstimate]) -> "SteeringVectors":
        return cls(
            np.array([each.vector for each in estimates]),
            np.array([each.variance for each in estimates]),
            np.array([each.frequency for each in estimates]),
        )

    def estimates(self) -> Iterator[SteeringEstimate]:
        for vector, variance, frequency in zip(*self, strict=True):
            yield SteeringEstimate(vector, variance, frequency, impurity=0)

    def pick(self, which: NDArray[np.bool_]) -> "SteeringVectors":
        return SteeringVectors(self.vectors[which], self.variances[which], self.frequencies[which])
