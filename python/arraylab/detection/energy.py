"""The classical baselines: smooth, threshold, group, and trim to 99% of the power."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
import scipy.fft
from scipy import ndimage, signal

from arraylab.arrays import Complexes, Floats
from arraylab.detection.scoring import Boxes, score_bands, score_boxes
from arraylab.spectral.bands import occupied_band, to_frequency
from arraylab.workers import in_order

T = TypeVar("T")

BAND_CHOICES: dict[str, Sequence[Any]] = {
    "threshold_db": (0.3, 0.45, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 9, 13, 20),
    "smoothing_bins": (1, 3, 5, 7, 9, 13, 17, 33),
    "floor_quantile": (0.03, 0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5),
    "narrowest_bins": (0, 2, 3, 4, 5, 6, 8, 12, 24, 64),
    "widest_gap_bins": (0, 1, 2, 4, 8, 16, 32),
}
BOX_CHOICES: dict[str, Sequence[Any]] = {
    "threshold_db": (1, 1.5, 2.5, 3.5, 4.5, 5.5, 7, 9, 12, 16),
    "min_cells": (4, 16, 50, 150, 500, 2000),
    "smoothing_slices": (1, 3, 5, 9, 17, 33),
    "smoothing_bins": (1, 3, 5, 9, 17),
    "floor_quantile": (0.1, 0.2, 0.35, 0.5),
    "floor_for_each_bin": (False, True),
    "fft_size": (32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384),
}
MAX_BOXES_A_SAMPLE = 1 / 200  # Settings that give more are boxing the noise.


@dataclass(frozen=True)
class BandDetector:
    """On one frame's mean spectrum."""

    threshold_db: float
    smoothing_bins: int
    floor_quantile: float = 0.35
    narrowest_bins: int = 4
    widest_gap_bins: int = 2

    def find(self, power: Floats) -> Floats:
        """[bins] -> [signals, 2]"""
        dc = len(power) // 2
        power = power.copy()
        power[dc - 1 : dc + 2] = (power[dc - 2] + power[dc + 2]) / 2
        smooth = ndimage.uniform_filter1d(power, self.smoothing_bins)
        rank = int(self.floor_quantile * len(power))
        floor = np.partition(smooth, rank)[rank]
        above = np.flatnonzero(smooth > floor * 10 ** (self.threshold_db / 10))
        excess = np.maximum(power - floor, 1e-6 * floor)
        bands = []
        for group in np.split(above, np.flatnonzero(np.diff(above) > self.widest_gap_bins + 1) + 1):
            if len(group) > self.narrowest_bins:
                lower, upper = occupied_band(excess[group[0] : group[-1] + 1])
                if upper - lower >= self.narrowest_bins:
                    bands.append((group[0] + lower, group[0] + upper))
        return np.reshape(bands, (-1, 2))


@dataclass(frozen=True)
class BoxDetector:
    """Connected components of a thresholded spectrogram, whose slices overlap by half."""

    fft_size: int
    threshold_db: float = 5.5
    smoothing_slices: int = 3
    smoothing_bins: int = 3
    min_cells: int = 50
    floor_quantile: float = 0.35
    floor_for_each_bin: bool = False  # over time; otherwise one floor serves the whole band

    def find(self, power: Floats) -> Boxes:
        """From `spectrogram`. Times are in samples, and edges in cycles a sample."""
        smooth = ndimage.uniform_filter(power, (self.smoothing_slices, self.smoothing_bins))
        some = smooth[:: max(len(smooth) // 256, 1)]
        floor = np.quantile(some, self.floor_quantile, axis=0 if self.floor_for_each_bin else None)
        floor = np.broadcast_to(floor, self.fft_size).astype(np.float32)
        above = smooth > floor * np.float32(10 ** (self.threshold_db / 10))
        groups, _ = ndimage.label(above)
        large = np.bincount(groups[above], minlength=1) >= self.min_cells
        numbers = np.cumsum(large) * large
        numbers[numbers > MAX_BOXES_A_SAMPLE * power.size / 2 + 1] = 0
        groups[above] = numbers[groups[above]]
        boxes = []
        for number, (times, bins) in enumerate(ndimage.find_objects(groups), 1):
            excess = np.maximum(power[times, bins] - floor[bins], 0).astype(float)
            excess = excess * (groups[times, bins] == number) + 1e-300
            start, end = np.add(occupied_band(excess.sum(axis=1)), times.start + 0.5)
            edges = np.add(occupied_band(excess.sum(axis=0)), bins.start)
            hop = self.fft_size // 2
            boxes.append((start * hop, end * hop, *(to_frequency(e, self.fft_size) for e in edges)))
        return np.reshape(boxes, (-1, 4))


def spectrogram(samples: Complexes, fft_size: int) -> Floats:
    """[antennas, samples] -> [slices, bins]: the antennas' equalised power, without DC."""
    window = signal.get_window("hann", fft_size).astype(np.float32)
    total = np.zeros((max(samples.shape[1] // (fft_size // 2) - 1, 1), fft_size), np.float32)
    for row in np.nan_to_num(samples, posinf=0, neginf=0):
        row = np.pad(row - row.mean(), (0, max(fft_size - len(row), 0)))
        slices = np.lib.stride_tricks.sliding_window_view(row, fft_size)[:: fft_size // 2]
        power = np.abs(scipy.fft.fft(slices * window)) ** 2
        if (quiet := np.quantile(power[:: max(len(power) // 64, 1)], 0.3)) > 0:
            total += power / np.float32(quiet)
    return np.fft.fftshift(total, axes=1)


def tune_for_bands(spectra: Sequence[Floats], labels: Sequence[Floats]) -> BandDetector:
    """The settings with the best F1 on these frames."""

    def f1(detector: BandDetector) -> float:
        return score_bands(zip(labels, map(detector.find, spectra), strict=True)).f1

    # Sensitive, middling and deaf settings each have an optimum of their own.
    starts = BandDetector(0.8, 13), BandDetector(1.5, 5), BandDetector(4, 3)
    return coordinate_ascent(f1, starts, BAND_CHOICES, climbs=3)


def tune_for_boxes(scenes: Sequence[tuple[Complexes, Boxes]], min_iou: float) -> BoxDetector:
    """The settings with the best F1 on these samples and labels."""

    @lru_cache(maxsize=1)
    def spectrograms(fft_size: int) -> list[Floats]:
        return list(in_order(lambda scene: spectrogram(scene[0], fft_size), scenes))

    def f1(detector: BoxDetector) -> float:
        found = in_order(detector.find, spectrograms(detector.fft_size))
        return score_boxes(zip((labels for _, labels in scenes), found, strict=True), min_iou).f1

    starts = [
        each
        for fft_size in BOX_CHOICES["fft_size"]
        for each in (BoxDetector(fft_size), BoxDetector(fft_size, 2.5, 9, 5, 150))
    ]
    return coordinate_ascent(f1, starts, BOX_CHOICES, climbs=2)


def coordinate_ascent(
    merit: Callable[[T], float],
    starts: Iterable[T],
    choices: Mapping[str, Sequence[Any]],
    climbs: int,
) -> T:
    """Changes one setting at a time, from each of the best few starts."""
    known = cache(merit)

    def climb(best: Any) -> T:
        start = best
        for name, values in choices.items():
            best = max([best, *(replace(best, **{name: value}) for value in values)], key=known)
        return best if best == start else climb(best)

    return max(map(climb, sorted(starts, key=known, reverse=True)[:climbs]), key=known)
