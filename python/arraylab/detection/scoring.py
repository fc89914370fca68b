"""Matches found boxes with labelled ones, one to one."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

import numpy as np

from arraylab.arrays import Floats, Integers

USUAL_IOU, TIGHT_IOU = 0.5, 0.8
Boxes = Floats  # [boxes, (start, end, lower, upper)]


@dataclass(frozen=True)
class Score:
    labelled: int = 0
    found: int = 0
    hits: int = 0
    tight_hits: int = 0  # at IoU 0.8
    overlapping: int = 0  # labels that share time and spectrum with another
    overlapping_hits: int = 0
    width_errors: tuple[float, ...] = ()  # of each hit, as a share of the label's width

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.labelled + self.found, 1)

    @property
    def tight_f1(self) -> float:
        return 2 * self.tight_hits / max(self.labelled + self.found, 1)

    @property
    def precision(self) -> float | None:
        return self.hits / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.labelled if self.labelled else None

    @property
    def missed(self) -> int:
        return self.labelled - self.hits

    @property
    def false(self) -> int:
        return self.found - self.hits

    @property
    def overlap_recall(self) -> float | None:
        return self.overlapping_hits / self.overlapping if self.overlapping else None

    @property
    def median_width_error(self) -> float | None:
        return float(np.median(self.width_errors)) if self.hits else None


def score_boxes(scenes: Iterable[tuple[Boxes, Boxes]], min_iou: float = USUAL_IOU) -> Score:
    """Each scene is a pair, (labelled, found)."""
    counts, errors = np.array(astuple(Score())[:-1]), list[float]()
    for truth, guess in scenes:
        labels, rows, agreement = match(truth, guess, min_iou)
        first, second, _ = _overlapping_pairs(truth, truth)
        shared = np.bincount(first[first != second], minlength=len(truth)) > 0
        tight = np.sum(agreement >= TIGHT_IOU)
        counts += len(truth), len(guess), len(labels), tight, shared.sum(), shared[labels].sum()
        errors += np.abs(np.diff(guess[rows, 2:]) / np.diff(truth[labels, 2:]) - 1)[:, 0].tolist()
    return replace(Score(*counts.tolist()), width_errors=tuple(errors))


def score_bands(frames: Iterable[tuple[Floats, Floats]], min_iou: float = USUAL_IOU) -> Score:
    """Each frame is a pair, (labelled, found), of rows that start with lower and upper edges."""
    sides: tuple[list[Boxes], list[Boxes]] = [np.empty((0, 4))], [np.empty((0, 4))]
    for number, pair in enumerate(frames):
        for side, bands in zip(sides, pair, strict=True):
            side.append(np.hstack([np.full((len(bands), 2), [number, number + 1]), bands[:, :2]]))
    return score_boxes([(np.vstack(sides[0]), np.vstack(sides[1]))], min_iou)


def match(truth: Boxes, guess: Boxes, min_iou: float) -> tuple[Integers, Integers, Floats]:
    """The labels and rows that pair off, best first, and the IoU of each pair."""
    labels, rows, agreement = _overlapping_pairs(truth, guess)
    order = np.argsort(-agreement, kind="stable")[: np.count_nonzero(agreement >= min_iou)]
    used_labels, used_rows, kept = set(), set(), []
    for pair, label, row in zip(order, labels[order].tolist(), rows[order].tolist(), strict=True):
        if label not in used_labels and row not in used_rows:
            used_labels.add(label)
            used_rows.add(row)
            kept.append(pair)
    return labels[kept], rows[kept], agreement[kept]


def _overlapping_pairs(first: Boxes, second: Boxes) -> tuple[Integers, Integers, Floats]:
    """A sweep along time: of two boxes that overlap, one starts within the other."""
    parts = [
        _with_iou(first, second, *pair)
        for pair in (
            *_starting_within(first, second, "left"),
            *((b, a) for a, b in _starting_within(second, first, "right")),
        )
    ]
    a, b, agreement = map(np.concatenate, zip(*parts, strict=True))
    return a, b, agreement


def _starting_within(outer: Boxes, inner: Boxes, side: str) -> Iterable[tuple[Integers, Integers]]:
    order = np.argsort(inner[:, 0])
    firsts = np.searchsorted(inner[order, 0], outer[:, 0], side)  # type: ignore[call-overload]
    counts = np.maximum(np.searchsorted(inner[order, 0], outer[:, 1]) - firsts, 0)
    # A few million pairs at a time, which bounds the memory.
    for group in np.array_split(np.arange(len(outer)), counts.sum() // (1 << 21) + 1):
        own = counts[group]
        places = np.arange(own.sum()) + np.repeat(firsts[group] - (np.cumsum(own) - own), own)
        yield np.repeat(group, own), order[places]


def _with_iou(
    first: Boxes, second: Boxes, a: Integers, b: Integers
) -> tuple[Integers, Integers, Floats]:
    one, other = first[a], second[b]
    sides = np.minimum(one[:, 1::2], other[:, 1::2]) - np.maximum(one[:, ::2], other[:, ::2])
    kept = np.all(sides > 0, axis=1)
    shared = sides[kept].prod(axis=1)
    areas = sum((each[kept, 1::2] - each[kept, ::2]).prod(axis=1) for each in (one, other))
    return a[kept], b[kept], shared / (areas - shared)
