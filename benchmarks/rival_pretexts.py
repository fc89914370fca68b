"""Pretexts for the fast model that did not earn a place in `arraylearn pretrain`."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from arraylab.arrays import Complexes, Floats
from arraylab.frontend import fast_frame
from arraylab.simulation.draws import chance
from arraylab.spectral.features import MEASURED_ROWS, mirrored
from arraylab.training.networks.fast import WIDTHS, FastDetector
from arraylab.training.task import Batch, Example, Losses, Task
from arraylab.training.unmixing import Reader

TEMPERATURE = 0.2


def halves(rng: np.random.Generator, read: Reader, fft_size: int) -> Example:
    """The even slices and the odd ones: the same signals in independent noise."""
    samples = read()
    pairs = max(samples.shape[1] // (2 * fft_size), 1)
    views = np.resize(samples.T, (pairs, 2, fft_size, len(samples))).transpose(1, 3, 0, 2)
    even, odd = (_features(view.reshape(len(samples), -1), fft_size) for view in views)
    return {"features": even, "target": odd}


def one_masked(rng: np.random.Generator, read: Reader, fft_size: int) -> Example:
    samples = read()
    target = _features(samples, fft_size)
    samples[rng.integers(len(samples))] = 0
    return {"features": _features(samples, fft_size), "target": target}


def whole(rng: np.random.Generator, read: Reader, fft_size: int) -> Example:
    return {"features": _features(read(), fft_size)}


def _features(samples: Complexes, fft_size: int) -> Floats:
    return fast_frame(samples, fft_size).features.astype(np.float16)


class ReconstructionTask(Task):
    """Predicts one view's features from another's."""

    network: FastDetector

    def __init__(self, network: FastDetector) -> None:
        super().__init__(network)
        network.heads.requires_grad_(False)
        self.readout = nn.Conv2d(WIDTHS[0], MEASURED_ROWS, 1)

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        if training and chance(rng, 0.5):
            return {name: np.ascontiguousarray(mirrored(view)) for name, view in batch.items()}
        return batch

    def predict(self, batch: Batch) -> torch.Tensor:
        fine = self.network.decoder(self.network.encoder(batch["features"].float()))[0]
        return self.readout(fine).squeeze(2).float()

    def forward(self, batch: Batch) -> Losses:
        target = batch["target"][:, :MEASURED_ROWS].float()
        return {"error": 10 * functional.smooth_l1_loss(self.predict(batch), target, beta=0.1)}


class MaskedSpansTask(ReconstructionTask):
    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        target = super().prepare(rng, batch, training)["features"]
        count, _, cells = target.shape
        span = int(rng.choice([2, 4, 16]))
        kept = np.repeat(rng.random((count, 1, cells // span)) > 0.3, span, axis=2)
        return {"features": target * kept, "target": target}


class ContrastiveTask(ReconstructionTask):
    """Each position of one view must pick itself out among those of the other."""

    def __init__(self, network: FastDetector) -> None:
        super().__init__(network)
        self.readout.requires_grad_(False)
        self.projections = nn.ModuleList(nn.Conv2d(width, 32, 1) for width in WIDTHS)

    def forward(self, batch: Batch) -> Losses:
        views = torch.cat([batch["features"].float(), batch["target"].float()])
        views[:, MEASURED_ROWS:] = 0  # The position rows would give the answer away.
        levels = self.network.decoder(self.network.encoder(views))
        losses = {}
        for index, (project, level) in enumerate(zip(self.projections, levels, strict=True)):
            stride = max(level.shape[3] // 16, 1)
            codes = functional.normalize(project(level[..., ::stride]).float(), dim=1)
            first, second = codes.movedim(1, 3).reshape(2, -1, codes.shape[1])
            answers = torch.arange(len(first), device=first.device)
            losses[f"level{index}"] = functional.cross_entropy(
                first @ second.T / TEMPERATURE, answers
            )
        return losses


# For each, how a frame becomes an example, and the task that learns from it.
RIVALS = {
    "antenna in-painting": (one_masked, ReconstructionTask),
    "masked spans": (whole, MaskedSpansTask),
    "denoising": (halves, ReconstructionTask),
    "contrastive": (halves, ContrastiveTask),
}
