"""The fast model: a one-dimensional pyramid over the covariance front end's features.

Tensors are [batch, channels, 1, positions], because ONNX Runtime has its fast blocked
layout only for two-dimensional convolutions.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab.spectral.features import CELL_BINS, FEATURE_ROWS

STRIDES = tuple(CELL_BINS * 4**level for level in range(4))  # bins between positions
WIDTHS = (32, 64, 80, 80)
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
    """[batch, rows, cells] -> four levels, each a quarter as long as the last."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        fine, middle, coarse, top = WIDTHS
        self.down = nn.ModuleList(
            [
                nn.Sequential(Conv(rows, fine), nn.ReLU(), Residual(fine)),
                nn.Sequential(Conv(fine, middle, 4, 4), nn.ReLU(), Residual(middle, 1, 2)),
                nn.Sequential(Conv(middle, coarse, 4, 4), nn.ReLU(), Residual(coarse, 1, 2)),
                nn.Sequential(
                    nn.ZeroPad2d((0, 3, 0, 0)),  # FFT sizes need only be multiples of 64.
                    *(Conv(coarse, top, 4, 4), nn.ReLU(), Residual(top, 1, 2), Residual(top, 4, 1)),
                ),
            ]
        )

    def forward(self, features: Tensor) -> list[Tensor]:
        x = features.unsqueeze(2).contiguous(memory_format=torch.channels_last)
        return [x := stage(x) for stage in self.down]


class FastDecoder(nn.Module):
    """Passes context down the encoder's levels, so that each has seen the whole band."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse, _ = WIDTHS
        self.from_above = nn.ModuleList(Conv(above, width) for width, above in pairwise(WIDTHS))
        self.up = nn.ModuleList(
            [
                Residual(fine, 2, 1),
                nn.Sequential(Residual(middle, 3, 1), Residual(middle, 2, 1)),
                Residual(coarse, 3, 1),
            ]
        )

    def forward(self, encoded: list[Tensor]) -> list[Tensor]:
        levels, x = list(encoded), encoded[-1]
        for index in reversed(range(len(self.up))):
            context = functional.interpolate(self.from_above[index](x), scale_factor=(1.0, 4.0))
            if index == len(self.up) - 1:
                context = context[..., : levels[index].shape[3]]
            levels[index] = x = self.up[index](levels[index] + context)
        return levels


class Proposals(NamedTuple):
    """One for each position of each level. Positions and edges are in bins."""

    lower: Tensor  # [batch, proposals]
    upper: Tensor
    logit: Tensor  # of the proposal's own IoU with the truth
    floor: Tensor  # [batch, bins / 16]: the noise floor, as the features give levels
    position: Tensor  # [proposals]
    stride: Tensor
    steady_logit: Tensor | None = None  # [batch, proposals]: that nothing there starts or ends

    def outputs(self) -> tuple[Tensor, ...]:
        steadiness = () if self.steady_logit is None else (torch.sigmoid(self.steady_logit),)
        return self.rows(), self.floor, *steadiness

    def rows(self) -> Tensor:
        """[batch, proposals, (lower, upper, confidence)]"""
        return torch.stack([self.lower, self.upper, torch.sigmoid(self.logit)], dim=2)


class FastDetector(nn.Module):
    def __init__(self, rows: int = FEATURE_ROWS) -> None:
        super().__init__()
        self.rows = rows
        self.encoder, self.decoder = FastEncoder(rows), FastDecoder()
        # Only a network that has the rows for bursts can tell whether a band is steady.
        values = 5 if rows > FEATURE_ROWS else 4
        self.heads = nn.ModuleList(nn.Conv2d(width, values, 1) for width in WIDTHS)
        for name, parameter in self.heads.named_parameters():
            start = (
                -4.0 * (torch.arange(values) == 2)
                if name.endswith("bias")
                else 0.1 * parameter.data
            )
            parameter.data = start

    def propose(self, features: Tensor) -> Proposals:
        return self.propose_from(self.encoder(features[:, : self.rows]))

    def propose_from(self, encoded: list[Tensor]) -> Proposals:
        levels, device = self.decoder(encoded), encoded[0].device
        with torch.autocast(device.type, enabled=False):  # Edges need full precision.
            outputs = [
                head(level.float()).squeeze(2)  # [batch, 4, positions]
                for head, level in zip(self.heads, levels, strict=True)
            ]
        index = [torch.arange(output.shape[2], device=device) + 0.5 for output in outputs]
        stride = torch.cat([torch.full_like(i, s) for i, s in zip(index, STRIDES, strict=True)])
        position = torch.cat(index) * stride
        shift, log_width, logit, _, *steady = torch.cat(outputs, dim=2).unbind(1)
        centre = position + shift * stride
        half = torch.exp(log_width.clamp(-4, 6)) * (stride * (TYPICAL_WIDTH / 2))
        return Proposals(
            centre - half, centre + half, logit, outputs[1][:, 3], position, stride, *steady
        )

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        return self.propose(features).outputs()


class FastEmbedding(nn.Module):
    """The encoder alone, with its levels laid end to end: [batch, values]."""

    def __init__(self, detector: FastDetector) -> None:
        super().__init__()
        self.encoder, self.missing_rows = detector.encoder, detector.rows - FEATURE_ROWS

    def forward(self, features: Tensor) -> Tensor:
        features = functional.pad(features, (0, 0, 0, self.missing_rows))
        return torch.cat([level.flatten(1) for level in self.encoder(features)], dim=1)


class FastHead(nn.Module):
    """The rest of the detector, on embeddings of frames of one FFT size."""

    def __init__(self, detector: FastDetector, fft_size: int) -> None:
        super().__init__()
        self.detector = detector
        self.shapes = [(w, 1, -(-fft_size // s)) for w, s in zip(WIDTHS, STRIDES, strict=True)]

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        parts = embedding.split([width * length for width, _, length in self.shapes], dim=1)
        levels = [part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=True)]
        proposals = self.detector.propose_from(levels)
        return proposals.rows(), proposals.floor
