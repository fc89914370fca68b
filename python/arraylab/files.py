"""Output files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arraylab.errors import InputError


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
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path}: already exists; choose another name or pass `overwrite`")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"{path}: cannot write: {folder} is not a writable folder")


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


@contextmanager
def growing_files(*paths: Path, overwrite: bool) -> Iterator[Path]:
    """Yield where to write the first of these siblings, for writers that grow files in place.

    That is its own place unless one exists. Then the old files stay until the new are whole.
    """
    for path in paths:
        check_new_file(path, overwrite=overwrite)
    first = paths[0]
    if not any(map(os.path.lexists, paths)):
        yield first
        return
    with (
        reporting_os_errors(first, "write"),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=first.parent) as folder,
    ):
        try:
            yield Path(folder, first.name)
        except InputError as error:
            raise InputError(str(error).replace(Path(folder).name + os.sep, "")) from error
        for made in sorted(Path(folder).iterdir()):
            made.replace(first.with_name(made.name))
