"""Scores found bands against labelled ones, frame by frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from arraylab.arrays import Floats
from arraylab.bands import iou, overlap


@dataclass(frozen=True)
class Score:
    frames: int
    labelled: int
    found: int
    hits: int  # at IoU 0.5
    tight_hits: int  # at IoU 0.8
    overlapping: int  # labels that share spectrum with another
    overlapping_hits: int
    median_width_error: float | None

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.labelled + self.found, 1)

    @property
    def tight_f1(self) -> float:
        return 2 * self.tight_hits / max(self.labelled + self.found, 1)

    @property
    def missed(self) -> int:
        return self.labelled - self.hits

    @property
    def false(self) -> int:
        return self.found - self.hits

    @property
    def overlap_recall(self) -> float | None:
        return self.overlapping_hits / self.overlapping if self.overlapping else None


def score(frames: Iterable[tuple[Floats, Floats]]) -> Score:
    """Each frame is a pair, (labelled, found), of rows that start with lower and upper edges."""
    count = labelled = found = tight = overlapping = overlapping_hits = 0
    width_errors: list[float] = []
    for truth, guess in frames:
        shared = np.count_nonzero(overlap(truth, truth), axis=1) > 1
        count, labelled, found = count + 1, labelled + len(truth), found + len(guess)
        overlapping += int(shared.sum())
        for label, match, agreement in _pairs(iou(truth, guess[:, :2])):
            tight += agreement >= 0.8
            overlapping_hits += int(shared[label])
            ratio = (guess[match, 1] - guess[match, 0]) / (truth[label, 1] - truth[label, 0])
            width_errors.append(abs(ratio - 1))
    median = float(np.median(width_errors)) if width_errors else None
    hits = len(width_errors)
    return Score(count, labelled, found, hits, tight, overlapping, overlapping_hits, median)


def _pairs(agreement: Floats) -> Iterable[tuple[int, int, float]]:
    """One-to-one matches at IoU 0.5 or more, best first."""
    rows, columns = np.nonzero(agreement >= 0.5)
    candidates = zip(
        agreement[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True
    )
    used_rows, used_columns = set(), set()
    for value, row, column in sorted(candidates, reverse=True):
        if row not in used_rows and column not in used_columns:
            used_rows.add(row)
            used_columns.add(column)
            yield row, column, value
