"""Runs the blocks on a whole recording, for programs that want no flowgraph of their own."""

from pathlib import Path
from typing import Any

from gnuradio import gr

from arraylab.codec import for_detection
from arraylab.recording import Recording, open_recording
from arraylab.signals import Signal

from .bandwidth_regression import DETECTIONS, SIGNALS
from .recording_source import recording_source
from .signal_detector import signal_detector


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
    """The rows of `arraylearn detect`, in order. `settings` are `signal_detector`'s."""
    opened = recording if isinstance(recording, Recording) else open_recording(recording)
    detector = signal_detector(opened.num_channels, **settings)
    signals: list[Signal] = []
    detector.regression.listen(DETECTIONS if per_frame else SIGNALS, signals.extend)
    play(opened, detector)
    if not detector.regression.samples_done:
        raise opened.nothing_finite()
    return sorted(signals)
