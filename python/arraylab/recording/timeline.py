"""Tuning, gain, time and gaps: from what a file declares to its captures and frames."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone

from arraylab._core import timeline as _timeline
from arraylab.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_DATETIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):([0-5]\d|60)(?:[.,](\d+))? ?(?:([+-]\d\d):?(\d\d))?Z?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Capture:
    """A run of contiguous samples at one tuning and gain."""

    sample_start: int
    sample_count: int
    frequency: float | None
    time_ns: int | None  # UTC of the first sample, since the epoch
    lost_before: int  # samples known to be lost just before it
    gain: float | None = None  # dB
    contiguous: bool = False  # with the last: no retune or gap lies between, so signals go on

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
    gain: float | None = None  # dB
    rate: float | None = None
    gap: int | None = None  # the samples lost just before it; 0 if unknown


@dataclass(slots=True)
class Frame:
    """Samples that cross no retune, gap or change of gain. A rate or frequency of 0 is unknown."""

    start: int = 0
    length: int = 0
    frequency: float = 0.0
    rate: float = 0.0
    time_ns: int | None = None
    discontinuity: bool = False  # it follows a retune, a gap or a frame that was left out
    gain: float | None = None
    lost_before: int = 0
    offset: int = 0  # where a block finds it among the samples that come with it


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
    tunings = (segment for segment in segments if segment.frequency is not None)
    tuned_from = next((segment.sample_start for segment in tunings), num_samples)
    return [
        Capture(
            run.start,
            run.length,
            run.frequency if run.start >= tuned_from else None,
            run.time_ns,
            run.lost_before,
            run.gain,
            contiguous=run.start > 0 and not run.discontinuity,
        )
        for run in _cut(segments, rate, num_samples, num_samples)
    ]


def to_segments(captures: Sequence[Capture], rate: float | None) -> Iterator[Segment]:
    for each in captures:
        gap = None if each.contiguous else each.lost_before
        yield Segment(
            each.sample_start, each.frequency, each.time_ns, gain=each.gain, rate=rate, gap=gap
        )


def cut_frames(captures: Sequence[Capture], rate: float | None, length: int) -> Iterator[Frame]:
    """The frames of at most `length` samples that a block would cut from the same stream."""
    end = captures[-1].sample_start + captures[-1].sample_count
    return _cut(to_segments(captures, rate), rate, end, length)


def cut_span(
    captures: Sequence[Capture], rate: float | None, length: int, start: int, end: int
) -> Iterator[Frame]:
    """The same, as if the stream held only the samples from `start` to `end`."""
    own = [
        replace(
            each,
            sample_start=first - start,
            sample_count=last - first,
            time_ns=each.time_at(first - each.sample_start, rate),
        )
        for each in captures
        if (first := max(each.sample_start, start))
        < (last := min(each.sample_start + each.sample_count, end))
    ]
    for frame in cut_frames(own, rate, length):
        frame.start += start
        yield frame


def _cut(segments: Iterable[Segment], rate: float | None, end: int, length: int) -> Iterator[Frame]:
    timeline = _timeline.Timeline(segments, rate or 0)
    while timeline.position < end:
        yield timeline.cut(min(length, end - timeline.position))
