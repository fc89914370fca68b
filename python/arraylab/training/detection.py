"""The detection task: each position near a signal's centre proposes its edges."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arraylab._core.detect import merge_proposals
from arraylab.arrays import Complexes, Floats
from arraylab.detection.scoring import score_bands
from arraylab.spectral.features import (
    CELL_BINS,
    FEATURE_ROWS,
    FLOOR_BINS,
    LEVEL_SCALE,
    mirrored,
    power_spectrum,
)
from arraylab.training.networks.fast import STRIDES, FastDetector, Proposals
from arraylab.training.store import padded_bands
from arraylab.training.task import Batch, Example, Examples, Losses, Panels, Task
from arraylab.training.views import frame_features

# A level takes signals from this many to that many of its strides wide. The ranges overlap,
# so that a signal near a boundary is not a coin toss between two levels.
NARROWEST_STRIDES, WIDEST_STRIDES = 2.5, 14
THRESHOLDS = np.arange(0.3, 0.61, 0.025).round(3).tolist()
USUAL_THRESHOLD = 0.4
CROWDED_BANDS = 8
LARGEST_SHIFT_SHARE = 1 / 16  # of the band


def detection_example(samples: Complexes, bands: Floats, fft_size: int) -> Example:
    """A recording does not state its noise floor, so it is drawn through the empty bins."""
    features = frame_features(samples, fft_size)
    power = power_spectrum(features.astype(np.float32)).reshape(-1, FLOOR_BINS)
    level = LEVEL_SCALE * np.log2(np.median(power, axis=1))
    position = (np.arange(len(level)) + 0.5) * FLOOR_BINS
    reach = 0.6 * np.diff(bands) + FLOOR_BINS / 2
    empty = np.all(np.abs(position - bands.mean(axis=1, keepdims=True)) > reach, axis=0)
    empty[level.argmin()] = True
    return {
        "features": features,
        "bands": padded_bands(bands),
        "floor": np.interp(position, position[empty], level[empty]).astype(np.float32),
    }


class DetectionTask(Task):
    network: FastDetector

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        if training:  # Without its rows for bursts, it must still serve `spatial_covariance`.
            batch["features"][rng.random(len(batch["features"])) < 0.06, FEATURE_ROWS:] = 0
        return _mirrored(batch) if training and rng.random() >= 0.5 else batch

    def propose(self, examples: Examples) -> tuple[Floats, list[Floats]]:
        """Every example's proposals, and its labelled bands."""
        proposals = []
        labels: list[Floats] = []
        for indices in np.array_split(np.arange(len(examples)), -(-len(examples) // 64)):
            batch = examples.take(indices)
            with torch.no_grad():
                proposals.append(self.network(torch.from_numpy(batch["features"]).float())[0])
            labels += map(_unpadded, batch["bands"])
        return torch.cat(proposals).numpy(), labels

    def best_threshold(self, examples: Examples, fft_size: int) -> float:
        proposals, labels = self.propose(examples)

        def merit(threshold: float) -> tuple[float, float]:
            found = merge_proposals(proposals, fft_size, threshold)
            return score_bands(zip(labels, found, strict=True)).f1, -abs(
                threshold - USUAL_THRESHOLD
            )

        return max(THRESHOLDS, key=merit)

    def panels(self, batch: Batch) -> Panels:
        features = batch["features"][:1].float()
        proposals, floor, *_ = (output.numpy() for output in self.network(features))
        level = 10 * np.log10(power_spectrum(features[0].numpy()))
        found = merge_proposals(proposals, len(level), USUAL_THRESHOLD)[0]
        bins = np.arange(len(level))[:, None] + 0.5

        def occupancy(bands: Floats) -> Floats:
            return np.sum((bins >= bands[:, 0]) & (bins < bands[:, 1]), axis=1)

        floor_db = np.repeat(floor[0], FLOOR_BINS) / LEVEL_SCALE * 10 * np.log10(2)
        target = occupancy(_unpadded(batch["bands"][0].numpy()))
        return {
            "Level, dB": {"input": level, "predicted floor": floor_db},
            "Signals in each bin": {"target": target, "found": occupancy(found)},
        }

    def forward(self, batch: Batch) -> Losses:
        return self.losses(self.network.propose(batch["features"].float()), batch)

    def losses(self, proposals: Proposals, batch: Batch) -> Losses:
        floor = functional.smooth_l1_loss(proposals.floor, batch["floor"], beta=0.02)
        return proposal_losses(proposals, batch["bands"], batch.get("steady")) | {
            "floor": 4 * floor
        }


class ShiftedDetectionTask(DetectionTask):
    """Also slides each batch along the band, for when there are few scenes to learn from."""

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        batch = super().prepare(rng, batch, training)
        if not training:
            return batch
        cells = batch["features"].shape[-1]
        most = int(LARGEST_SHIFT_SHARE * cells)
        shift = int(rng.integers(-most, most + 1))
        floor_shift = round(shift * CELL_BINS / FLOOR_BINS)
        points = batch["floor"].shape[-1]
        used = batch["bands"][..., 1:] > batch["bands"][..., :1]
        return batch | {
            "features": batch["features"].take(np.arange(cells) - shift, axis=-1, mode="clip"),
            "bands": np.where(
                used, (batch["bands"] + shift * CELL_BINS).clip(0, cells * CELL_BINS), 0
            ),
            "floor": batch["floor"].take(np.arange(points) - floor_shift, axis=-1, mode="clip"),
        }


class FewLabelsTask(ShiftedDetectionTask):
    """Validates by F1. On few labels, overconfidence raises the loss while F1 still improves."""

    def losses(self, proposals: Proposals, batch: Batch) -> Losses:
        losses = super().losses(proposals, batch)
        if self.training:
            return losses
        bins = batch["features"].shape[-1] * CELL_BINS
        found = merge_proposals(proposals.rows().cpu().numpy(), bins, USUAL_THRESHOLD)
        result = score_bands(zip(map(_unpadded, batch["bands"].cpu().numpy()), found, strict=True))
        errors = losses["edges"].new_tensor(1 - (result.f1 + result.tight_f1) / 2)
        return {"errors": errors, "edges": 0.05 * losses["edges"]}


def edge_error(lower: Tensor, upper: Tensor, true_lower: Tensor, true_upper: Tensor) -> Tensor:
    width = (true_upper - true_lower).clamp(min=1)
    return torch.log1p(4 * ((lower - true_lower).abs() + (upper - true_upper).abs()) / width)


def interval_iou(lower: Tensor, upper: Tensor, true_lower: Tensor, true_upper: Tensor) -> Tensor:
    shared = torch.minimum(upper, true_upper) - torch.maximum(lower, true_lower)
    hull = torch.maximum(upper, true_upper) - torch.minimum(lower, true_lower)
    return (shared / hull).clamp(min=0)


def proposal_losses(proposals: Proposals, bands: Tensor, steady: Tensor | None = None) -> Losses:
    """`bands` is [batch, bands, 2], and `steady` [batch, bands]."""
    owner, weight = _assign(proposals, bands)  # Both are [batch, proposals].
    target = bands.gather(1, owner[..., None].expand(-1, -1, 2))
    edges = proposals.lower, proposals.upper, *target.unbind(2)
    quality = interval_iou(*edges).detach() * (weight > 0)
    entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    parts = {
        "edges": weight * edge_error(*edges),
        "confidence": 0.5 * entropy(proposals.logit, quality),
    }
    if steady is not None and proposals.steady_logit is not None:
        parts["steady"] = 0.5 * weight * entropy(proposals.steady_logit, steady.gather(1, owner))
    # A crowded frame counts for more than a sparse one, but not in proportion.
    scale = (CROWDED_BANDS / weight.sum(1).clamp(min=CROWDED_BANDS)).sqrt()
    return {name: (part.sum(1) * scale).mean() for name, part in parts.items()}


def _unpadded(bands: Floats) -> Floats:
    return bands[bands[:, 1] > bands[:, 0]]


def _assign(proposals: Proposals, bands: Tensor) -> tuple[Tensor, Tensor]:
    """Each proposal's band, by its index, and weights that sum to one for each signal."""
    used = (bands[..., 1] > bands[..., 0]).any(dim=0)
    bands = bands[:, : int((used * torch.arange(len(used), device=used.device)).max()) + 1]
    centre, width = bands.mean(2)[:, None], bands.diff(dim=2).transpose(1, 2)  # [batch, 1, bands]
    position, stride = proposals.position[:, None], proposals.stride[:, None]  # [proposals, 1]
    narrowest = torch.where(stride == STRIDES[0], 0, NARROWEST_STRIDES * stride)
    widest = torch.where(stride == STRIDES[-1], torch.inf, WIDEST_STRIDES * stride)
    reach = torch.minimum(0.2 * width, 1.5 * stride).maximum(0.8 * stride)
    distance = (position - centre).abs()  # [batch, proposals, bands]
    eligible = (distance <= reach) & (width > narrowest) & (width <= widest)
    nearest, owner = torch.where(eligible, distance, torch.inf).min(dim=2)
    positive = nearest.isfinite().float()
    shares = torch.zeros_like(bands[..., 0]).scatter_add_(1, owner, positive)
    return owner, positive / shares.gather(1, owner).clamp(min=1)


def _mirrored(batch: Example) -> Example:
    bins = batch["features"].shape[-1] * CELL_BINS
    return batch | {
        "features": np.ascontiguousarray(mirrored(batch["features"])),
        "bands": bins - batch["bands"][..., ::-1],
        "floor": batch["floor"][..., ::-1].copy(),
    }
