"""Embeddings on disk: a plain NumPy file, and a CSV index with a row for each frame or signal."""

import csv
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.files import GrowingOutput, reporting_os_errors
from arraylab.recording.timeline import Frame

FORMAT_VERSION = 1
HEADER_BYTES = 128  # fixed, so that the frame count can be rewritten in place


class IndexRow(NamedTuple):
    sample_start: int
    sample_count: int
    time_ns: int | None  # UTC, since 1970
    frequency: float | None
    sample_rate: float | None
    model_sha256: str
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, frame: Frame, model_sha256: str) -> "IndexRow":
        tuning = frame.frequency or None, frame.rate or None
        return cls(frame.start, frame.length, frame.time_ns, *tuning, model_sha256)


class SignalIndexRow(NamedTuple):
    sample_start: int
    sample_count: int
    freq_lower_edge: float
    freq_upper_edge: float
    time_ns: int | None
    model_sha256: str
    format_version: int = FORMAT_VERSION


def index_path(path: Path) -> Path:
    return path.with_suffix(".index.csv")


class EmbeddingWriter:
    """The header counts a frame only once its values and its index row are written."""

    def __init__(
        self,
        path: Path,
        shape: tuple[int, ...],
        overwrite: bool = False,
        columns: Sequence[str] = IndexRow._fields,
    ) -> None:
        if path.suffix != ".npy":
            raise InputError(f"{path}: the name of an embeddings file must end in .npy")
        self.output = GrowingOutput(path, overwrite, lambda name: [name, index_path(name)])
        self._shape, self._columns, self.frames = shape, columns, 0

    def append(self, embeddings: Floats, rows: Sequence[IndexRow | SignalIndexRow]) -> None:
        """The first call makes the files, even with no rows."""
        array = self.output.open()
        with reporting_os_errors(self.output.place, "write"):
            is_new = array.tell() == 0
            # A buffered writer goes on after a short write, and so meets its cause.
            with open(array.fileno(), "wb", closefd=False) as buffered:
                buffered.write(self._header() * is_new)
                buffered.write(np.ascontiguousarray(embeddings, "<f4").data)
            with index_path(self.output.place).open("a") as index:
                index.write(_lines([self._columns, *rows] if is_new else rows))
            self.frames += len(rows)
            os.pwrite(array.fileno(), self._header(), 0)

    def finish(self, failed: bool, run_failed: bool, warn: Callable[[str], object]) -> None:
        """For a sink. With no rows there is still a file, but it replaces none."""
        try:
            if not (failed or self.output.path.exists()):
                self.append(np.empty(0), [])
            self.output.finish(not run_failed, warn)
        finally:
            self.output.close()

    def _header(self) -> bytes:
        magic = np.lib.format.magic(1, 0)
        length = HEADER_BYTES - len(magic) - 2
        fields = {"descr": "<f4", "fortran_order": False, "shape": (self.frames, *self._shape)}
        return magic + length.to_bytes(2, "little") + f"{fields!r:{length - 1}}\n".encode()


def _lines(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
