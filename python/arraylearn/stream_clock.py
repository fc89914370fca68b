"""When a sample was taken, from the tags on the frames around it."""

from collections import deque
from collections.abc import Iterable

from arraylab.recording.timeline import Frame


class StreamClock:
    """Remembers the first frame of each of the last `runs` runs of contiguous frames."""

    def __init__(self, runs: int) -> None:
        self._firsts: deque[Frame] = deque(maxlen=runs)

    def follow(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if frame.discontinuity or not self._firsts:
                self._firsts.append(frame)

    def time_ns(self, sample: int) -> int | None:
        first = next((frame for frame in reversed(self._firsts) if frame.start <= sample), None)
        if first is None or first.time_ns is None:
            return None
        return first.time_ns + round((sample - first.start) * 1e9 / first.rate)
