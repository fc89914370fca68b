"""What each of the detector's networks should say of a view, given the true boxes.

Times are in samples. Frequencies are positions on the spectrum, where bin k spans k to k + 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats
from arraylab.spectral.bands import iou, overlap

LINE_BINS = 2
OWN_BAND_IOU = 0.25  # A burst that agrees with a band this well is the band's to time.
# In steps. Anything shorter needs a closer look, which bands from this many bins up can have.
SHORT_BURST, SHORT_GAP, REFINABLE_BINS = 1.7, 0.45, 12.8
MIN_DEFLECTION = 3  # A burst with less is lost in the noise, and is not taught.
MAX_ZOOM_BANDS = 24


class Boxes(NamedTuple):
    times: Floats  # [boxes, 2]
    bands: Floats  # [boxes, 2]
    lines: Floats  # [boxes]: 1 for a steady line
    snr: Floats  # [boxes], summed over the antennas' powers, not in dB; infinite if unknown

    def pick(self, which: NDArray[np.bool_]) -> "Boxes":
        return Boxes(*(part[which] for part in self))


class View(NamedTuple):
    """One row of the places that the engine gives with a network's input."""

    start: float  # of the burst asked about
    end: float
    lower: float  # of the band asked about
    upper: float
    seen_start: float  # of the samples that the input was made from
    seen_end: float
    origin: float  # of the input's first column
    step: float

    @property
    def band(self) -> Floats:
        return np.array([[self.lower, self.upper]])

    @property
    def seen(self) -> Floats:
        return np.array([[self.seen_start, self.seen_end]])


def at_least(bands: Floats, width: float) -> Floats:
    half = np.maximum(np.diff(bands), width) / 2
    return bands.mean(axis=1, keepdims=True) + half * [-1, 1]


def visible(boxes: Boxes, view: View, fft_size: int) -> Boxes:
    """Those with enough energy in the view's time to be seen at all."""
    cycles = overlap(boxes.times, view.seen)[:, 0] * np.diff(boxes.bands)[:, 0] / fft_size
    return boxes.pick((cycles > 1) & (boxes.snr * np.sqrt(cycles + 1e-9) > MIN_DEFLECTION))


def frame_target(boxes: Boxes, view: View, fft_size: int) -> tuple[Floats, Floats]:
    """[bands, 2], in which bursts that take turns in a band give it once; and which are steady."""
    boxes = visible(boxes, view, fft_size)
    if not len(bands := at_least(boxes.bands, LINE_BINS)):
        return bands, np.zeros(0)
    groups = np.argmax(iou(bands, bands) > 0.75, axis=1)
    merged = np.array([bands[groups == group].mean(axis=0) for group in np.unique(groups)])
    return merged, steadiness(merged, boxes, view.seen, fft_size)


def steadiness(bands: Floats, boxes: Boxes, frame: Floats, fft_size: int) -> Floats:
    """1 for each band that is on throughout the frame, as are all the boxes that overlap it."""
    missing = np.diff(frame) - overlap(boxes.times, frame)
    changing = at_least(boxes.bands, LINE_BINS)[missing[:, 0] > fft_size / 4]
    return ~np.any(iou(bands, changing) > 0.02, axis=1) * 1.0


def timing_target(boxes: Boxes, view: View, columns: int, fft_size: int, count: int) -> Floats:
    """[(on, starts, ends, too coarse), columns]. The run is `count` samples long."""
    resolution = LINE_BINS * min(fft_size / 2 / view.step, 1)
    agreement = iou(at_least(boxes.bands, resolution), at_least(view.band, resolution))[:, 0]
    near = (
        overlap(boxes.times, at_least(view.seen, view.seen_end - view.seen_start + 2 * view.step))[
            :, 0
        ]
        > 0
    )
    own = near & (agreement > OWN_BAND_IOU)
    times, agreement = boxes.times[own], agreement[own]
    # Of two at once, the band is timing the one that fits it better.
    at_once = overlap(times, times) > 0.3 * np.minimum(np.diff(times), np.diff(times).T)
    times = times[~np.any(at_once & (agreement[:, None] < agreement), axis=1)]
    times = times[np.argsort(times[:, 0])]

    steps, column = (times - view.origin) / view.step, np.arange(columns)
    cells = np.stack([column - 0.5, column + 0.5], axis=1)
    nearness = np.maximum(1 - np.abs(steps[:, :, None] - column), 0)
    nearness *= ((times > 0) & (times < count - 1))[:, :, None]
    target = np.zeros((4, columns))
    target[0], target[1:3] = overlap(steps, cells).sum(axis=0), nearness.sum(axis=0)
    if view.step == fft_size / 2 and view.upper - view.lower > REFINABLE_BINS:
        gaps = np.sort(np.stack([steps[:-1, 1], steps[1:, 0]], axis=1), axis=1)
        cut_short = (times[:, 0] <= 0) | (times[:, 1] >= count - 1)
        short = (np.diff(steps)[:, 0] < SHORT_BURST) & ~cut_short
        brief = np.vstack([steps[short], gaps[np.diff(gaps)[:, 0] < SHORT_GAP]])
        target[3] = overlap(at_least(brief, 1), cells).sum(axis=0) * 2
    return np.minimum(target, 1)


def zoom_target(boxes: Boxes, view: View, known: Floats, fft_size: int) -> tuple[Floats, Floats]:
    """(lower, upper, time IoU, line, real), and every band in view; both in zoomed bins.

    `known` is [1, 2]: the time that the engine could have seen of the burst.
    """
    boxes = visible(boxes, view, fft_size)
    bands = (boxes.bands - view.origin) / view.step
    times, asked = np.clip(boxes.times, *known[0]), np.clip([[view.start, view.end]], *known[0])
    in_time = iou(at_least(times, 1e-3), asked)[:, 0]
    in_band = iou(boxes.bands, view.band)[:, 0]
    merit = in_time * in_band * (in_band > 0.12)
    # One must lie mostly within the other, and not be a mere speck of it.
    shared = overlap(times, asked)[:, 0] / np.minimum(np.diff(times), np.diff(asked))[:, 0].clip(1)
    shared *= overlap(boxes.bands, view.band)[:, 0] / np.minimum(
        np.diff(boxes.bands), np.diff(view.band)
    )[:, 0].clip(1e-6)
    real = np.any((shared > 0.5) & (in_band > 0.1) & (np.diff(times) > 0.2 * np.diff(asked))[:, 0])
    verdict = np.array([0, 1, 0, 0.0, real])
    if merit.any():
        best = merit.argmax()
        verdict = np.array([*bands[best], in_time[best], boxes.lines[best], real])
    shortest = np.minimum(np.diff(boxes.times), np.diff(view.seen))
    there = (overlap(boxes.times, view.seen) > 0.15 * shortest)[:, 0]
    bands = bands[there & (np.abs(bands.mean(axis=1) - 64) < 64)]
    return verdict, at_least(bands, 1.5)[:MAX_ZOOM_BANDS]
