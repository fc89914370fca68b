"""The classical baseline: smooth, threshold, group, and trim to 99% of the power."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from arraylab.arrays import Floats
from arraylab.bands import occupied_band
from arraylab.scoring import score

CHOICES: dict[str, Sequence[Any]] = {
    "threshold_db": (0.3, 0.45, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 9, 13, 20),
    "smoothing_bins": (1, 3, 5, 7, 9, 13, 17, 33),
    "floor_quantile": (0.03, 0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5),
    "narrowest_bins": (0, 2, 3, 4, 5, 6, 8, 12, 24, 64),
    "widest_gap_bins": (0, 1, 2, 4, 8, 16, 32),
}
# Searches start from sensitive, middling and deaf settings, since each has its own optimum.
STARTS = ((0.8, 13), (1.5, 5), (4, 3))


@dataclass(frozen=True)
class EnergyDetector:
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
        smooth = uniform_filter1d(power, self.smoothing_bins)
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


def tune(spectra: Sequence[Floats], labels: Sequence[Floats]) -> EnergyDetector:
    """The settings with the best F1 on these frames, found one setting at a time."""

    @cache
    def f1(detector: EnergyDetector) -> float:
        return score(zip(labels, map(detector.find, spectra), strict=True)).f1

    def climb(best: EnergyDetector) -> EnergyDetector:
        start = best
        for name, values in CHOICES.items():
            best = max([best, *(replace(best, **{name: value}) for value in values)], key=f1)
        return best if best == start else climb(best)

    return max((climb(EnergyDetector(*start)) for start in STARTS), key=f1)
