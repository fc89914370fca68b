"""Plays a recording into a flowgraph."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gnuradio import gr

from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.recording.timeline import to_segments

from .arraylearn_python import recording_player
from .scheduler import lifetimes
from .scheduler.failures import Failure


class recording_source(recording_player):
    """One complex output a channel, from any recording.

    Each capture starts with `rx_rate`, `rx_freq`, `rx_time` and `rx_gain` tags, as far as they
    are known. After a retune or a gap, a `gap` tag counts the samples lost.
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
        lifetimes.release_unused()
        self.recording = recording
        self._failure = failure = Failure("recording_source")
        super().__init__(
            recording.num_channels,
            recording.num_samples,
            to_segments(recording.captures, recording.sample_rate),
            repeat,
            partial(failure.attempt, recording.read_into),
        )

    def to_basic_block(self) -> Any:
        lifetimes.hold(self, self, own_references=1)
        return super().to_basic_block()

    @property
    def error(self) -> BaseException | None:
        return self._failure.error
