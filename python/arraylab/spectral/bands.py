"""Arithmetic on frequency bands, each a row of (lower, upper)."""

import numpy as np

from arraylab.arrays import Floats

OCCUPIED_SHARE = 0.99


def occupied_band(power: Floats) -> tuple[float, float]:
    """The edges that hold 99% of the power. Point k spans k to k + 1."""
    cumulative = np.concatenate([[0], np.cumsum(power, dtype=np.float64)])
    tail = (1 - OCCUPIED_SHARE) / 2
    shares = np.array([tail, 1 - tail]) * cumulative[-1]
    lower, upper = np.interp(shares, cumulative, np.arange(len(cumulative)))
    return float(lower), float(upper)


def overlap(first: Floats, second: Floats) -> Floats:
    """[n, 2], [m, 2] -> [n, m]: the width that each pair shares."""
    lower = np.maximum(first[:, None, 0], second[None, :, 0])
    upper = np.minimum(first[:, None, 1], second[None, :, 1])
    shared: Floats = np.maximum(upper - lower, 0)
    return shared


def iou(first: Floats, second: Floats) -> Floats:
    """[n, 2], [m, 2] -> [n, m]: intersection over union."""
    shared = overlap(first, second)
    ratio: Floats = shared / (np.diff(first) + np.diff(second).T - shared)
    return ratio


def merge_repeats(bands: Floats) -> Floats:
    """Drops bands that repeat an earlier one: within a frame, they are one signal."""
    kept: Floats = bands[~np.any(np.tril(iou(bands, bands) > 0.9, -1), axis=1)]
    return kept


def to_position(frequency: Floats, fft_size: int) -> Floats:
    """Cycles a sample -> position on the shifted spectrum, where bin k spans k to k + 1."""
    return (frequency + 0.5) * fft_size + 0.5


def to_frequency(position: float, fft_size: int) -> float:
    return (position - 0.5) / fft_size - 0.5
