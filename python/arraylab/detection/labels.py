"""A recording's annotations as boxes, and as the bands that they put in each frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.detection.scoring import Boxes
from arraylab.errors import InputError
from arraylab.recording import Annotation, Recording
from arraylab.recording.timeline import Frame, cut_frames
from arraylab.signals import Signal
from arraylab.spectral.bands import merge_repeats, to_position
from arraylab.spectral.frame import FrameShape

FULLY_LABELLED = "arraylearn:fully_labelled"
MAX_LABELS_A_FRAME = 4096
LINE_LABELS = ("spur", "tone")


class LabelledFrame(NamedTuple):
    frame: Frame
    bands: Floats  # [signals, 2]: positions on the shifted spectrum


@dataclass(frozen=True)
class Labels:
    recording: Recording
    boxes: Boxes  # Edges are in cycles a sample.
    lines: Floats  # [boxes]: 1 for a steady line
    frames: list[LabelledFrame]  # those that a box touches; or all, if all is labelled

    @cached_property
    def stretches(self) -> Floats:
        """[stretches, (start, end)]: unbroken runs of labelled frames."""
        runs: list[list[int]] = []
        for frame, _ in self.frames:
            if not runs or frame.discontinuity or runs[-1][1] != frame.start:
                runs.append([frame.start, frame.start])
            runs[-1][1] += frame.length
        return np.reshape(runs, (-1, 2)).astype(float)

    def scored(self, found: Boxes) -> Boxes:
        """Those that touch a labelled frame."""
        starts, ends = self.stretches.T
        return found[
            np.searchsorted(ends, found[:, 0], "right") < np.searchsorted(starts, found[:, 1])
        ]


def recording_frames(recording: Recording, shape: FrameShape) -> list[Frame]:
    """The frames that a block would cut."""
    return list(cut_frames(recording.captures, recording.sample_rate, shape.samples))


def read_labels(recording: Recording, shape: FrameShape, fully_labelled: bool = False) -> Labels:
    found = [(box, label) for label in recording.annotations for box in _boxes(recording, label)]
    boxes = np.reshape([box for box, _ in found], (-1, 4)).astype(float)
    lines = np.array([_is_line(label) for _, label in found], float)
    frames = recording_frames(recording, shape)
    starts = np.array([frame.start for frame in frames])
    firsts = np.searchsorted(starts, boxes[:, 0], "right") - 1
    touching: dict[int, list[int]] = {}
    for box, (first, end) in enumerate(
        zip(firsts, np.searchsorted(starts, boxes[:, 1]), strict=True)
    ):
        for index in range(first, end):
            touching.setdefault(index, []).append(box)
            if len(touching[index]) > MAX_LABELS_A_FRAME:
                raise InputError(
                    f"{recording.name}: more than {MAX_LABELS_A_FRAME:,} annotations touch the "
                    f"frame at sample {starts[index]}; shorten the frame with `slices`"
                )
    whole = fully_labelled or recording.global_fields.get(FULLY_LABELLED) is True
    labelled = [
        LabelledFrame(
            frames[index],
            merge_repeats(to_position(boxes[touching.get(index, []), 2:], shape.fft_size)),
        )
        for index in (range(len(frames)) if whole else sorted(touching))
    ]
    return Labels(recording, boxes, lines, labelled)


def signal_boxes(recording: Recording, signals: Sequence[Signal]) -> Boxes:
    """With edges in cycles a sample."""
    boxes = np.reshape([signal[:4] for signal in signals], (-1, 4)).astype(float)
    centres = [recording.capture_at(signal.sample_start).frequency or 0 for signal in signals]
    boxes[:, 1] += boxes[:, 0]
    boxes[:, 2:] = (boxes[:, 2:] - np.reshape(centres, (-1, 1))) / recording.require_sample_rate()
    return boxes


def _is_line(label: Annotation) -> bool:
    return (
        label.fields.get("arraylearn:line") is True or label.fields.get("core:label") in LINE_LABELS
    )


def _boxes(recording: Recording, label: Annotation) -> Iterator[list[float]]:
    """One for each tuning at which it can be heard, since a retune ends a signal."""
    name = f"{recording.name}: the annotation at sample {label.sample_start}"
    if label.freq_lower_edge is None or label.freq_upper_edge is None:
        raise InputError(f"{name} has no frequency edges")
    if label.freq_lower_edge >= label.freq_upper_edge:
        raise InputError(f"{name} has its lower edge at or over its upper one")
    rate, boxes = recording.require_sample_rate(), list[list[float]]()
    at, end = label.sample_start, label.sample_start + max(label.sample_count, 1)
    while at < end:
        capture = recording.capture_at(at)
        stop = min(capture.sample_start + capture.sample_count, end)
        lower = max((label.freq_lower_edge - (capture.frequency or 0)) / rate, -0.5)
        upper = min((label.freq_upper_edge - (capture.frequency or 0)) / rate, 0.5)
        if capture.contiguous and boxes and boxes[-1][1] == at:
            boxes[-1][1] = stop
        elif lower < upper:
            boxes.append([at, stop, lower, upper])
        at = stop
    if not boxes:
        raise InputError(f"{name} lies outside the recorded band")
    yield from boxes
