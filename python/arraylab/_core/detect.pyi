from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from arraylab.arrays import Complexes, Floats

BAND_ROWS: int
TIMING_ROWS: int
TIMING_STEPS: int
TIMING_PRESENT_ROW: int
TIMING_COARSE_ROW: int
ZOOM_ROWS: int
ZOOM_TIMING_ROWS: int
ZOOM_BINS: int
SUBJECT_ROW: int

def merge_proposals(proposals: Floats, fft_size: int, threshold: float) -> list[Floats]:
    """[frames, proposals, 3] -> for each frame, rows of (lower, upper, confidence).

    Edges are positions on the shifted spectrum, where bin k spans k to k + 1.
    """

class _Frame(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def length(self) -> int: ...
    @property
    def frequency(self) -> float: ...
    @property
    def rate(self) -> float: ...
    @property
    def discontinuity(self) -> bool: ...

_AnyFrame = TypeVar("_AnyFrame", bound=_Frame)
_Network = Callable[[Floats, Floats], Sequence[Floats]]
_Rows = list[tuple[Any, ...]]  # each a Signal's first fields, then the rest of a Heard

class FrameResult:
    finite: bool
    blanked: int
    ended_before: _Rows
    on_air: _Rows
    ended: _Rows
    covariance: Floats

class Engine:
    """See core/detect/engine.h. A network takes [views, rows, columns] and [views, 8] places."""

    bursts_shed: int
    def __init__(
        self,
        antennas: int,
        fft_size: int,
        slices: int,
        threshold: float,
        bands: _Network,
        timing: _Network,
        zoom: _Network,
        steering: bool = False,
        threads: int = 0,
        milestone_samples: int = 0,
        backstop: bool = True,
    ) -> None: ...
    def process(
        self,
        frames: Sequence[_AnyFrame],
        read: Callable[[_AnyFrame, Complexes], Iterable[Complexes]],
    ) -> list[FrameResult]:
        """`read` gives a frame's samples, and may use the room that it is passed for them."""

    def flush(self) -> _Rows: ...
    def set_threshold(self, threshold: float, /) -> None: ...
