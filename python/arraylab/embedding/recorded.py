"""Embeddings of given rows of a recording."""

from collections.abc import Iterable, Iterator

from arraylab._core.embed import Viewer
from arraylab.codec import for_detection
from arraylab.embedding.encoder import MAX_LOOK_SAMPLES, Described, Look, SignalEncoder
from arraylab.errors import InputError
from arraylab.recording import Annotation, Recording
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

BATCH_BYTES, BATCH_ROWS = 32 << 20, 256


def describe_rows(
    recording: Recording, signals: Iterable[Signal], encoder: SignalEncoder
) -> Described:
    return Described.joined(list(describe_in_batches(recording, signals, encoder)))


def describe_in_batches(
    recording: Recording, signals: Iterable[Signal], encoder: SignalEncoder
) -> Iterator[Described]:
    recording, viewer = for_detection(recording), Viewer()
    looks, held = [], 0
    for signal in signals:
        looks.append(look_at(recording, signal))
        held += looks[-1].samples.nbytes
        if held > BATCH_BYTES or len(looks) == BATCH_ROWS:
            yield encoder.describe(looks, viewer)
            looks, held = [], 0
    if looks:
        yield encoder.describe(looks, viewer)


def box_of(annotation: Annotation) -> Signal:
    """Of one that is usable. Its confidence and SNR are only fillers."""
    edges = annotation.freq_lower_edge or 0, annotation.freq_upper_edge or 0
    return Signal(annotation.sample_start, annotation.sample_count, *edges, 1, 0)


def unusable(recording: Recording, box: Annotation | Signal) -> str:
    """Why it cannot be looked at, or else nothing."""
    lower, upper = box.freq_lower_edge, box.freq_upper_edge
    if lower is None or upper is None:
        return "has no frequency edges"
    if not 0 <= box.sample_start < recording.num_samples or box.sample_count < 1:
        return "has none of the recording's samples"
    if not lower < upper:
        return "has its lower edge at or over its upper one"
    rate = recording.require_sample_rate()
    centre = recording.capture_at(box.sample_start).frequency or 0
    if not (lower - centre < rate / 2 and upper - centre > -rate / 2):
        return "lies outside the recorded band"
    return ""


def look_at(recording: Recording, signal: Signal) -> Look:
    if fault := unusable(recording, signal):
        raise InputError(f"{recording.name}: the signal at sample {signal.sample_start} {fault}")
    first = last = recording.capture_at(signal.sample_start)
    wanted = min(signal.sample_end, signal.sample_start + MAX_LOOK_SAMPLES, recording.num_samples)
    while (end := last.sample_start + last.sample_count) < wanted:
        if not (last := recording.capture_at(end)).contiguous:
            break
    tuning = first.frequency or 0, recording.require_sample_rate()
    return Look.at(
        signal, Frame(first.sample_start, end - first.sample_start, *tuning), recording.read
    )
