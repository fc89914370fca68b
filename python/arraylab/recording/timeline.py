"""Tuning, time and gaps: from what a file declares to runs of contiguous samples."""

import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone

from arraylab.errors import InputError
from arraylab.recording.limits import MAX_INDEX

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_DATETIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):([0-5]\d|60)(?:[.,](\d+))? ?(?:([+-]\d\d):?(\d\d))?Z?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Capture:
    """A run of contiguous samples at one tuning."""

    sample_start: int
    sample_count: int
    frequency: float | None
    time_ns: int | None  # UTC of the first sample, since the epoch
    lost_before: int  # samples known to be lost just before it

    def time_at(self, elapsed: int, rate: float | None) -> int | None:
        """UTC of the sample that is `elapsed` into it, in nanoseconds, if that can be known."""
        if self.time_ns is None or (elapsed and not rate):
            return None
        return self.time_ns + round(elapsed * 1e9 / (rate or 1))


@dataclass(frozen=True)
class Segment:
    """What a file declares from one sample on. None means that it says nothing new."""

    sample_start: int
    frequency: float | None = None
    time_ns: int | None = None
    time_step_ns: int = 1  # the precision that the time was written with
    global_index: int | None = None


def parse_datetime(text: object, what: str) -> tuple[int, int]:
    """Return ns since the epoch and their precision. `datetime` alone stops at microseconds."""
    match = _DATETIME.fullmatch(text) if isinstance(text, str) else None
    problem = f"{what} must be like 2024-05-17T09:30:00.25Z, not {reprlib.repr(text)}"
    if not match:
        raise InputError(problem)
    day, minute, second, fraction, zone_hours, zone_minutes = match.groups("")
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else "+00:00"
    try:
        moment = datetime.fromisoformat(f"{day}T{minute}{zone}")
    except ValueError:
        raise InputError(problem) from None
    seconds = (moment - _EPOCH) // timedelta(seconds=1) + int(second)
    # Writers drop trailing zeros, so a short fraction is still trusted to the millisecond.
    digits = min(max(len(fraction), 3), 9)
    return seconds * 10**9 + int(fraction[:9].ljust(9, "0")), 10 ** (9 - digits)


def format_datetime(time_ns: int) -> str:
    seconds, fraction = divmod(time_ns, 10**9)
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.{fraction:09d}Z"


def join_segments(
    segments: Sequence[Segment], num_samples: int, rate: float | None
) -> list[Capture]:
    """Merge segments that merely continue. They ascend strictly from sample 0."""
    first = segments[0]
    runs = [Capture(0, 0, first.frequency, first.time_ns, 0)]
    skew = first.global_index or 0  # the radio's sample count less the file's
    step_ns = first.time_step_ns
    for segment in segments[1:]:
        start, run = segment.sample_start, runs[-1]
        if start >= num_samples:
            break
        lost = 0 if segment.global_index is None else segment.global_index - start - skew
        is_break = lost != 0
        time_ns = None
        if rate and run.time_ns is not None and lost >= 0:
            time_ns = run.time_ns + round((start - run.sample_start + lost) * 1e9 / rate)
        if segment.time_ns is not None:
            step_ns = max(step_ns, segment.time_step_ns)
            if time_ns is None or not rate:
                is_break = True
            elif abs(segment.time_ns - time_ns) >= max(step_ns + 1, 0.5e9 / rate):
                is_break = True
                if segment.global_index is None:
                    late = round((segment.time_ns - time_ns) * rate / 1e9)
                    lost = late if 0 < late <= MAX_INDEX - start - skew else 0
            time_ns = segment.time_ns
        skew += lost
        frequency = run.frequency if segment.frequency is None else segment.frequency
        if is_break or frequency != run.frequency:
            runs.append(Capture(start, 0, frequency, time_ns, max(lost, 0)))
            if segment.time_ns is not None:
                step_ns = segment.time_step_ns
    ends = [run.sample_start for run in runs[1:]] + [num_samples]
    return [
        replace(run, sample_count=end - run.sample_start)
        for run, end in zip(runs, ends, strict=True)
    ]
