"""A detection model, set up for one frame shape."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from arraylab._core import usable_cpus
from arraylab._core.detect import merge_proposals
from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.features import CELL_BINS, FEATURE_ROWS, FLOOR_BINS, coarsened
from arraylab.model import CPU, Model
from arraylab.model_card import COVARIANCE, DETECT

SHIPPED_MODEL = Path(__file__).parent / "models" / "detector.onnx"
# The network sees only so far along the band.
WIDEST_VIEW_BINS, WIDE_SIGNAL_BINS, COARSE_BINS = 4096, 1200, 2048
# A backlog of frames is shared among threads, which scales far better than ONNX Runtime's own
# do on a network this small. The front end needs the other half of the cores.
WORKERS, FEWEST_FRAMES_A_WORKER = min(usable_cpus() // 2, 4), 2


class Detector:
    """Empty and zero arguments mean the shipped model, and the model's own settings."""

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
            raise InputError(f"the threshold must be above 0 and at most 1, not {self.threshold}")
        self._pool = ThreadPoolExecutor(max(WORKERS, 1))  # Threads start only when needed.
        # A model that cannot take these frames is refused now, not in a running flowgraph.
        self.find(np.zeros((1, FEATURE_ROWS, self.shape.fft_size // CELL_BINS), np.float32))

    def find(self, features: Floats, threshold_share: float = 1) -> tuple[list[Floats], Floats]:
        """[frames, 48, cells] -> each frame's (lower, upper, confidence) rows, and its floor."""
        if (parts := min(WORKERS, len(features) // FEWEST_FRAMES_A_WORKER)) < 2:
            return self._find(features, threshold_share)
        found = self._pool.map(
            self._find, np.array_split(features, parts), [threshold_share] * parts
        )
        bands, floors = zip(*found, strict=True)
        return [rows for part in bands for rows in part], np.concatenate(floors)

    def _find(self, features: Floats, threshold_share: float) -> tuple[list[Floats], Floats]:
        bins = self.shape.fft_size
        proposals, floor = self._propose(features)
        if bins > WIDEST_VIEW_BINS:
            proposals, floor = self._with_wide_signals(features, proposals)
        return merge_proposals(proposals, bins, self.threshold, threshold_share), floor

    def _with_wide_signals(self, features: Floats, fine: Floats) -> tuple[Floats, Floats]:
        """Wide signals, and the floor, come from a second look at a coarser spectrum."""
        bins = self.shape.fft_size
        coarse, floor = self._propose(coarsened(features, COARSE_BINS))
        coarse[..., :2] *= bins / COARSE_BINS
        coarse[..., 2] *= coarse[..., 1] - coarse[..., 0] > 0.8 * WIDE_SIGNAL_BINS
        fine[..., 2] *= fine[..., 1] - fine[..., 0] < WIDE_SIGNAL_BINS
        points = np.arange(bins // FLOOR_BINS) * COARSE_BINS // bins
        return np.concatenate([fine, coarse], axis=1), floor[:, points]

    def _propose(self, features: Floats) -> tuple[Floats, Floats]:
        outputs = self.model.run(features)
        frames, bins = len(features), features.shape[2] * CELL_BINS
        shapes = [output.shape for output in outputs]
        if (
            len(shapes) != 2
            or shapes[0][::2] != (frames, 3)
            or shapes[1] != (frames, bins // FLOOR_BINS)
        ):
            raise InputError(f"{self.model.name}: its outputs, {shapes}, are not a detector's")
        proposals, floor = outputs
        if not (np.isfinite(proposals).all() and np.isfinite(floor).all()):
            raise InputError(f"{self.model.name}: its output is not finite; the model is corrupt")
        return proposals, floor
