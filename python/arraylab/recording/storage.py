"""Where bytes lie on disk, and positioned reads of the samples among them."""

import os
import stat
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arraylab._core.samples import read_rows
from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.recording.datatypes import Datatype

Samples = NDArray[np.complex64]
Extent = tuple[int, int]  # offset and size, in bytes


@dataclass(frozen=True)
class Region:
    """A whole file, or a member of an archive."""

    name: Path  # for messages; a member is named as if its archive were a folder
    path: Path  # resolved
    offset: int
    size: int

    def read(self, size: int) -> bytes:
        with reporting_os_errors(self.name, "read"), self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(min(size, self.size))


def whole_file(path: Path) -> Region:
    with reporting_os_errors(path, "read"):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is not a regular file")
    if status.st_size == 0:
        raise InputError(f"{path}: is empty")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: cannot read: Permission denied")
    return Region(path, path.resolve(), 0, status.st_size)


class SampleFile:
    """Interleaved samples in the given extents of a region. A sample may straddle two."""

    def __init__(
        self, region: Region, extents: Iterable[Extent], datatype: Datatype, num_channels: int
    ) -> None:
        self.region = region
        self.datatype = datatype
        self.num_channels = num_channels
        self._offsets = array("q")  # of each extent, in the file
        self._positions = array("q", [0])  # of each extent and of the end, in sample bytes
        end = None
        for offset, size in extents:
            size = min(size, region.size - offset)
            if size <= 0:
                continue
            if offset != end:
                self._offsets.append(region.offset + offset)
                self._positions.append(self._positions[-1])
            self._positions[-1] += size
            end = offset + size
        self._row_bytes = datatype.sample_bytes * num_channels
        self.num_samples, self.spare_bytes = divmod(self._positions[-1], self._row_bytes)
        if self.num_samples == 0:
            raise InputError(f"{region.name}: holds no whole sample")
        self.num_bytes = self.num_samples * self._row_bytes
        self._needs_decoding = num_channels > 1 or datatype.name != "cf32_le"

    @property
    def has_sigmf_type(self) -> bool:
        return self.datatype.component != "i24"

    @property
    def is_bare(self) -> bool:
        """Whether the file holds whole samples and nothing else."""
        return self._offsets.tolist() == [0] and self.num_bytes == self.region.size

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        position = start * self._row_bytes
        with reporting_os_errors(self.region.name, "read"):
            if self._needs_decoding:
                file = open_file(self, self.region.path)
                complete = read_rows(
                    file.descriptor,
                    list(self._extents(position, len(outputs[0]) * self._row_bytes)),
                    self.datatype.name,
                    self.num_channels,
                    channels,
                    outputs,
                )
            else:
                complete = self._fill(position, outputs[0].view(np.uint8).data)
        self._require(complete)

    def stored_blocks(self, block_bytes: int = 2**20) -> Iterator[bytearray]:
        """The whole samples as they are stored, without headers."""
        for position in range(0, self.num_bytes, block_bytes):
            block = bytearray(min(block_bytes, self.num_bytes - position))
            with reporting_os_errors(self.region.name, "read"):
                self._require(self._fill(position, memoryview(block)))
            yield block

    def _extents(self, position: int, size: int) -> Iterator[Extent]:
        index = bisect_right(self._positions, position) - 1
        end = position + size
        while position < end:
            stop = min(end, self._positions[index + 1])
            yield self._offsets[index] + position - self._positions[index], stop - position
            position = stop
            index += 1

    def _fill(self, position: int, buffer: memoryview) -> bool:
        file = open_file(self, self.region.path)
        for offset, size in self._extents(position, len(buffer)):
            end = offset + size
            while offset < end:  # one read moves 2 GiB at most
                got = os.preadv(file.descriptor, [buffer[: end - offset]], offset)
                if got == 0:
                    return False
                buffer = buffer[got:]
                offset += got
        return True

    def _require(self, complete: bool) -> None:
        if not complete:
            raise InputError(f"{self.region.name}: became shorter while it was being read")


class _OpenFile:
    """A descriptor that is closed when its last user, in any thread, lets go."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


# Kept outside SampleFile, so that it pickles and a big folder holds few descriptors.
@lru_cache(maxsize=64)
def open_file(owner: object, path: Path) -> _OpenFile:
    return _OpenFile(path)
