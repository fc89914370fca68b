"""Matching rows to labels, against a search of every pair."""

import numpy as np
import pytest

from arraylab.detection import scoring


def boxes(rng, count, length, width, extent=1000):
    start, lower = rng.uniform(0, extent, count), rng.uniform(0, 1000, count)
    scale = rng.uniform(0.5, 1.5, (2, count))
    return np.stack([start, start + length * scale[0], lower, lower + width * scale[1]], axis=1)


def iou(a, b):
    shared = max(min(a[1], b[1]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[2], b[2]), 0)
    return shared / ((a[1] - a[0]) * (a[3] - a[2]) + (b[1] - b[0]) * (b[3] - b[2]) - shared)


@pytest.mark.parametrize(("length", "width"), [(10, 300), (300, 10)])
def test_the_best_pairs_match_first_and_each_box_once(length, width):
    rng = np.random.default_rng(0)
    truth = boxes(rng, 80, length, width)
    moved = truth[:60] + rng.normal(0, 0.1, (60, 4)) * [length, length, width, width]
    guess = np.vstack([moved, truth[:10], boxes(rng, 20, length, width)])
    pairs = [(iou(a, b), i, j) for i, a in enumerate(truth) for j, b in enumerate(guess)]
    expected = {}
    for overlap, label, row in sorted(pairs, reverse=True):
        if overlap >= 0.5 and label not in expected and row not in expected.values():
            expected[label] = row
    labels, rows, _ = scoring.match(truth, guess, 0.5)
    assert dict(zip(labels, rows, strict=True)) == expected
    assert len(expected) > 40

    shared = [i for i, a in enumerate(truth) if sum(iou(a, b) > 0 for b in truth) > 1]
    score = scoring.score_boxes([(truth, guess)])
    assert (score.missed, score.false) == (80 - len(expected), 90 - len(expected))
    assert score.overlap_recall == pytest.approx(np.mean([i in expected for i in shared]))


def test_bands_match_only_within_their_frame():
    band, none = np.array([[10.0, 20]]), np.empty((0, 2))
    score = scoring.score_bands([(band, none), (none, band), (band, np.add(band, [0, 1]))])
    assert (score.hits, score.missed, score.false) == (1, 1, 1)
    assert score.median_width_error == pytest.approx(0.1)


def test_the_pairs_examined_grow_only_as_the_labels_do(monkeypatch):
    examined, with_iou = [], scoring._with_iou

    def counting(first, second, a, b):
        examined.append(len(a))
        return with_iou(first, second, a, b)

    monkeypatch.setattr(scoring, "_with_iou", counting)
    rng, count = np.random.default_rng(0), 20_000
    for length, width in ((0.05, 300), (300, 0.05)):
        truth = boxes(rng, count, length, width)
        assert scoring.score_boxes([(truth, truth)]).f1 == 1
    frames = [(bands, bands) for bands in np.split(truth[:, 2:], 10)]
    assert scoring.score_bands(frames).f1 == 1
    assert sum(examined) < 3 * 5 * count
