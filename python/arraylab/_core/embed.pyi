from collections.abc import Sequence

from arraylab.arrays import Complexes, Floats

VIEW_ROWS: int
VIEW_CELLS: int
FIRST_TIMING_ROW: int
MAX_CYCLES: float

class Viewer:
    def __init__(self, threads: int = 0) -> None: ...
    def view(self, boxes: Sequence[tuple[Complexes, float, float]]) -> tuple[Floats, Floats]: ...
