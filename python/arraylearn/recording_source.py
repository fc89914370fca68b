"""Plays a recording into a flowgraph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr

from arraylab.frame import MAX_ANTENNAS
from arraylab.recording import Capture, ReadOptions, Recording, open_recording

from . import tags
from .arraylearn_python import reserve_output
from .guarded_block import WORK_DONE, Items, guarded_block

# Eight usual frames: enough to keep Python's share small, and the front end's threads busy.
BUFFER_SAMPLES = 1 << 19


class recording_source(guarded_block):
    """One complex output a channel, from SigMF, File Meta Sink output or raw files.

    Each capture starts with `rx_rate`, `rx_freq` and `rx_time` tags, as far as they are known,
    and each but the first with a `gap` tag that counts the samples lost before it.
    Empty and zero arguments are taken from the recording's own metadata.
    """

    def __init__(
        self,
        recording: Recording | str | Path | Sequence[str | Path],
        num_channels: int = 0,
        datatype: str = "",
        sample_rate: float = 0,
        frequency: float = 0,
        channels: Sequence[int] = (),
        repeat: bool = False,
    ) -> None:
        if not isinstance(recording, Recording):
            options = ReadOptions(
                datatype or None,
                sample_rate or None,
                frequency or None,
                num_channels or None,
                tuple(channels) or None,
            )
            recording = open_recording(recording, options)
            for note in recording.notes:
                gr.logger("recording_source").warn(note)
        super().__init__([], [np.complex64] * recording.num_channels)
        self.recording, self._repeat = recording, repeat
        self.samples_read = 0
        self._capture_index = self._position = 0
        samples = BUFFER_SAMPLES // -(-recording.num_channels // MAX_ANTENNAS)
        for port in range(recording.num_channels):
            reserve_output(self.gateway, port, samples)

    def general_work(self, input_items: Items, output_items: Items) -> int:
        if self._position == self.recording.num_samples:
            if not self._repeat:
                return WORK_DONE
            self._capture_index = self._position = 0
        capture = self.recording.captures[self._capture_index]
        # After unlock(), the buffers count from zero and have lost their tags.
        if self._position == capture.sample_start or self.nitems_written(0) == 0:
            self._tag(capture)
        left = capture.sample_start + capture.sample_count - self._position
        count = min(len(output_items[0]), left)
        self.recording.read_into(self._position, [output[:count] for output in output_items])
        self._position += count
        self._capture_index += count == left
        self.samples_read += count
        return count

    def _tag(self, capture: Capture) -> None:
        values = []
        rate, elapsed = self.recording.sample_rate, self._position - capture.sample_start
        if self.samples_read and not elapsed:
            values.append((tags.GAP, pmt.from_uint64(capture.lost_before)))
        if rate is not None:
            values.append((tags.RATE, pmt.from_double(rate)))
        if capture.frequency is not None:
            values.append((tags.FREQUENCY, pmt.from_double(capture.frequency)))
        time_ns = capture.time_at(elapsed, rate)
        if time_ns is not None and (capture.time_ns or 0) >= 0:
            values.append((tags.TIME, tags.time_value(time_ns)))
        for port in range(self.recording.num_channels):
            for key, value in values:
                self.add_item_tag(port, self.nitems_written(port), key, value)
