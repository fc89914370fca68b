from arraylab.arrays import Complexes

class Extractor:
    """See core/array/extractor.h."""

    non_finite: int
    def __init__(
        self, antennas: int, lower: float, upper: float, rate: float, length: int
    ) -> None: ...
    def process(self, antennas: list[Complexes], last: bool) -> Complexes: ...
