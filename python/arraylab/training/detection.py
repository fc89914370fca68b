"""The detection task: each position near a signal's centre proposes its edges."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab.features import CELL_BINS, mirrored
from arraylab.networks.fast import STRIDES, FastDetector, Proposals
from arraylab.training.store import Example

# A level takes signals from this many to that many of its strides wide. The ranges overlap,
# so that a signal near a boundary is not a coin toss between two levels.
NARROWEST_STRIDES, WIDEST_STRIDES = 2.5, 14


class DetectionTask(nn.Module):
    def __init__(self, network: FastDetector) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        proposals = self.network.propose(batch["features"].float())
        target, weight = _assign(proposals, batch["bands"])  # [batch, proposals, 2], [b, p]
        lower, upper = target.unbind(2)
        width = (upper - lower).clamp(min=1)
        error = ((proposals.lower - lower).abs() + (proposals.upper - upper).abs()) / width
        with torch.no_grad():
            shared = torch.minimum(proposals.upper, upper) - torch.maximum(proposals.lower, lower)
            hull = torch.maximum(proposals.upper, upper) - torch.minimum(proposals.lower, lower)
            quality = (shared / hull).clamp(min=0) * (weight > 0)
        frames = len(target)
        edges = (weight * torch.log1p(4 * error)).sum() / frames
        confidence = functional.binary_cross_entropy_with_logits(
            proposals.logit, quality, reduction="sum"
        )
        floor = functional.smooth_l1_loss(proposals.floor, batch["floor"], beta=0.02)
        return {"edges": edges, "confidence": 0.5 * confidence / frames, "floor": 4 * floor}


def _assign(proposals: Proposals, bands: Tensor) -> tuple[Tensor, Tensor]:
    """Each proposal's target band, and weights that sum to one for each signal."""
    used = int((bands[..., 1] > bands[..., 0]).sum(dim=1).max().clamp(min=1))
    bands = bands[:, :used]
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
    target = bands.gather(1, owner[..., None].expand(-1, -1, 2))
    return target, positive / shares.gather(1, owner).clamp(min=1)


def mirror_some(rng: np.random.Generator, batch: Example) -> Example:
    """Reverses the frequency axis of half of the batches."""
    if rng.random() < 0.5:
        return batch
    bins = batch["features"].shape[-1] * CELL_BINS
    return {
        "features": np.ascontiguousarray(mirrored(batch["features"])),
        "bands": bins - batch["bands"][..., ::-1],
        "floor": batch["floor"][..., ::-1].copy(),
    }
