"""Finds the chunks of a compressed file, whole or damaged, by their headers."""

import math
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path

from arraylab import _codec
from arraylab._codec import HEADER_BYTES, Header, Position
from arraylab.errors import InputError
from arraylab.recording import limits

Read = Callable[[int, int], bytes]  # given a size and an offset
Found = tuple[int, Header]  # and its offset

SEARCH_BYTES = 1 << 18
# Lost samples are read as zeros, so a few forged bytes must not stand for terabytes.
MAX_LOST_SAMPLES = 1 << 28


class ChunkIndex:
    """Reads no frames but the metadata's. Samples are counted as the headers count them."""

    def __init__(self, read: Read, size: int, name: Path) -> None:
        self.offsets, self.starts, self.ends = array("q"), array("q"), array("q")
        self.channels = 0
        self.metadata: bytes | None = None
        self.captures: list[Position] = []  # each one's first intact chunk
        self.finest_step = math.inf
        self.claimed_end = 0  # of the chunks, even those that are cut off
        self.misplaced = 0
        try:
            for offset, header, is_whole in _records(read, size):
                if header.channels:
                    self._add(offset, header, is_whole)
                    limits.check_count(len(self.captures), limits.MAX_ENTRIES, "captures", name)
                elif is_whole and self.metadata is None and not self.misplaced:
                    frame = read(header.frame_bytes, offset + HEADER_BYTES)
                    self.metadata = _codec.metadata_text(frame)
        except _codec.Refused as error:
            raise InputError(f"{name}: {error}") from None
        if not self.offsets:
            raise InputError(f"{name}: holds no intact chunk of compressed samples")
        # A stream may be joined at any moment, but a file with metadata starts at zero.
        self.origin = 0 if self.metadata else self.starts[0]
        present = sum(self.ends) - sum(self.starts)
        if (lost := self.ends[-1] - self.origin - present) > max(MAX_LOST_SAMPLES, present):
            raise InputError(
                f"{name}: its headers claim that {lost:,} samples are missing among "
                f"{present:,}, which is over the limit of {MAX_LOST_SAMPLES:,}"
            )

    def holes(self) -> list[range]:
        """The samples that no chunk holds, counted from the origin."""
        pairs = zip([self.origin, *self.ends[:-1]], self.starts, strict=True)
        return [range(a - self.origin, b - self.origin) for a, b in pairs if a < b]

    def _add(self, offset: int, header: Header, is_whole: bool) -> None:
        position = header.position
        start = position.first_sample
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
            self.finest_step = min(self.finest_step, header.finest_step)
        last = self.captures[-1] if self.captures else None
        if not last or last.capture != position.capture:
            self.captures.append(position)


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
