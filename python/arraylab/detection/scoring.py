"""Matches found boxes with labelled ones, one to one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from arraylab.arrays import Floats, Integers

USUAL_IOU, TIGHT_IOU = 0.5, 0.8
FRAME_SPACING_BINS = 1 << 17
MAX_PAIRS_AT_ONCE = 1 << 19  # It bounds the memory.
Boxes = Floats  # [boxes, (start, end, lower, upper)]


@dataclass(frozen=True)
class Score:
    labelled: int
    found: int
    hits: int
    tight_hits: int  # at IoU 0.8
    width_errors: Floats = field(repr=False)  # of each hit, as a share of the label's width
    scenes: list[tuple[Boxes, Integers]] = field(repr=False)  # the labels, and which were hit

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

    @cached_property
    def overlap_recall(self) -> float | None:
        """Of labels that share time and spectrum with another."""
        overlapping = hits = 0
        for truth, hit in self.scenes:
            shared = np.zeros(len(truth), bool)
            for first, second, _ in _overlapping_pairs(truth, truth):
                shared[first[first != second]] = True
            overlapping, hits = overlapping + int(shared.sum()), hits + int(shared[hit].sum())
        return hits / overlapping if overlapping else None

    @property
    def median_width_error(self) -> float | None:
        return float(np.median(self.width_errors)) if self.hits else None


def score_boxes(scenes: Iterable[tuple[Boxes, Boxes]], min_iou: float = USUAL_IOU) -> Score:
    """Each scene is a pair, (labelled, found)."""
    counts, errors, kept = np.zeros(4, int), [np.empty(0)], []
    for truth, guess in scenes:
        labels, rows, agreement = match(truth, guess, min_iou)
        counts += len(truth), len(guess), len(labels), np.sum(agreement >= TIGHT_IOU)
        errors.append(np.abs(np.diff(guess[rows, 2:]) / np.diff(truth[labels, 2:]) - 1)[:, 0])
        kept.append((truth, labels))
    labelled, found, hits, tight_hits = counts.tolist()
    return Score(labelled, found, hits, tight_hits, np.concatenate(errors), kept)


def score_bands(frames: Iterable[tuple[Floats, Floats]], min_iou: float = USUAL_IOU) -> Score:
    """Each frame is a pair, (labelled, found), of rows that start with lower and upper edges."""
    sides: tuple[list[Boxes], list[Boxes]] = [np.empty((0, 4))], [np.empty((0, 4))]
    for number, pair in enumerate(frames):
        for side, bands in zip(sides, pair, strict=True):
            # Frames lie apart in frequency too, so that a sweep along it meets one at a time.
            edges = bands[:, :2].astype(float) + number * FRAME_SPACING_BINS
            side.append(np.hstack([np.full((len(bands), 2), [number, number + 1]), edges]))
    return score_boxes([(np.vstack(sides[0]), np.vstack(sides[1]))], min_iou)


def match(truth: Boxes, guess: Boxes, min_iou: float) -> tuple[Integers, Integers, Floats]:
    """The labels and rows that pair off, best first, and the IoU of each pair."""
    close = [
        (a[iou >= min_iou], b[iou >= min_iou], iou[iou >= min_iou])
        for a, b, iou in _overlapping_pairs(truth, guess)
    ]
    labels, rows, agreement = map(np.concatenate, zip(*close, strict=True))
    order = np.argsort(-agreement, kind="stable")
    used_labels, used_rows, kept = set(), set(), []
    for pair, label, row in zip(order, labels[order].tolist(), rows[order].tolist(), strict=True):
        if label not in used_labels and row not in used_rows:
            used_labels.add(label)
            used_rows.add(row)
            kept.append(pair)
    return labels[kept], rows[kept], agreement[kept]


def _overlapping_pairs(first: Boxes, second: Boxes) -> Iterator[tuple[Integers, Integers, Floats]]:
    """A sweep along time or frequency, whichever meets fewer pairs.

    Of two spans that overlap, one starts within the other.
    """
    forward, backward = min(
        (
            (_Starts.within(one, other, "left"), _Starts.within(other, one, "right"))
            for one, other in ((first[:, :2], second[:, :2]), (first[:, 2:], second[:, 2:]))
        ),
        key=lambda sweep: sweep[0].counts.sum() + sweep[1].counts.sum(),
    )
    for a, b in forward.pairs():
        yield _with_iou(first, second, a, b)
    for b, a in backward.pairs():
        yield _with_iou(first, second, a, b)


class _Starts(NamedTuple):
    """For each outer span, the inner ones that start within it, as a run of `order`."""

    order: Integers
    firsts: Integers
    counts: Integers

    @classmethod
    def within(cls, outer: Floats, inner: Floats, side: Literal["left", "right"]) -> "_Starts":
        order = np.argsort(inner[:, 0])
        starts = inner[order, 0]
        firsts = np.searchsorted(starts, outer[:, 0], side)
        return cls(order, firsts, np.maximum(np.searchsorted(starts, outer[:, 1]) - firsts, 0))

    def pairs(self) -> Iterator[tuple[Integers, Integers]]:
        groups = self.counts.sum() // MAX_PAIRS_AT_ONCE + 1
        for group in np.array_split(np.arange(len(self.counts)), groups):
            own = self.counts[group]
            shifts = self.firsts[group] - (np.cumsum(own) - own)
            yield np.repeat(group, own), self.order[np.arange(own.sum()) + np.repeat(shifts, own)]


def _with_iou(
    first: Boxes, second: Boxes, a: Integers, b: Integers
) -> tuple[Integers, Integers, Floats]:
    one, other = first[a], second[b]
    sides = np.minimum(one[:, 1::2], other[:, 1::2]) - np.maximum(one[:, ::2], other[:, ::2])
    kept = np.all(sides > 0, axis=1)
    shared = sides[kept].prod(axis=1)
    areas = sum((each[kept, 1::2] - each[kept, ::2]).prod(axis=1) for each in (one, other))
    return a[kept], b[kept], shared / (areas - shared)
