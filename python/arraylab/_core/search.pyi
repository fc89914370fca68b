from arraylab.arrays import Complexes, Floats, Integers

class Search:
    """Over bearings that divide the circle evenly, from 0 degrees.

    `seconds` is [antennas, 2]: positions over the speed of light. A region is 2 if covered, 1 if
    not, and 0 if it only mirrors another bearing. `line` is the azimuth along which the antennas
    lie, or NaN. The rest are a Response's.
    """

    def __init__(
        self,
        seconds: Floats,
        gains: Complexes,
        scatter: Floats,
        regions: Integers,
        learned: bool,
        line: float,
        widening: float,
    ) -> None: ...
    def locate(self, vectors: Complexes, noise: Floats, frequencies: Floats) -> Floats:
        """See Response.locate."""
