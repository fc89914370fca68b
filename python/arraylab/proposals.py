"""Turns a detector's dense proposals into one band for each signal."""

import numpy as np

from arraylab.arrays import Floats
from arraylab.bands import iou

VOTING_CONFIDENCE = 0.15
SAME_SIGNAL_IOU = 0.45
VOTING_IOU = 0.65
DC_LINE_BINS = 4.5


def merge_proposals(proposals: Floats, fft_size: int, threshold: float) -> list[Floats]:
    """[frames, proposals, 3] -> for each frame, rows of (lower, upper, confidence).

    Edges are positions on the shifted spectrum, where bin k spans k to k + 1. The surest
    proposal of each cluster survives, with edges averaged over those that agree with it.
    """
    return [_merge(frame, fft_size, threshold) for frame in proposals]


def _merge(proposals: Floats, fft_size: int, threshold: float) -> Floats:
    voters = proposals[proposals[:, 2] >= min(VOTING_CONFIDENCE, threshold)]
    voters = voters[np.argsort(-voters[:, 2], kind="stable")]
    edges, confidence = voters[:, :2], voters[:, 2]
    sure = int(np.count_nonzero(confidence >= threshold))
    agreement = iou(edges[:sure], edges)
    leaders = ~np.tril(agreement[:, :sure] > SAME_SIGNAL_IOU, -1).any(axis=1)
    votes = (agreement[leaders] > VOTING_IOU) * confidence**2
    bands = np.clip(votes @ edges / votes.sum(axis=1, keepdims=True), 0, fft_size)
    lower, upper = bands.T
    dc = fft_size / 2 + 0.5
    signal = (upper > lower) & ~((lower < dc) & (dc < upper) & (upper - lower < DC_LINE_BINS))
    return np.column_stack([bands, confidence[:sure][leaders]])[signal]
