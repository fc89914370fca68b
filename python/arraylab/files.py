"""Output files: they replace others only when asked and once whole, and have one writer each."""

import errno
import fcntl
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from arraylab.errors import InputError

Companions = Callable[[Path], Sequence[Path]]  # the files of a name; the first is appended to

_FICLONE = 0x40049409  # Linux's ioctl for a reflink
_BLOCK_BYTES = 2**20


@contextmanager
def reporting_os_errors(path: Path, action: str) -> Iterator[None]:
    """Turn an OSError into "PATH: cannot ACTION: reason"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror or error}") from error


def check_new_file(path: Path, *, overwrite: bool = False) -> None:
    """Refuse now what `new_file` would refuse after a long job."""
    with reporting_os_errors(path, "write"):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a regular file; choose another name")
        check_not_growing(path)
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path}: already exists; choose another name or pass `overwrite`")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"{path}: cannot write: {folder} is not a writable folder")


def check_not_growing(path: Path) -> None:
    with ExitStack() as locks:
        _lock(path, locks, fcntl.LOCK_SH)


def _lock(path: Path, locks: ExitStack, kind: int = fcntl.LOCK_EX) -> None:
    """A lock lasts no longer than its process. A missing file needs none."""
    try:
        fcntl.flock(locks.enter_context(path.open("rb")), kind | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{path}: is still being written by a recorder or a sink") from None
    except OSError:
        pass


@contextmanager
def new_file(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an unused sibling of `path` to create, and move it into place on success.

    Missing folders are made. An OSError, such as a full disk, becomes an InputError.
    """
    path = Path(path)
    check_new_file(path, overwrite=overwrite)
    # Hidden, so that folder searches pass over it; NumPy and Matplotlib go by the suffix.
    temporary = path.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    with reporting_os_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            check_new_file(path, overwrite=overwrite)  # it may have appeared meanwhile
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    """An independent copy: a reflink where the file system has them. Holes stay holes."""
    with source.open("rb", buffering=0) as old, target.open("wb") as new:
        with suppress(OSError):
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return
        status = os.fstat(old.fileno())
        if min(status.st_size, 512 * status.st_blocks) > shutil.disk_usage(target).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        for start, end in _filled_spans(old, status.st_size):
            new.seek(start)
            for offset in range(start, end, _BLOCK_BYTES):
                new.write(os.pread(old.fileno(), min(_BLOCK_BYTES, end - offset), offset))
        new.truncate(min(status.st_size, old.seek(0, os.SEEK_END)))


def _filled_spans(file: io.FileIO, size: int) -> Iterator[tuple[int, int]]:
    end = 0
    while end < size:
        try:
            start = file.seek(end, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        end = min(file.seek(start, os.SEEK_HOLE), size)
        yield start, end


def unused_name(path: Path, endings: Iterable[str], companions: Companions) -> Path:
    """`path`, with the first ending to its stem under which no file exists."""
    names = (path.with_stem(path.stem + ending) for ending in endings)
    return next(name for name in names if not any(map(os.path.lexists, companions(name))))


class GrowingOutput:
    """The files of a live sink, which stay readable as they grow and after a kill.

    They grow at `place`. That is `path` itself, unless there are files to replace: then it is
    NAME.new, until `replace`.
    """

    def __init__(
        self, path: Path, overwrite: bool, companions: Companions = lambda path: [path]
    ) -> None:
        self.path = self.place = path
        self._overwrite, self._companions = overwrite, companions
        self._locks = ExitStack()
        self._file: io.FileIO | None = None
        self._status: os.stat_result | None = None  # of the file, once it is made
        self._check()

    def open(self) -> io.FileIO:
        """The first file, at its end. Other writers are refused until `close`."""
        if self._file is None:
            if self._status is None:
                self._choose_place()
            first = self._companions(self.place)[0]
            with reporting_os_errors(first, "write"), ExitStack() as locks:
                for old in self._companions(self.path) if self.place != self.path else ():
                    _lock(old, locks)
                first.parent.mkdir(parents=True, exist_ok=True)
                file = locks.enter_context(io.FileIO(first, "r+" if self._status else "x+"))
                _lock(first, locks)
                status = os.fstat(file.fileno())
                if self._status and _identity(status) != _identity(self._status):
                    raise InputError(f"{first}: was replaced while the flowgraph was stopped")
                file.seek(0, os.SEEK_END)
                self._file, self._status, self._locks = file, status, locks.pop_all()
        return self._file

    def replace(self, path: Path | None = None) -> None:
        """Move the files to their own name, or to another that is then theirs."""
        self.path = path or self.path
        with reporting_os_errors(self.path, "write"):
            for new, old in zip(*map(self._companions, (self.place, self.path)), strict=True):
                new.replace(old)
        self.place = self.path

    def close(self) -> None:
        if self._file:
            self._status = os.fstat(self._file.fileno())
        self._file = None
        self._locks.close()

    def finish(self, succeeded: bool, warn: Callable[[str], object]) -> None:
        """Close, and replace the earlier files unless the run failed."""
        try:
            if self.place != self.path and self._file and succeeded:
                self.replace()
            elif self.place != self.path and self._file:
                warn(f"the run failed, so {self.path} is kept; what it wrote is in {self.place}")
        finally:
            self.close()

    def _check(self) -> None:
        for each in self._companions(self.path):
            check_new_file(each, overwrite=self._overwrite)

    def _choose_place(self) -> None:
        self._check()
        if any(map(os.path.lexists, self._companions(self.path))):
            endings = (f".new{number if number > 1 else ''}" for number in count(1))
            self.place = unused_name(self.path, endings, self._companions)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_size  # a freed inode's number is soon used again


@contextmanager
def growing_files(*paths: Path, overwrite: bool) -> Iterator[Path]:
    """Yield where a command's sink should write the first of these siblings.

    That is its own place unless one exists. Then the old files stay until the block ends well,
    and otherwise the new ones are discarded.
    """
    for path in paths:
        check_new_file(path, overwrite=overwrite)
    first = paths[0]
    if not any(map(os.path.lexists, paths)):
        yield first
        return
    with reporting_os_errors(first, "write"), ExitStack() as stack:
        for path in paths:
            _lock(path, stack)
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory("", ".partial-", first.parent))
        )
        try:
            yield folder / first.name
        except InputError as error:
            raise InputError(str(error).replace(folder.name + os.sep, "")) from error
        for path in reversed(paths):
            if (folder / path.name).exists():
                (folder / path.name).replace(path)
