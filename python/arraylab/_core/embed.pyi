from collections.abc import Sequence

from arraylab.arrays import Complexes, Floats

VIEW_ROWS: int
VIEW_CELLS: int
FIRST_TIMING_ROW: int
MAX_CYCLES: float

def with_sidebands(samples: Complexes, lower: float, upper: float) -> tuple[float, float]:
    """The edges, in cycles a sample, of a box that may hold only an AM signal's carrier."""

class Viewer:
    def __init__(self, threads: int = 0) -> None: ...
    def view(self, boxes: Sequence[tuple[Complexes, float, float]]) -> tuple[Floats, Floats]: ...
