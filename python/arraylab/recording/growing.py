"""A SigMF pair that is valid at every moment while it is being recorded."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from arraylab.errors import InputError
from arraylab.files import GrowingOutput, growing_files, new_file, reporting_os_errors, unused_name
from arraylab.recording.fields import cut_at
from arraylab.recording.metadata import DATA, Fields, dump_metadata, load_document, sigmf_file
from arraylab.recording.storage import whole_file
from arraylab.recording.writing import (
    check_new_recording,
    later_parts,
    other_files,
    pair_files,
    remove_files,
)

PAGE_BYTES = 4096  # A kill can cut a write short only between pages.
MIN_ROOM_BYTES = 1 << 16
_END_OF_CAPTURES = b'\n  ],\n  "annotations"'


def next_part(meta: Path) -> Path:
    """The first of NAME-2, NAME-3 and so on that is free."""
    return unused_name(meta, (f"-{number}" for number in count(2)), pair_files)


@contextmanager
def growing_recording(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """As `growing_files`, for a SigMF sink and whatever later parts it writes."""
    (meta,) = check_new_recording(out, overwrite=overwrite)
    with growing_files(meta, sigmf_file(meta, DATA), overwrite=overwrite) as place:
        yield place
        if place != meta:
            remove_files(other_files(meta))
            for part in later_parts(place):
                for new, old in zip(pair_files(part), pair_files(next_part(meta)), strict=True):
                    new.replace(old)


class GrowingRecording:
    """The caller appends samples to `data_file()`, each capture's after `add_capture`.

    While it is open, the metadata has blank room after its last capture. A new capture is
    written into that room, which takes no longer for the thousandth gap than for the first,
    and needs no disk space.
    """

    def __init__(self, output: GrowingOutput, fields: Fields, row_bytes: int) -> None:
        self.output, self.fields = output, fields
        self.captures: list[Fields] = []
        self.annotations: list[Fields] = []
        self._row_bytes = row_bytes
        self._room = range(0)
        self._final_length: int | None = None  # in samples, while it is closed

    @property
    def path(self) -> Path:
        return self.output.place

    def data_file(self) -> int:
        file = self.output.open()
        if self._final_length is not None and self.captures:  # It may have been annotated since.
            self.annotations = load_document(whole_file(self.path), "global")["annotations"]
        self._final_length = None
        return file.fileno()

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
        room = max(MIN_ROOM_BYTES, len(text) // 2) if self._final_length is None else 0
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
        """Drops the part of a sample that a failed write left, and tidies the metadata.

        Its output stays open, for its owner to finish.
        """
        if self._final_length is not None:
            return
        data = self.output.open()
        with reporting_os_errors(sigmf_file(self.path, DATA), "write"):
            self._final_length = data.seek(0, os.SEEK_END) // self._row_bytes
            data.seek(data.truncate(self._final_length * self._row_bytes))
        if self.captures:
            self.save()

    def _metadata(self) -> bytes:
        annotations = self.annotations
        if self._final_length is not None:  # The detector may have seen more.
            annotations = cut_at(annotations, self._final_length)
        document = {"global": self.fields, "captures": self.captures, "annotations": annotations}
        return dump_metadata(document, self.path)

    def _overwrite(self, position: int, text: bytes) -> None:
        with reporting_os_errors(self.path, "write"), self.path.open("r+b") as file:
            file.seek(position)
            file.write(text)
