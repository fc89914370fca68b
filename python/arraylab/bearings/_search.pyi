from arraylab.arrays import Complexes, Floats, Integers

class Search:
    """Over bearings that divide the circle evenly, from 0 degrees.

    `seconds` is [antennas, 2]: positions over the speed of light. `gains` and `scatter` are a
    Response's. A region is 2 if covered, 1 if not, and 0 if it only mirrors another bearing.
    """

    def __init__(
        self, seconds: Floats, gains: Complexes, scatter: Floats, regions: Integers, learned: bool
    ) -> None: ...
    def locate(self, vectors: Complexes, noise: Floats, frequencies: Floats) -> Floats:
        """Rows of (azimuth, 90% error, rival or NaN, uncovered, misfit, usual misfit)."""
