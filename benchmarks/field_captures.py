"""Precision and recall on real captures of bursts, which nobody has labelled.

.venv/bin/python benchmarks/field_captures.py FOLDER...

Recall is the share of a capture's obvious bursts that have 80% of their energy in sound rows.
Precision is the share of its rows, lines aside, that are sound: 3 dB or more over the quiet
level, neither mostly within a stronger row, nor 20 dB under what else is on at the time.
Both are means over the captures. The energy detector is tuned on these very captures.
"""

import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from statistics import harmonic_mean
from typing import NamedTuple

import numpy as np
from scipy import ndimage

import arraylab
from arraylab.arrays import Floats
from arraylab.detection import energy
from arraylab.detection.labels import signal_boxes
from arraylab.detection.scoring import Boxes
from arraylab.spectral.bands import occupied_band, overlap

BINS, HOP = 256, 128
OBVIOUS, PEAK, MIN_CELLS = 10**1.5, 100, 40  # over the quiet level, and in the spectrogram
MAX_WIDTH_RATIO = 4  # of a row to a burst that it may claim


class Burst(NamedTuple):
    cells: Floats  # [cells, (slice, bin)]
    energy: Floats  # [cells]
    width: float  # in bins


class Capture:
    def __init__(self, path: Path) -> None:
        self.recording = arraylab.open_recording(path)
        self.samples = self.recording.read(0, self.recording.num_samples)
        self.power = energy.spectrogram(self.samples, BINS).astype(float)
        smooth = ndimage.uniform_filter(self.power, 3)
        quiet = np.quantile(smooth, 0.2, axis=0)
        self.noise = max(np.median(quiet), 1e-7 * smooth.max()) / 0.7  # from quantile to mean
        self.bursts = list(self._bursts(smooth / np.maximum(quiet, 0.7 * self.noise)))
        self._sums = np.pad((self.power - self.noise).cumsum(0).cumsum(1), ((1, 0), (1, 0)))

    def _bursts(self, contrast: Floats) -> Iterable[Burst]:
        """Those that are not the splatter of one 15 dB stronger."""
        strong = contrast > OBVIOUS
        groups = ndimage.label(ndimage.maximum_filter(strong, 5))[0] * strong
        energies = np.bincount(groups.ravel(), (self.power * strong).ravel())
        for number, place in enumerate(ndimage.find_objects(groups), 1):
            own = groups[place] == number
            alone = energies[groups[place[0]]].max() < OBVIOUS * energies[number]
            if alone and own.sum() >= MIN_CELLS and contrast[place][own].max() > PEAK:
                spectrum = np.maximum(self.power[place[0]].mean(axis=0) - self.noise, 1e-30)
                width = np.ptp(occupied_band(spectrum)) + 4
                cells = np.argwhere(own) + np.array([place[0].start, place[1].start])
                yield Burst(cells, self.power[place][own], width)

    def score(self, boxes: Boxes) -> tuple[float, float, int]:
        """Precision, recall and the number of rows. A share of nothing is NaN."""
        times = np.c_[np.floor(boxes[:, 0] / HOP) - 1, np.ceil(boxes[:, 1] / HOP)]
        times = times.clip(0, len(self.power)).astype(int)
        bands = np.add((boxes[:, 2:] + 0.5) * BINS, [-0.5, 2.5]).clip(0, BINS).astype(int)
        own, concurrent = self._excess(times, bands), self._excess(times, np.array([[0, BINS]]))
        area = (np.diff(times) * np.diff(bands))[:, 0]
        within = overlap(times, times) * overlap(bands, bands) > 0.7 * area[:, None]
        stronger = np.argsort(np.argsort(own))
        sound = (own > area * self.noise) & (own > concurrent / 100)
        sound &= ~np.any(within & (stronger > stronger[:, None]), axis=1)
        boxed = []
        for cells, energies, width in self.bursts:
            near = (times[:, 0] - 1 <= cells[-1, 0]) & (times[:, 1] >= cells[0, 0])
            fits = sound & near & (np.diff(bands)[:, 0] <= MAX_WIDTH_RATIO * width)
            lower, upper = np.stack([times[fits], bands[fits]], axis=2).swapaxes(0, 1)
            held = ((cells[:, None] >= lower - 1) & (cells[:, None] <= upper)).all(2).any(1)
            boxed.append(energies[held].sum() >= 0.8 * energies.sum())
        precision, recall = (np.mean(each) if len(each) else np.nan for each in (sound, boxed))
        return float(precision), float(recall), len(boxes)

    def _excess(self, times: Floats, bands: Floats) -> Floats:
        corners = self._sums[times[:, :, None], bands[:, None]]
        return np.diff(np.diff(corners), axis=1)[:, 0, 0]


def summary(captures: list[Capture], found: Iterable[Boxes]) -> tuple[float, float, float]:
    scores = np.array([each.score(boxes) for each, boxes in zip(captures, found, strict=True)])
    precision, recall = np.nanmean(scores[:, :2], axis=0)
    return precision, recall, float(np.median(scores[:, 2]))


def tuned_energy_detector(captures: list[Capture]) -> tuple[float, float, float]:
    @lru_cache(maxsize=1)
    def spectrograms(fft_size: int) -> list[Floats]:
        return [energy.spectrogram(each.samples, fft_size) for each in captures]

    def result(detector: energy.BoxDetector) -> tuple[float, float, float]:
        return summary(captures, map(detector.find, spectrograms(detector.fft_size)))

    starts = [energy.BoxDetector(size, 12, 5, 3) for size in (128, 256, 1024)]
    choices = energy.BOX_CHOICES | {"threshold_db": (7, 9, 12, 16, 20), "fft_size": (128, 256, 512)}
    return result(
        energy.coordinate_ascent(lambda each: harmonic_mean(result(each)[:2]), starts, choices, 1)
    )


def main() -> None:
    paths = (path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.sigmf-meta")))
    captures = list(map(Capture, paths))
    ours = (
        signal_boxes(
            each.recording, [row for row in arraylab.detect(each.recording) if not row.line]
        )
        for each in captures
    )
    bursts = sum(len(each.bursts) for each in captures)
    print(f"| {len(captures)} captures, {bursts} bursts | Precision | Recall | Median rows |")
    print("|---|--:|--:|--:|")
    row = "| {} | {:.1%} | {:.1%} | {:.0f} |"
    print(row.format("`detect`", *summary(captures, ours)), flush=True)
    print(row.format("Energy detector", *tuned_energy_detector(captures)))


if __name__ == "__main__":
    main()
