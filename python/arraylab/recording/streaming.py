"""Samples from a pipe, read once and in order."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import numpy as np

from arraylab._core.samples import deinterleave
from arraylab.files import reporting_os_errors
from arraylab.recording.formats import STDIN_NAME, find_layout, read_contents, standard_input
from arraylab.recording.opening import only_source
from arraylab.recording.options import ReadOptions
from arraylab.recording.plausibility import tells_of_silence
from arraylab.recording.raw_format import Layout, read_layout
from arraylab.recording.reader import Recording
from arraylab.recording.storage import SampleFile, Samples, Spool

HEAD_BYTES = 2**18


class SampleStream:
    """Samples of unknown length, at one tuning.

    `head` is the first of them as a recording, which gives the rate, channels and first capture.
    `notes` grows once `blocks` has reached the end.
    """

    def __init__(self, head: Recording, layout: Layout, start: bytes, rest: BinaryIO) -> None:
        self.head, self._size = head, layout.size
        self._files = [BytesIO(start[layout.offset :]), rest]
        # What is said of the head's end, or of its silence, need not hold of the stream.
        self.notes = [
            note for note in head.notes if "cut off" not in note and not tells_of_silence(note)
        ]
        self.samples_read = 0

    def blocks(self, count: int) -> Iterator[Samples]:
        """Yield [channels, count] from the first sample on. The last block may be shorter."""
        stored = self.head.source.streams[0].samples
        assert isinstance(stored, SampleFile)
        channels = self.head.options.channels or range(stored.num_channels)
        row_bytes, left = stored.row_bytes, self._size
        level, is_silent = self.head.read(0, 1), True
        while rows := self._read(
            count * row_bytes if left is None else min(count * row_bytes, left)
        ):
            left = left and left - len(rows)
            length, spare = divmod(len(rows), row_bytes)
            if spare:
                self.notes.append(f"{STDIN_NAME}: ends mid-sample; {spare} bytes are left out")
            if length:
                block = np.empty((len(channels), length), np.complex64)
                deinterleave(rows, stored.datatype.name, stored.num_channels, channels, list(block))
                if stored.gain != 1:
                    block *= stored.gain
                is_silent = is_silent and bool((block == level).all())
                self.samples_read += length
                yield block
        if is_silent:
            self.notes.append(f"{STDIN_NAME}: is silent: every sample is the same")

    def _read(self, size: int) -> bytes:
        data = b""
        while self._files and len(data) < size:
            with reporting_os_errors(STDIN_NAME, "read"):
                more = self._files[0].read(size - len(data))
            data += more
            if not more:
                del self._files[0]
        return data


def open_stream(options: ReadOptions, file: BinaryIO | None = None) -> SampleStream | Recording:
    """Open standard input, or another buffered binary file, without waiting for its end.

    Bare samples, WAV and .sdriq can be read so. Any other format, and input that ends within
    its first `HEAD_BYTES`, is read to its end and comes back as a recording.
    """
    options.check()
    file, spool, interleaved = file or standard_input(), Spool(), options.num_channels or 1
    with reporting_os_errors(STDIN_NAME, "read"):
        start = file.read(HEAD_BYTES)
    head = spool.append(STDIN_NAME, BytesIO(start).read)
    if len(start) == HEAD_BYTES and (
        layout := find_layout(head, options, interleaved, in_order=True)
    ):
        return SampleStream(
            Recording(read_layout(head, layout, options), options), layout, start, file
        )
    whole = replace(head, size=head.size + spool.append(STDIN_NAME, file.read).size)
    return Recording(only_source(read_contents(whole, options, interleaved), STDIN_NAME), options)
