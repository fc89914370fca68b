"""Runs the detector's engine on labelled samples, and keeps what its networks were shown.

So they learn from the very views that they will meet, their own mistakes included.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from arraylab._core.detect import (
    BAND_ROWS,
    TIMING_COARSE_ROW,
    TIMING_STEPS,
    ZOOM_BINS,
    ZOOM_ROWS,
    ZOOM_TIMING_ROWS,
    Engine,
)
from arraylab.arrays import Complexes, Floats
from arraylab.model_card import TIMING, ZOOM
from arraylab.recording.timeline import Frame
from arraylab.spectral.bands import iou
from arraylab.spectral.features import CELL_BINS, FLOOR_BINS
from arraylab.spectral.frame import FrameShape
from arraylab.training import targets
from arraylab.training.store import padded_bands
from arraylab.training.targets import Boxes, View
from arraylab.training.task import Example

Network = Callable[[Floats], Sequence[Floats]]
BANDS = "bands"


class Networks(NamedTuple):
    """Where one is missing, the true boxes answer in its place."""

    bands: Network | None = None
    timing: Network | None = None
    zoom: Network | None = None
    recall: float = 0.3  # the share of true bands that are looked at, proposed or not


def as_network(module: nn.Module) -> Network:
    return partial(_run, module)


def _run(module: nn.Module, rows: Floats) -> list[Floats]:
    with torch.no_grad():
        outputs = module(torch.tensor(rows))
    return [each.numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs])]


class _Collector:
    def __init__(
        self, rng: Generator, boxes: Boxes, count: int, shape: FrameShape, networks: Networks
    ) -> None:
        self._rng, self._boxes, self._count, self._networks = rng, boxes, count, networks
        self._shape, self._bins = shape, shape.fft_size
        self._frame = np.zeros(2)
        self.examples: dict[str, list[Example]] = defaultdict(list)

    def bands(self, features: Floats, places: Floats) -> Sequence[Floats]:
        view = View(*places[0])
        self._frame = view.seen[0]
        bands, steady = targets.frame_target(self._boxes, view, self._bins)
        example = {"features": features[0].astype(np.float16), "bands": padded_bands(bands)}
        example["steady"] = padded_bands(steady)
        self.examples[BANDS].append(example | {"time": self._frame})
        if not self._networks.bands:
            return np.zeros((0, 3)), np.zeros(self._bins // FLOOR_BINS)
        proposals, floor, *steadiness = self._networks.bands(features)
        # What it missed is proposed too, now and then, as a neighbour's view or the past would.
        offered = self._guessed(
            bands[self._rng.random(len(bands)) < self._networks.recall], confidence=0.16
        )
        return (
            np.vstack([proposals[0], offered]),
            floor,
            *(np.pad(each[0], (0, len(offered))) for each in steadiness),
        )

    def timing(self, rows: Floats, places: Floats) -> Sequence[Floats]:
        columns = rows.shape[2]
        wanted = np.array(
            [
                targets.timing_target(self._boxes, View(*place), columns, self._bins, self._count)
                for place in places
            ]
        )
        if not self._networks.timing:  # The coarse look's answer was the truth itself.
            rows = rows * (np.arange(rows.shape[1]) != TIMING_COARSE_ROW)[:, None]
        self.examples[TIMING] += [
            {
                "rows": each[:, -TIMING_STEPS:].astype(np.float16),
                "target": target[:, -TIMING_STEPS:].astype(np.float16),
            }
            for each, target in zip(rows, wanted, strict=True)
        ]
        if self._networks.timing:
            return self._networks.timing(rows)
        wanted[~wanted[:, 0].any(axis=1), 0] = 1  # The zoom network must meet false bursts too.
        return [wanted]

    def zoom(self, rows: Floats, places: Floats) -> Sequence[Floats]:
        if not self._networks.timing:
            rows = rows * (np.arange(ZOOM_ROWS) < ZOOM_ROWS - ZOOM_TIMING_ROWS)[:, None]
        verdicts, proposals = [], np.zeros((len(rows), targets.MAX_ZOOM_BANDS, 3))
        for each, place, proposed in zip(rows, places, proposals, strict=True):
            view = View(*place)
            verdict, bands = targets.zoom_target(self._boxes, view, self._known(view), self._bins)
            self.examples[ZOOM].append(
                {
                    "rows": each.astype(np.float16),
                    "verdict": verdict.astype(np.float32),
                    "bands": padded_bands(bands, targets.MAX_ZOOM_BANDS),
                }
            )
            asked = (view.band - view.origin) / view.step
            sure = verdict[2] * iou(verdict[None, :2], asked)[0, 0] ** 0.5
            verdicts.append([*self._guessed(verdict[None, :2], sure)[0], *verdict[3:]])
            proposed[: len(bands)] = self._guessed(bands.clip(0, ZOOM_BINS), 0.5)
        return self._networks.zoom(rows) if self._networks.zoom else [np.array(verdicts), proposals]

    def _known(self, view: View) -> Floats:
        """A narrow band's bursts are known only up to a few of its long steps ago."""
        start, end = self._frame
        step = self._bins / 2 * np.clip(10 / (view.upper - view.lower), 1, 8)
        ongoing = view.end > end - 2.5 * step
        earliest = start - max(self._shape.samples, TIMING_STEPS * self._bins / 4)
        return np.array([[min(earliest, view.end - 1), view.end if ongoing else end]])

    def _guessed(self, bands: Floats, confidence: float) -> Floats:
        errors = self._rng.normal(0, 0.07, bands.shape) * np.diff(bands)
        return np.hstack([bands + errors, np.full((len(bands), 1), confidence)])


def collect_views(
    rng: Generator, samples: Complexes, boxes: Boxes, shape: FrameShape, networks: Networks
) -> dict[str, list[Example]]:
    """Each network's examples, from one run of samples."""
    antennas, count = samples.shape
    collector = _Collector(rng, boxes, count, shape, networks)
    callbacks = collector.bands, collector.timing, collector.zoom
    engine = Engine(
        antennas, shape.fft_size, shape.slices, 1, *callbacks, threads=1, backstop=False
    )
    starts = range(0, count, shape.samples)
    frames = [Frame(start, min(shape.samples, count - start)) for start in starts]
    engine.process(frames, lambda frame, _: samples[:, frame.start : frame.start + frame.length])
    engine.flush()
    return collector.examples


def frame_features(samples: Complexes, fft_size: int) -> Floats:
    """[64, cells]: what the band network is shown of a frame that has none before it."""
    shape = FrameShape(fft_size, -(-samples.shape[1] // fft_size))
    nothing = Boxes(*np.zeros((2, 0, 2)), *np.zeros((2, 0)))
    samples = np.ascontiguousarray(samples, np.complex64)
    seen = collect_views(np.random.default_rng(0), samples, nothing, shape, Networks())[BANDS]
    return seen[0]["features"] if seen else np.zeros((BAND_ROWS, fft_size // CELL_BINS), np.float16)
