"""Embeddings on disk: a plain NumPy file, and a CSV index with a row for each frame."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file, reporting_os_errors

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


def index_path(path: Path) -> Path:
    return path.with_suffix(".index.csv")


class EmbeddingWriter:
    """The header counts a frame only once its values and its index row are written."""

    def __init__(self, path: Path, shape: tuple[int, ...], overwrite: bool = False) -> None:
        if path.suffix != ".npy":
            raise InputError(f"{path}: the name of an embeddings file must end in .npy")
        self.path, self._shape, self.frames = path, shape, 0
        self._overwrite = overwrite
        for each in (path, index_path(path)):
            check_new_file(each, overwrite=overwrite)

    def append(self, embeddings: Floats, rows: Sequence[IndexRow]) -> None:
        if not self.frames:  # A flowgraph that fails to start replaces nothing.
            self.create()
        with reporting_os_errors(self.path, "write"), self.path.open("r+b") as array:
            array.seek(0, io.SEEK_END)
            array.write(np.ascontiguousarray(embeddings, "<f4").data)
            array.flush()
            with index_path(self.path).open("a") as index:
                index.write(_lines(rows))
            self.frames += len(rows)
            array.seek(0)
            array.write(self._header())

    def create(self) -> None:
        with (
            new_file(self.path, overwrite=self._overwrite) as array,
            new_file(index_path(self.path), overwrite=self._overwrite) as index,
        ):
            array.write_bytes(self._header())
            index.write_text(_lines([IndexRow._fields]))

    def _header(self) -> bytes:
        magic = np.lib.format.magic(1, 0)
        length = HEADER_BYTES - len(magic) - 2
        fields = {"descr": "<f4", "fortran_order": False, "shape": (self.frames, *self._shape)}
        return magic + length.to_bytes(2, "little") + f"{fields!r:{length - 1}}\n".encode()


def _lines(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
