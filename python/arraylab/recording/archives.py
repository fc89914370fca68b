"""The members of tar and zip archives. Those of a compressed one are first unpacked."""

import os
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.recording import limits
from arraylab.recording.storage import Region, Spool

_ZIP = b"PK\x03\x04"
_PACKED = (b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"BZh91AY", _ZIP)


class _Member(NamedTuple):
    name: str
    is_plain: bool
    size: int
    offset: int | None  # if it can be read in place
    open: Callable[[], IO[bytes] | None]


def is_archive(head: bytes) -> bool:
    return head.startswith(_PACKED) or head[257:262] == b"ustar"


def normalised(path: Path) -> Path:
    return Path(os.path.abspath(path))


def index_archive(whole: Region) -> dict[Path, Region]:
    """Each member is named as if the archive were a folder."""
    import lzma  # These are slow to load, and most recordings are not archives.
    import tarfile
    import zipfile

    head, path = whole.read(8), whole.name
    spool, members = None, {}
    try:
        with reporting_os_errors(path, "read"), whole.path.open("rb") as file:
            listing = _zip_members(file) if head.startswith(_ZIP) else _tar_members(file)
            for count, member in enumerate(listing, 1):
                limits.check_count(count, limits.MAX_ARCHIVE_MEMBERS, "archive members", path)
                name = normalised(path / member.name)
                # macOS adds a "._" file of attributes beside each real one.
                if (
                    not member.is_plain
                    or normalised(path) not in name.parents
                    or name.name[:2] == "._"
                ):
                    continue
                if member.offset is not None:
                    members[name] = Region(
                        name, whole.path, member.offset, member.size, whole.spool
                    )
                elif content := member.open():
                    spool = spool or Spool()
                    spool.check_room(name, member.size)
                    members[name] = spool.append(name, content.read)
    # These libraries act on the sizes and flags in a header without checking them.
    except (
        *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
        *(EOFError, ValueError, OverflowError, MemoryError, RuntimeError),
    ) as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else type(error).__name__
        raise InputError(
            f"{path}: is not a whole tar or zip archive ({cause}); unpack any other file first"
        ) from None
    return members


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    import tarfile

    with tarfile.open(fileobj=file) as archive:
        is_packed = archive.fileobj is not file
        for entry in archive:
            yield _Member(
                entry.name,
                entry.isfile() and not entry.issparse() and entry.size >= 0,
                entry.size,
                None if is_packed else entry.offset_data,
                partial(archive.extractfile, entry),
            )
        if is_packed and archive.fileobj:
            archive.fileobj.read(2**20)  # The checksum comes after the padding.


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            opener = partial(archive.open, entry)
            yield _Member(entry.filename, not entry.is_dir(), entry.file_size, None, opener)
