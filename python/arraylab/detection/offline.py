"""Finds the signals in a whole recording."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from arraylab.arrays import Complexes
from arraylab.codec import for_detection
from arraylab.detection.detector import Detector
from arraylab.detection.stream import Reader, Report, SignalStream
from arraylab.recording import Recording
from arraylab.recording.streaming import SampleStream
from arraylab.recording.timeline import Frame, cut_span
from arraylab.wording import describe_dropped_frames, plural

BATCH_SAMPLES = 1 << 24  # over all antennas. The threads wait for each other between batches.
MAX_BATCH_FRAMES = 256

Span = tuple[int, int]  # the first sample, and the end


def scan(
    source: Recording | SampleStream,
    stream: SignalStream,
    per_frame: bool = False,
    span: Span | None = None,
) -> Iterator[Report]:
    """Reports as it goes. Whoever stops early can have the open signals from `stream.flush`."""
    recording = source.head if isinstance(source, SampleStream) else source
    for frames, read in batches(source, stream.detector.shape.samples, span):
        yield stream.process(frames, read, per_frame)
    if not stream.samples_done:
        raise recording.nothing_finite()
    yield stream.flush()


def batches(
    source: Recording | SampleStream, length: int, span: Span | None = None
) -> Iterator[tuple[list[Frame], Reader]]:
    """Frames of up to `length` samples, and what reads them. `span` limits a recording's."""
    if isinstance(source, SampleStream):  # A pipe may be live, so each frame goes on at once.
        tuning = source.head.captures[0].frequency or 0, source.head.require_sample_rate()
        for number, block in enumerate(source.blocks(length)):
            yield [Frame(number * length, block.shape[1], *tuning)], lambda *_, held=block: held
        return
    recording = for_detection(source)

    def read(frame: Frame, room: Complexes) -> list[Complexes]:
        recording.read_into(frame.start, rows := list(room))
        return rows

    frames = cut_span(
        recording.captures,
        recording.require_sample_rate(),
        length,
        *(span or (0, recording.num_samples)),
    )
    count = min(max(BATCH_SAMPLES // (length * recording.num_channels), 8), MAX_BATCH_FRAMES)
    reader = recording.file_reader() or read
    while batch := list(islice(frames, count)):
        yield batch, reader


def stream_for(
    recording: Recording,
    detector: Detector,
    azimuth: bool = False,
    steering: bool = False,
    threads: int = 0,
    **array: Any,
) -> SignalStream:
    """`array` is for `direction_finder`. All of it but `in_step` implies `azimuth`.

    It may also hold `SignalStream`'s `classes`, `embeddings` and `encoder`.
    """
    naming = {key: array.pop(key) for key in ("classes", "embeddings", "encoder") if key in array}
    bearings = None
    if azimuth or any(
        array.get(name) is not None for name in ("positions", "calibration", "reference")
    ):
        from arraylab.bearings.live import LiveBearings
        from arraylab.bearings.recorded import direction_finder

        bearings = LiveBearings(direction_finder(recording, **array))
    return SignalStream(detector, recording.num_channels, bearings, steering, threads, **naming)


def remarks(stream: SignalStream) -> Iterator[str]:
    """What its user should be told of a scan."""
    if stream.frames_dropped:
        yield describe_dropped_frames(stream.frames_dropped)
    if count := stream.impulses_blanked:
        yield f"{plural(count, 'sample')} stood 30 dB or more over all those near; ignored"
    if count := stream.bursts_shed:
        yield f"some frames were too crowded, and {plural(count, 'burst')} went unexamined"
    if stream.bearings and stream.bearings.finder.out_of_step:
        yield "the channels lost sample alignment, so bearings are flagged; see Channel Aligner"
    if stream.bearings and stream.bearings.finder.stale:
        yield "the radio was retuned, so bearings are flagged stale; a reference renews its phases"
