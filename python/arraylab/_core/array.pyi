"""core/array/steering_vector.h and bearing_search.h describe the fields."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arraylab.arrays import Complexes, Floats

class SteeringEstimate:
    vector: Complexes
    variance: float
    frequency: float
    impurity: float
    def __init__(
        self, vector: Complexes, variance: float, frequency: float, impurity: float
    ) -> None: ...

class SteeringEvidence:
    """One signal's measurements, which add up with `+`."""

    measurements: int
    weighted_impurity: float
    def __init__(self, original: SteeringEvidence = ..., /) -> None: ...
    def __add__(self, other: SteeringEvidence) -> SteeringEvidence: ...
    def rotated(self, radians: Floats) -> SteeringEvidence: ...
    def resolve(self) -> SteeringEstimate: ...

def measure_steering(
    covariance: Floats,
    bands: ArrayLike,
    snapshots: float,
    frequency: float,
    sample_rate: float,
    others: ArrayLike = (),
) -> list[SteeringEvidence]:
    """`covariance` is packed; `bands` and `others` are rows of (lower, upper), in bins."""

class BearingFit:
    azimuth_deg: float
    error_deg: float
    alternatives_deg: list[float]
    outside_angles: bool
    poor_fit: bool

class BearingSearch:
    def __init__(
        self,
        positions_s: Floats,
        delays_s: Floats,
        delay_frequency: float,
        gains: Complexes,
        scatter: Floats,
        covered: NDArray[np.bool_],
        mirrored: NDArray[np.bool_],
        learned: bool,
        line_deg: float,
        widening: float,
    ) -> None: ...
    def locate(self, heard: SteeringEstimate) -> BearingFit: ...
