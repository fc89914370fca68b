"""The fast model: a one-dimensional pyramid over the covariance front end's features.

Tensors are [batch, channels, 1, positions], because ONNX Runtime has its fast blocked
layout only for two-dimensional convolutions.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab.features import CELL_BINS, FEATURE_ROWS

STRIDES = (CELL_BINS, 4 * CELL_BINS, 16 * CELL_BINS)  # bins between positions, at each level
WIDTHS = (32, 48, 64)
TYPICAL_WIDTH = 4  # of a signal, in strides of the level that finds it


class Conv(nn.Module):
    """A convolution along frequency. Its weight is a matrix, which is what Muon updates."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 1, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.size, self.stride, self.dilation = size, stride, dilation
        self.weight = nn.Parameter(torch.randn(outputs, size * inputs) / (size * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), 1, self.size, -1).permute(0, 3, 1, 2)
        padding = (self.size - self.stride) // 2 * self.dilation
        return functional.conv2d(
            x, kernel, self.bias, (1, self.stride), (0, padding), (1, self.dilation)
        )


class Residual(nn.Module):
    def __init__(self, width: int, first: int = 1, second: int = 1) -> None:
        super().__init__()
        self.first = Conv(width, width, 3, dilation=first)
        self.second = Conv(width, width, 3, dilation=second)
        self.second.weight.data *= 0.3

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.second(torch.relu(self.first(x))))


class FastEncoder(nn.Module):
    """[batch, 48, cells] -> three levels, each of which has seen the whole band."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.fine = nn.Sequential(Conv(FEATURE_ROWS, fine), nn.ReLU(), Residual(fine))
        self.middle = nn.Sequential(Conv(fine, middle, 4, 4), nn.ReLU(), Residual(middle, 1, 2))
        self.coarse = nn.Sequential(
            Conv(middle, coarse, 4, 4), nn.ReLU(), Residual(coarse, 1, 2), Residual(coarse, 4, 8)
        )
        self.whole_band = Conv(coarse, coarse)
        self.coarse_out = nn.Sequential(Residual(coarse, 16, 6), Residual(coarse, 3, 1))
        self.to_middle, self.middle_out = Conv(coarse, middle), Residual(middle, 4, 1)
        self.to_fine = Conv(middle, fine)
        self.fine_out = nn.Sequential(Conv(fine, fine, 3, dilation=2), nn.ReLU())

    def forward(self, features: Tensor) -> list[Tensor]:
        fine = self.fine(features.unsqueeze(2).contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = self.coarse_out(coarse + self.whole_band(coarse.mean((2, 3), keepdim=True)))
        middle = self.middle_out(middle + _upsampled(self.to_middle(coarse)))
        fine = fine + self.fine_out(fine + _upsampled(self.to_fine(middle)))
        return [fine, middle, coarse]


class Proposals(NamedTuple):
    """One for each position of each level. Positions and edges are in bins."""

    lower: Tensor  # [batch, proposals]
    upper: Tensor
    logit: Tensor  # of the proposal's own IoU with the truth
    floor: Tensor  # [batch, bins / 16]: the noise floor, as the features give levels
    position: Tensor  # [proposals]
    stride: Tensor


class FastDetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = FastEncoder()
        self.heads = nn.ModuleList(nn.Conv2d(width, 4, 1) for width in WIDTHS)
        for name, parameter in self.heads.named_parameters():
            start = torch.tensor([0.0, 0, -4, 0]) if name.endswith("bias") else 0.1 * parameter.data
            parameter.data = start

    def propose(self, features: Tensor) -> Proposals:
        levels = self.encoder(features)
        with torch.autocast(features.device.type, enabled=False):  # Edges need full precision.
            outputs = [
                head(level.float()).squeeze(2)  # [batch, 4, positions]
                for head, level in zip(self.heads, levels, strict=True)
            ]
        index = [torch.arange(output.shape[2], device=features.device) + 0.5 for output in outputs]
        stride = torch.cat([torch.full_like(i, s) for i, s in zip(index, STRIDES, strict=True)])
        position = torch.cat(index) * stride
        shift, log_width, logit, _ = torch.cat(outputs, dim=2).unbind(1)
        centre = position + shift * stride
        half = torch.exp(log_width.clamp(-4, 6)) * (stride * (TYPICAL_WIDTH / 2))
        return Proposals(centre - half, centre + half, logit, outputs[1][:, 3], position, stride)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """-> [batch, proposals, (lower, upper, confidence)], and the floor."""
        proposals = self.propose(features)
        rows = [proposals.lower, proposals.upper, torch.sigmoid(proposals.logit)]
        return torch.stack(rows, dim=2), proposals.floor


def _upsampled(x: Tensor) -> Tensor:
    upsampled: Tensor = functional.interpolate(x, scale_factor=(1.0, 4.0))
    return upsampled
