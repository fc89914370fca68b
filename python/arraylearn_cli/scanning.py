"""Runs the detector over a recording, with a progress bar, until it ends or Ctrl-C."""

from collections.abc import Callable
from typing import Any

from arraylab.detection.detector import Detector
from arraylab.detection.offline import remarks, scan, stream_for
from arraylab.detection.stream import Report, SignalStream
from arraylab.recording import Recording
from arraylab.recording.streaming import SampleStream
from arraylearn_cli.console import deferred_interrupt, note, progress_bar


def detector_from(settings: dict[str, Any]) -> Detector:
    """Takes its own options out of `settings`."""
    frame = settings.pop("fft_size") or 0, settings.pop("slices") or 0
    return Detector(settings.pop("model") or "", *frame, settings.pop("threshold") or 0)


def stream_from(recording: Recording, settings: dict[str, Any]) -> SignalStream:
    """From the options of `options.detecting` and `options.bearings`."""
    return stream_for(recording, detector_from(settings), **settings)


def scan_to_end(
    source: Recording | SampleStream,
    stream: SignalStream,
    receive: Callable[[Report], object],
    per_frame: bool = False,
) -> bool:
    """Returns false if the user stopped it. The signals that were then open are received too."""
    total = source.num_samples if isinstance(source, Recording) else None
    with (
        deferred_interrupt() as interrupted,
        progress_bar("Detecting", total) as advance,
    ):
        shown = 0
        for report in scan(source, stream, per_frame):
            receive(report)
            advance(stream.samples_done - shown)
            shown = stream.samples_done
            if interrupted.is_set():
                receive(stream.flush())
                break
    late_notes = () if isinstance(source, Recording) else source.notes
    for remark in (*late_notes, *remarks(stream)):
        note(remark)
    return not interrupted.is_set()
