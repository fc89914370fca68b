"""Choosing, splitting and reading the frames of users' recordings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.detection.labels import Labels, read_labels, recording_frames
from arraylab.errors import InputError
from arraylab.recording import Recording, timeline
from arraylab.recording.datatypes import parse_datatype
from arraylab.spectral.bands import to_position
from arraylab.spectral.frame import FrameShape
from arraylab.training.store import MAX_BANDS
from arraylab.training.targets import Boxes
from arraylab.training.task import Example
from arraylab.wording import describe_dropped_frames

VALIDATION_SHARE = 0.2
FEWEST_RECORDINGS_TO_SPLIT = 5
SHORTEST_SHARE = 0.25  # of a frame; shorter tails are left out
CLEARLY_VISIBLE_SNR = 1e9  # Whoever labelled it saw it.


class Frame(NamedTuple):
    recording: Recording
    span: timeline.Frame
    bands: Floats | None = None  # None where it is unlabelled
    labels: Labels | None = None  # of its whole recording

    def follows(self, other: "Frame") -> bool:
        adjacent = self.span.start == other.span.start + other.span.length
        return adjacent and self.recording is other.recording and not self.span.discontinuity

    def boxes(self, count: int, fft_size: int) -> Boxes:
        """The labels of so many samples from its start, and timed from there."""
        assert self.labels
        times = (self.labels.boxes[:, :2] - self.span.start).clip(0, count)
        bands = to_position(self.labels.boxes[:, 2:], fft_size)
        boxes = Boxes(times, bands, self.labels.lines, np.full(len(times), CLEARLY_VISIBLE_SNR))
        return boxes.pick(times[:, 1] > times[:, 0])

    def read(self) -> Complexes:
        return self.recording.read(self.span.start, self.span.length)

    def is_finite(self) -> bool:
        """Only floats have to be read."""
        is_float = parse_datatype(self.recording.datatype, "").component.startswith("f")
        return not is_float or bool(np.isfinite(self.read().view(np.float32)).all())

    def read_finite(self) -> Complexes:
        """Silence, which teaches nothing, in place of a frame that is not finite."""
        samples = self.read()
        return samples if np.isfinite(samples.view(np.float32)).all() else np.zeros_like(samples)


def all_frames(
    recordings: Sequence[Recording], shape: FrameShape, report: Callable[[str], object] = str
) -> list[Frame]:
    frames = [
        Frame(recording, span)
        for recording in recordings
        for span in recording_frames(recording, shape)
    ]
    return _usable(frames, shape, report)


def frames_with_labels(
    recordings: Sequence[Recording],
    shape: FrameShape,
    fully_labelled: bool = False,
    report: Callable[[str], object] = str,
) -> list[Frame]:
    frames = [
        Frame(labels.recording, span, bands, labels)
        for labels in (read_labels(recording, shape, fully_labelled) for recording in recordings)
        for span, bands in labels.frames
    ]
    if not any(frame.bands is not None and len(frame.bands) for frame in frames):
        raise InputError(
            f"{describe(recordings)}: no labels; they are SigMF annotations with edges"
        )
    for frame in frames:
        if frame.bands is not None and len(frame.bands) > MAX_BANDS:
            raise InputError(
                f"{frame.recording.name}: the frame at sample {frame.span.start} has more than "
                f"{MAX_BANDS} labels; shorten the frame with `slices`"
            )
    return [frame for frame in _usable(frames, shape, report) if frame.read().any()]


def _usable(frames: list[Frame], shape: FrameShape, report: Callable[[str], object]) -> list[Frame]:
    """Those that are long enough, and finite."""
    frames = [frame for frame in frames if frame.span.length >= SHORTEST_SHARE * shape.samples]
    finite = [frame for frame in frames if frame.is_finite()]
    if frames and not finite:
        name = frames[0].recording.name
        raise InputError(f"{name}: its samples are not finite; is `datatype` right?")
    if len(finite) < len(frames):
        report(describe_dropped_frames(len(frames) - len(finite)))
    return finite


def split(
    frames: Sequence[Frame], recordings: Sequence[Recording], seed: int
) -> tuple[list[Frame], list[Frame]]:
    """Training and validation frames.

    Neighbouring frames are near copies, so whole recordings are held out or, if there are only
    a few, the last frames of each.
    """
    if len(frames) < 2:
        raise InputError(
            f"{describe(recordings)}: too few frames to split into training and validation "
            f"({len(frames)}); give more, or shorten the frame with `slices`"
        )
    by_recording: dict[Recording, list[Frame]] = {}
    for frame in frames:
        by_recording.setdefault(frame.recording, []).append(frame)
    groups = list(by_recording.values())
    held = [round(len(group) * VALIDATION_SHARE) for group in groups]
    if len(groups) >= FEWEST_RECORDINGS_TO_SPLIT:
        order = np.random.default_rng(seed).permutation(len(groups))
        chosen = set(order[: round(len(groups) * VALIDATION_SHARE)].tolist())
        held = [len(group) * (index in chosen) for index, group in enumerate(groups)]
    elif not any(held):
        held[-1] = 1
    training: list[Frame] = []
    validation: list[Frame] = []
    for group, count in zip(groups, held, strict=True):
        training += group[: len(group) - count]
        validation += group[len(group) - count :]
    return training, validation


def evenly(frames: Sequence[Frame], most: int) -> list[Frame]:
    """At most so many frames, spread over all of them."""
    return [frames[i] for i in np.linspace(0, len(frames) - 1, min(most, len(frames)), dtype=int)]


def describe(recordings: Sequence[Recording]) -> str:
    return recordings[0].name + (f" and {len(recordings) - 1} more" if len(recordings) > 1 else "")


class Streamed:
    """Examples made afresh for each batch, where they would be too large to keep."""

    def __init__(self, jobs: Sequence[Callable[[], Example]]) -> None:
        self._jobs = jobs

    def __len__(self) -> int:
        return len(self._jobs)

    def take(self, indices: Integers) -> Example:
        examples = [self._jobs[index]() for index in indices]
        return {name: np.stack([example[name] for example in examples]) for name in examples[0]}
