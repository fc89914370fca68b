"""A SigMF pair that is valid at every moment while it is being recorded."""

import json
import os
from pathlib import Path

from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file, reporting_os_errors
from arraylab.recording.metadata import DATA, META, Fields, dump_metadata, sigmf_file

PAGE_BYTES = 4096  # A kill can cut a write short only between pages.
LEAST_ROOM_BYTES = 1 << 16
_END_OF_CAPTURES = b'\n  ],\n  "annotations"'


def check_new_pair(base: Path, overwrite: bool) -> None:
    for suffix in (META, DATA):
        check_new_file(sigmf_file(base, suffix), overwrite=overwrite)


class GrowingRecording:
    """The caller appends samples to `data_file()`, each capture's after `add_capture`.

    While it is open, the metadata has blank room after its last capture. A new capture is
    written into that room, which takes no longer for the thousandth gap than for the first,
    and needs no disk space.
    """

    def __init__(self, base: Path, fields: Fields, row_bytes: int, overwrite: bool) -> None:
        check_new_pair(base, overwrite)
        self.path, self._data_path = sigmf_file(base, META), sigmf_file(base, DATA)
        self.fields = fields
        self.captures: list[Fields] = []
        self.annotations: list[Fields] = []
        self._row_bytes = row_bytes
        self._data: int | None = None
        self._room = range(0)
        self._final_length: int | None = None  # in samples, while it is closed
        with reporting_os_errors(self._data_path, "write"):
            base.parent.mkdir(parents=True, exist_ok=True)
            # Unlinked and not truncated, because an annotated copy may be a hard link.
            self.path.unlink(missing_ok=True)
            self._data_path.unlink(missing_ok=True)
            self._data_path.touch(exist_ok=False)

    def data_file(self) -> int:
        if self._data is None:
            with reporting_os_errors(self._data_path, "write"):
                self._data = os.open(self._data_path, os.O_WRONLY | os.O_APPEND)
            self._final_length = None
        return self._data

    def add_capture(self, capture: Fields) -> None:
        text = f",\n    {json.dumps(capture)}".encode()
        start = self._room.start
        if start % PAGE_BYTES + len(text) > PAGE_BYTES:
            start += -start % PAGE_BYTES
        self.captures.append(capture)
        try:
            if start + len(text) > self._room.stop:
                self.save()
            else:
                self._overwrite(start, text)
                self._room = range(start + len(text), self._room.stop)
        except InputError:
            self.captures.pop()
            raise

    def save(self) -> None:
        """Rewrites the metadata, with the fields and annotations as they are now."""
        text = self._metadata()
        split = text.index(_END_OF_CAPTURES)
        room = 0 if self._data is None else max(LEAST_ROOM_BYTES, len(text) // 2)
        try:
            with new_file(self.path, overwrite=True) as temporary:
                temporary.write_bytes(text[:split] + b" " * room + text[split:])
        except InputError:  # On a full disk, the room in the old file may still do.
            room = (self.path.stat().st_size if self.path.exists() else 0) - len(text)
            if room < 0:
                raise
            self._overwrite(0, text[:split] + b" " * room + text[split:])
        self._room = range(split, split + room)

    def close(self) -> None:
        """Drops the part of a sample that a failed write left, and tidies the metadata."""
        if self._data is None:
            return
        data, self._data = self._data, None
        with reporting_os_errors(self._data_path, "write"):
            try:
                self._final_length = os.fstat(data).st_size // self._row_bytes
                os.ftruncate(data, self._final_length * self._row_bytes)
            finally:
                os.close(data)
        if self.captures:
            self.save()

    def _metadata(self) -> bytes:
        annotations = self.annotations
        if (end := self._final_length) is not None:  # The detector may have seen more.
            annotations = [
                label | {"core:sample_count": min(label["core:sample_count"], left)}
                for label in annotations
                if (left := end - label["core:sample_start"]) > 0
            ]
        document = {"global": self.fields, "captures": self.captures, "annotations": annotations}
        return dump_metadata(document, self.path)

    def _overwrite(self, position: int, text: bytes) -> None:
        with reporting_os_errors(self.path, "write"), self.path.open("r+b") as file:
            file.seek(position)
            file.write(text)
