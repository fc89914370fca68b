from collections.abc import Iterable

from arraylab.recording.timeline import Frame, Segment

class Timeline:
    def __init__(self, segments: Iterable[Segment], rate: float) -> None: ...
    @property
    def position(self) -> int: ...
    def cut(self, max_length: int) -> Frame:
        """The next 1 to `max_length` samples, which cross no change."""
