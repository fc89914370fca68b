"""The detector's two small networks, which look at one band or one burst at a time."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab._core.detect import (
    SUBJECT_ROW,
    TIMING_COARSE_ROW,
    TIMING_ROWS,
    ZOOM_BINS,
    ZOOM_ROWS,
    ZOOM_TIMING_ROWS,
)
from arraylab.training.networks.fast import TYPICAL_WIDTH, Conv, Proposals, Residual

TIMING_OUTPUTS = 4  # on, starts, ends, too coarse
ZOOM_STRIDE = 4


def _as_image(rows: Tensor) -> Tensor:
    return rows.unsqueeze(2).contiguous(memory_format=torch.channels_last)


def _upsampled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=(1.0, 4.0))


def _ignore_rows(encoder: nn.Module, rows: int, first: int) -> None:
    """At the start: the timing network's own answers come only after a round of training."""
    weight = encoder.get_parameter("0.0.weight").data
    weight.view(len(weight), -1, rows)[..., first:] = 0


class TimingNetwork(nn.Module):
    """A U-Net along time: [bands, 28, steps] -> probabilities [bands, 4, steps]."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(Conv(TIMING_ROWS, 32, 4, 2), nn.ReLU(), Residual(32)),
                nn.Sequential(Conv(32, 48, 4, 4), nn.ReLU(), Residual(48, 1, 2)),
                nn.Sequential(Conv(48, 48, 4, 4), nn.ReLU(), Residual(48, 1, 2)),
            ]
        )
        self.middle = nn.Sequential(Residual(48, 2, 1), Conv(48, 32))
        self.fine = Residual(32, 2, 1)
        self.head = nn.Conv2d(32, 2 * TIMING_OUTPUTS, (1, 3), padding=(0, 1))
        _ignore_rows(self.encoder, TIMING_ROWS, TIMING_COARSE_ROW)

    def logits(self, rows: Tensor) -> Tensor:
        x = _as_image(rows)
        fine, middle, coarse = [x := stage(x) for stage in self.encoder]
        x = self.fine(fine + _upsampled(self.middle(middle + _upsampled(coarse))))
        pairs = self.head(x).float().squeeze(2).unflatten(1, (TIMING_OUTPUTS, 2))
        return pairs.transpose(2, 3).flatten(2)  # Each position gives two steps.

    def forward(self, rows: Tensor) -> Tensor:
        return torch.sigmoid(self.logits(rows))


class Verdict(NamedTuple):
    """On the burst that was asked about. Each is [bursts]; edges are in zoomed bins."""

    lower: Tensor
    upper: Tensor
    logit: Tensor  # of the box's overlap with a real transmission
    line_logit: Tensor
    real_logit: Tensor  # that the box holds a transmission, or lies within one


class ZoomNetwork(nn.Module):
    """[bursts, 36, 128] -> a verdict [bursts, 5], and proposals [bursts, 32, 3]."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(Conv(ZOOM_ROWS, 48, 4, 4), nn.ReLU(), Residual(48)),
                nn.Sequential(Conv(48, 64, 4, 4), nn.ReLU(), Residual(64, 1, 2)),
            ]
        )
        self.summary = nn.Sequential(Conv(64, 128, 8, 8), nn.ReLU(), Conv(128, 128), nn.ReLU())
        self.from_above = Conv(64, 48)
        self.fine = nn.Sequential(Conv(48, 32, 3), nn.ReLU())
        self.verdict_head, self.proposal_head = nn.Conv2d(128, 5, 1), nn.Conv2d(32, 3, 1)
        for head in (self.verdict_head, self.proposal_head):
            head.weight.data *= 0.1
        nn.init.constant_(self.proposal_head.get_parameter("bias")[2:], -3)
        _ignore_rows(self.encoder, ZOOM_ROWS, ZOOM_ROWS - ZOOM_TIMING_ROWS)

    def judge(self, rows: Tensor) -> tuple[Verdict, Proposals]:
        x = _as_image(rows)
        fine, coarse = [x := stage(x) for stage in self.encoder]
        summary, fine = self.summary(coarse), self.fine(fine + _upsampled(self.from_above(coarse)))
        with torch.autocast(rows.device.type, enabled=False):  # Edges need full precision.
            shift, growth, *logits = self.verdict_head(summary.float()).flatten(1).unbind(1)
            offset, log_width, sure = self.proposal_head(fine.float()).squeeze(2).unbind(1)
            # The verdict corrects the band that was asked about, which one row marks.
            subject, bins = rows[:, SUBJECT_ROW], torch.arange(ZOOM_BINS, device=rows.device) + 0.5
            width = subject.sum(1) + 1e-3
            centre = (subject * bins).sum(1) / width + shift * width / 4
            half = width / 2 * torch.exp((growth / 2).clamp(-3, 3))
        position = bins[::ZOOM_STRIDE] + (ZOOM_STRIDE - 1) / 2
        middle = position + offset * ZOOM_STRIDE
        reach = torch.exp(log_width.clamp(-4, 4)) * (ZOOM_STRIDE * TYPICAL_WIDTH / 2)
        stride = torch.full_like(position, ZOOM_STRIDE)
        proposals = Proposals(middle - reach, middle + reach, sure, sure, position, stride)
        return Verdict(centre - half, centre + half, *logits), proposals

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        (lower, upper, *logits), proposals = self.judge(rows)
        return torch.stack([lower, upper, *map(torch.sigmoid, logits)], 1), proposals.rows()
