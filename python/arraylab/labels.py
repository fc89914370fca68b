"""A recording's frames, and the bands that its annotations put in each."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.bands import merge_repeats, to_position
from arraylab.errors import InputError
from arraylab.frame import FrameShape
from arraylab.recording import Annotation, Capture, Recording

FULLY_LABELLED = "arraylearn:fully_labelled"


class FrameSpan(NamedTuple):
    start: int
    length: int
    capture: Capture


class LabelledFrame(NamedTuple):
    span: FrameSpan
    bands: Floats  # [signals, 2]: positions on the shifted spectrum


def frame_spans(recording: Recording, shape: FrameShape) -> list[FrameSpan]:
    """The frames that a front end would cut."""
    return [
        FrameSpan(capture.sample_start + at, min(shape.samples, capture.sample_count - at), capture)
        for capture in recording.captures
        for at in range(0, capture.sample_count, shape.samples)
    ]


def labelled_frames(
    recording: Recording, shape: FrameShape, fully_labelled: bool = False
) -> list[LabelledFrame]:
    """Frames that an annotation touches; the rest too, as empty, if all is labelled."""
    spans = frame_spans(recording, shape)
    starts = [span.start for span in spans]
    edges = defaultdict(list)
    for label in recording.annotations:
        first = bisect_right(starts, label.sample_start) - 1
        end = bisect_left(starts, label.sample_start + max(label.sample_count, 1))
        inside = False
        for index in range(first, end):
            lower, upper = _relative_edges(recording, label, spans[index].capture)
            if lower < 0.5 and upper > -0.5:
                edges[index].append((max(lower, -0.5), min(upper, 0.5)))
                inside = True
        if not inside:
            raise InputError(f"{_name(recording, label)} lies outside the recorded band")
    whole = fully_labelled or recording.global_fields.get(FULLY_LABELLED) is True
    return [
        LabelledFrame(spans[index], frame_bands(edges[index], shape.fft_size))
        for index in (range(len(spans)) if whole else sorted(edges))
    ]


def frame_bands(edges: list[tuple[float, float]], fft_size: int) -> Floats:
    """One frame's labels, in cycles a sample, as the bands that a model should find."""
    return merge_repeats(to_position(np.reshape(edges, (-1, 2)), fft_size))


def _relative_edges(
    recording: Recording, label: Annotation, capture: Capture
) -> tuple[float, float]:
    lower, upper = label.freq_lower_edge, label.freq_upper_edge
    if lower is None or upper is None:
        raise InputError(f"{_name(recording, label)} has no frequency edges")
    if lower >= upper:
        raise InputError(f"{_name(recording, label)} has its lower edge at or over its upper one")
    centre, rate = capture.frequency or 0.0, recording.require_sample_rate()
    return (lower - centre) / rate, (upper - centre) / rate


def _name(recording: Recording, label: Annotation) -> str:
    return f"{recording.name}: the annotation at sample {label.sample_start}"
