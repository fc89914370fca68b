"""Where bytes lie on disk, and positioned reads of the samples among them."""

import hashlib
import os
import shutil
import stat
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arraylab._core.samples import FileReader, OpenSampleFile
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
    spool: "Spool | None" = field(default=None, compare=False)  # kept for as long as this is

    def read(self, size: int, start: int = 0) -> bytes:
        if start >= self.size:
            return b""
        with reporting_os_errors(self.name, "read"), self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), min(size, self.size - start), self.offset + start)


class Spool:
    """A temporary file for what cannot be read in place. It goes with its last user."""

    def __init__(self) -> None:
        with reporting_os_errors(Path("a temporary file"), "write"):
            descriptor, name = tempfile.mkstemp(prefix="arraylearn-")
        os.close(descriptor)
        self.path, self.size = Path(name).resolve(), 0
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        self._room = shutil.disk_usage(self.path).free // 2

    def check_room(self, name: Path, size: int) -> None:
        if self.size + size > self._room:
            raise InputError(
                f"{name}: would take over half of the free space in {self.path.parent}; "
                "save it as a plain file, or set TMPDIR"
            )

    def append(self, name: Path, read: Callable[[int], bytes]) -> Region:
        """Copy until `read` gives no more."""
        start = self.size
        with reporting_os_errors(name, "unpack"), self.path.open("ab") as file:
            while block := read(2**20):
                self.check_room(name, len(block))
                self.size += file.write(block)
        return Region(name, self.path, start, self.size - start, self)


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
        self,
        region: Region,
        extents: Iterable[Extent],
        datatype: Datatype,
        num_channels: int,
        gain: float = 1,
    ) -> None:
        self.region = region
        self.datatype = datatype
        self.num_channels = num_channels
        self.gain = gain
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
        self.row_bytes = datatype.sample_bytes * num_channels
        self.num_samples, self.spare_bytes = divmod(self._positions[-1], self.row_bytes)
        if self.num_samples == 0:
            raise InputError(f"{region.name}: holds no whole sample")
        self.num_bytes = self.num_samples * self.row_bytes

    @property
    def has_sigmf_type(self) -> bool:
        return self.datatype.component != "i24" and self.gain == 1

    @property
    def is_bare(self) -> bool:
        """Whether the file holds whole samples and nothing else."""
        return self._offsets.tolist() == [0] and self.num_bytes == self.region.size

    @property
    def only_offset(self) -> int | None:
        """Where the samples start in the file, if they lie in one run."""
        return self._offsets[0] if len(self._offsets) == 1 else None

    def fingerprint(self) -> str:
        """SHA-256 of the first, middle and last 64 KiB of samples. It tells recordings apart."""
        starts = 0, self.num_bytes // 2, max(self.num_bytes - 2**16, 0)
        return hashlib.sha256(b"".join(self.stored_bytes(at, 2**16) for at in starts)).hexdigest()

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        self.add_to(reader := FileReader(), channels, range(len(channels)))
        reader.read_into(start, outputs)

    def add_to(self, reader: FileReader, channels: Sequence[int], places: Sequence[int]) -> None:
        reader.add(self._open(), self.datatype.name, self.num_channels, self.gain, channels, places)

    def stored_bytes(self, position: int, size: int) -> bytearray:
        """Part of the whole samples as they are stored, without headers."""
        return self._open().read_bytes(position, min(size, self.num_bytes - position))

    def _open(self) -> OpenSampleFile:
        with reporting_os_errors(self.region.name, "read"):
            file = open_file(self, self.region.path)
        return OpenSampleFile(os.fsencode(self.region.name), file, self._offsets, self._positions)


class _OpenFile:
    """A descriptor that is closed when its last user, in any thread, lets go."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


# Kept outside SampleFile, so that it pickles and a big folder holds few descriptors.
@lru_cache(maxsize=64)
def open_file(owner: object, path: Path) -> _OpenFile:
    return _OpenFile(path)
