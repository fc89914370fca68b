"""A detection model's three networks, set up for one frame shape."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arraylab._core.detect import BAND_ROWS, TIMING_ROWS, TIMING_STEPS, ZOOM_BINS, ZOOM_ROWS
from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.model import CPU, Model, Runner
from arraylab.model_card import COVARIANCE, DETECT, TIMING, ZOOM
from arraylab.spectral.features import CELL_BINS, FEATURE_ROWS, FLOOR_BINS, coarsened

SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "detector.onnx"
# The band network sees only so far along the band.
WIDEST_VIEW_BINS, WIDE_SIGNAL_BINS, COARSE_BINS = 4096, 1200, 2048


class Detector:
    """Empty and zero arguments mean the shipped model, and the model's own settings.

    A model of format 1 has only a band network. Its bands are timed by the shipped model, and
    keep their own edges and confidence.
    """

    def __init__(
        self,
        model: Model | str | Path = "",
        fft_size: int = 0,
        slices: int = 0,
        threshold: float = 0,
        provider: str = CPU,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model(model or SHIPPED_MODEL, provider)
        self.model.require(DETECT, COVARIANCE)
        self.shape = self.model.frame_shape(fft_size, slices)
        self.threshold = threshold or self.model.card.threshold
        if not 0 < self.threshold <= 1:
            raise InputError(f"`threshold` must be above 0 and at most 1, not {self.threshold}")
        self._zoom = self.model.part(ZOOM)
        timing = self.model.part(TIMING) or Model(SHIPPED_MODEL, self.model.provider).part(TIMING)
        assert timing
        self._timing = timing
        self._rows = BAND_ROWS if self.model.declared_shapes()[0][0] == BAND_ROWS else FEATURE_ROWS
        if model:  # One that cannot take these frames is refused now, not in a running flowgraph.
            self._check()

    def propose(self, features: Floats) -> Sequence[Floats]:
        """[frames, 64, cells] -> proposals [frames, n, 3], floor [frames, bins / 16], and
        steadiness [frames, n]."""
        proposals, floor, steadiness = self._propose(features)
        if (bins := self.shape.fft_size) <= WIDEST_VIEW_BINS:
            return proposals, floor, steadiness
        # Wide signals, and the floor, come from a second look at a coarser spectrum.
        coarse, floor, coarse_steadiness = self._propose(coarsened(features, COARSE_BINS))
        coarse[..., :2] *= bins / COARSE_BINS
        coarse[..., 2] *= coarse[..., 1] - coarse[..., 0] > 0.8 * WIDE_SIGNAL_BINS
        proposals[..., 2] *= proposals[..., 1] - proposals[..., 0] < WIDE_SIGNAL_BINS
        points = np.arange(bins // FLOOR_BINS) * COARSE_BINS // bins
        return (
            np.hstack([proposals, coarse]),
            floor[:, points],
            np.hstack([steadiness, coarse_steadiness]),
        )

    def time(self, activity: Floats) -> Sequence[Floats]:
        return self._timing.run(activity)

    def judge(self, views: Floats) -> Sequence[Floats]:
        return self._zoom.run(views) if self._zoom else ()

    def _propose(self, features: Floats) -> list[Floats]:
        if self._rows == BAND_ROWS:
            return self.model.run(features)
        outputs = self.model.run(features[:, : self._rows])
        return [*outputs, np.zeros_like(outputs[0][..., 0])]

    def _check(self) -> None:
        size = self.shape.fft_size
        for bins in (size, COARSE_BINS) if size > WIDEST_VIEW_BINS else (size,):
            endings: list[tuple[int, ...]] = [(3,), (bins // FLOOR_BINS,)]
            if self._rows == BAND_ROWS:
                endings.append(())
            _check_outputs(self.model, (1, self._rows, bins // CELL_BINS), endings)
        for steps in (TIMING_STEPS, 2 * TIMING_STEPS):
            _check_outputs(self._timing, (2, TIMING_ROWS, steps), [(4, steps)])
        if self._zoom:
            _check_outputs(self._zoom, (2, ZOOM_ROWS, ZOOM_BINS), [(5,), (3,)])


def _check_outputs(network: Runner, shape: tuple[int, ...], endings: list[tuple[int, ...]]) -> None:
    """`endings` are the last dimensions that each output must have."""
    outputs = network.run(batch := np.zeros(shape, np.float32))
    if len(outputs) != len(endings) or any(
        output.shape[1:][output.ndim - 1 - len(ending) :] != ending or len(output) != len(batch)
        for output, ending in zip(outputs, endings, strict=False)
    ):
        shapes = [output.shape for output in outputs]
        raise InputError(f"{network.name}: its outputs, {shapes}, are not a detector's")
    if not all(np.isfinite(output).all() for output in outputs):
        raise InputError(f"{network.name}: its output is not finite; the model is corrupt")
