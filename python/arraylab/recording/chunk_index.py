"""Finds the chunks of a compressed file, whole or damaged, by their headers."""

import math
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from arraylab._core import codec as _codec
from arraylab._core.codec import HEADER_BYTES, Header
from arraylab.errors import InputError
from arraylab.recording import limits

Read = Callable[[int, int], bytes]  # given a size and an offset
Found = tuple[int, Header]  # and its offset

SEARCH_BYTES = 1 << 18
SHORT_CHUNK = 1024  # Fewer samples may not show their floor, and then get a needlessly fine step.
# Lost samples are read as zeros, so a few forged bytes must not stand for terabytes.
MAX_LOST_SAMPLES = 1 << 28
MAX_LOST_TO_PRESENT = 100  # the limit instead, where it allows more


class Tuning(NamedTuple):
    """What the first intact chunk of a capture, or at a new gain, says."""

    start: int
    radio_index: int
    sample_rate: float  # 0 if unknown
    frequency: float | None
    time_ns: int | None
    gain_db: float | None


class ChunkIndex:
    """Reads no frames but the metadata's. Samples are counted as the headers count them."""

    def __init__(self, read: Read, size: int, name: Path) -> None:
        self.offsets, self.starts, self.ends = array("q"), array("q"), array("q")
        self.channels = 0
        self.metadata: bytes | None = None
        self.captures: list[Tuning] = []
        self._finest = True, math.inf  # whether only short chunks have a step; the least
        self.claimed_end = 0  # of the chunks, even those that are cut off
        self.misplaced = 0
        self._capture: int | None = None
        self._restart = 0  # where the sender last began to count from zero
        has_ended, copies = False, 0
        try:
            for offset, header, is_whole in _records(read, size):
                if not header.channels:
                    copies += 1
                    if is_whole and self.metadata is None and copies <= 2 and not has_ended:
                        frame = read(header.frame_bytes, offset + HEADER_BYTES)
                        self.metadata = _codec.metadata_text(frame)
                    has_ended = bool(self.offsets)
                elif has_ended:
                    self.misplaced += 1
                else:
                    self._add(offset, header, is_whole)
                    limits.check_count(len(self.captures), limits.MAX_ENTRIES, "captures", name)
        except _codec.Refused as error:
            raise InputError(f"{name}: {error}") from None
        if not self.offsets:
            raise InputError(f"{name}: holds no intact chunk of compressed samples")
        # A stream may be joined at any moment, but a file with metadata starts at zero.
        self.origin = 0 if self.metadata else self.starts[0]
        present = sum(self.ends) - sum(self.starts)
        lost = self.ends[-1] - self.origin - present
        if lost > max(MAX_LOST_SAMPLES, MAX_LOST_TO_PRESENT * present):
            raise InputError(
                f"{name}: its headers claim that {lost:,} samples are missing and only "
                f"{present:,} are there, which is past belief"
            )

    @property
    def finest_step(self) -> float:
        """Short chunks count only where there are no others."""
        return self._finest[1]

    def holes(self) -> list[range]:
        """The samples that no chunk holds, counted from the origin."""
        pairs = zip([self.origin, *self.ends[:-1]], self.starts, strict=True)
        return [range(a - self.origin, b - self.origin) for a, b in pairs if a < b]

    def _add(self, offset: int, header: Header, is_whole: bool) -> None:
        at = header.position
        if at.first_sample == 0 and self.offsets and not self.metadata:
            self._restart, self._capture = self.ends[-1], None
        start = limits.whole_number(self._restart + at.first_sample, "a chunk's start", 0, 2**62)
        if self.offsets and (header.channels != self.channels or start < self.ends[-1]):
            self.misplaced += 1
            return
        self.claimed_end = start + header.samples
        if not is_whole:
            return
        self.channels = header.channels
        self.offsets.append(offset)
        self.starts.append(start)
        self.ends.append(start + header.samples)
        if header.finest_step > 0:
            self._finest = min(self._finest, (header.samples < SHORT_CHUNK, header.finest_step))
        if at.capture != self._capture or at.gain_db != self.captures[-1].gain_db:
            self._capture = at.capture
            frequency = None if math.isnan(at.frequency) else at.frequency
            time_ns = at.seconds * 10**9 + round(at.fraction * 1e9)
            known_time = time_ns if 0 <= at.seconds < 2**32 else None
            radio_index = at.first_sample + at.lost
            self.captures.append(
                Tuning(start, radio_index, at.sample_rate, frequency, known_time, at.gain_db)
            )


def read_chunk(read: Read, offset: int) -> tuple[Header, bytes] | None:
    """The header and frame at an offset of the index, unless the file has changed since."""
    found = _codec.find_header(read(HEADER_BYTES, offset))
    return found and (found[1], read(found[1].frame_bytes, offset + HEADER_BYTES))


def _records(read: Read, size: int) -> Iterator[tuple[int, Header, bool]]:
    """Each intact header, its offset, and whether all of its frame's bytes are there."""
    found = _search(read, 0, size)
    while found:
        offset, header = found
        end = offset + HEADER_BYTES + header.frame_bytes
        if following := _codec.find_header(read(HEADER_BYTES, end)):
            found = end, following[1]
        else:  # If bytes are missing, the next header is within what this one claims.
            found = None if end == size else _search(read, offset + HEADER_BYTES, size)
        yield offset, header, end <= (found[0] if found else size)


def _search(read: Read, offset: int, size: int) -> Found | None:
    step = HEADER_BYTES
    while offset < size:
        if found := _codec.find_header(read(step + HEADER_BYTES, offset)):
            return offset + found[0], found[1]
        offset, step = offset + step, min(2 * step, SEARCH_BYTES)
    return None
