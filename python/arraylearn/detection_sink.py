"""Writes detections as JSON Lines."""

import errno
import json
import os
from pathlib import Path
from typing import BinaryIO, cast

import pmt

from arraylab.files import check_new_file, reporting_os_errors

from .message_sink import message_sink
from .messages import read_fields

STANDARD_OUTPUT = "-"


class detection_sink(message_sink):
    """One line for each message on `signals`, with all of its fields.

    Each line is written whole and at once, so the file can be followed as it grows.
    """

    def __init__(self, path: str | Path = STANDARD_OUTPUT, overwrite: bool = False) -> None:
        if str(path) == STANDARD_OUTPUT:
            super().__init__("signals", _line, _print)
        else:
            file = _LineFile(Path(path), overwrite)
            super().__init__("signals", _line, file.append, file.close)


class _LineFile:
    """Made when the flowgraph runs, so one that fails to start overwrites nothing."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        check_new_file(path, overwrite=overwrite)
        self._path, self._mode = path, "wb" if overwrite else "xb"
        self._file: BinaryIO | None = None

    def append(self, line: str) -> None:
        with reporting_os_errors(self._path, "write"):
            if self._file is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = cast(BinaryIO, self._path.open(self._mode, buffering=0))
                self._mode = "ab"
            end = self._file.tell()
            if self._file.write(line.encode()) < len(line):
                self._file.truncate(end)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def close(self) -> None:
        self.append("")  # With no signals, there is still a file.
        if self._file:
            self._file.close()
        self._file = None


def _print(line: str) -> None:
    with reporting_os_errors(Path("standard output"), "write"):
        print(line, end="", flush=True)


def _line(message: pmt.pmt_base) -> str:
    return json.dumps(read_fields(message)) + "\n"
