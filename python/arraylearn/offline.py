"""Runs the blocks on a whole recording, for programs that want no flowgraph of their own."""

from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr

import arraylab
from arraylab.codec import for_detection
from arraylab.recording import Recording, open_recording
from arraylab.signals import Signal

from .recording_source import recording_source


def connect_recording(
    recording: Recording | str | Path, block: Any, repeat: bool = False
) -> tuple[gr.top_block, recording_source]:
    """A flowgraph that feeds every channel to the block, and its source."""
    recording = for_detection(open_recording(recording))
    flowgraph, source = gr.top_block("play"), recording_source(recording, repeat=repeat)
    for channel in range(source.recording.num_channels):
        flowgraph.connect((source, channel), (block, channel))
    return flowgraph, source


def play(recording: Recording | str | Path, block: Any) -> None:
    """Feeds every channel to a block such as `array_embedder`, and raises what either met."""
    flowgraph, source = connect_recording(recording, block)
    flowgraph.run()
    if error := source.error or block.error:
        raise error


def find_signals(
    recording: Recording | str | Path, per_frame: bool = False, **settings: Any
) -> list[Signal]:
    """`arraylab.detect`, with `settings` as `signal_detector` takes them."""
    settings.pop("when_busy", None)  # A file can always wait.
    given = {name: value for name, value in settings.items() if not _is_unset(value)}
    return arraylab.detect(recording, per_frame=per_frame, **given)


def _is_unset(value: Any) -> bool:
    return value is None or np.size(value) == 0 or (np.ndim(value) == 0 and not value)
