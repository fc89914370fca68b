"""The signal encoder: one signal's views to a unit vector."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab._core.embed import FIRST_TIMING_ROW, VIEW_CELLS, VIEW_ROWS
from arraylab.embedding.encoder import EMBEDDING_SIZE, MODULATION_SIZE
from arraylab.training.networks.fast import Conv

SUMMARY_NUMBERS, WIDTH = 16, 288


def _halving(*widths: int) -> list[nn.Module]:
    pairs = pairwise(widths)
    return [layer for pair in pairs for layer in (Conv(*pair, 4, 2), nn.ReLU())]


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.first, self.second = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(torch.relu(self.first(self.norm(x))))


class SignalEncoderNetwork(nn.Module):
    """[signals, rows, cells] -> [signals, 128]: the modulation's part, then the transmitter's."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(*_halving(FIRST_TIMING_ROW, 48, 64, 48))
        # The summary row gives way to one that tells each cell's place.
        self.timing = nn.Sequential(
            *_halving(VIEW_ROWS - FIRST_TIMING_ROW, 48, 64), Conv(64, 96, 5), nn.ReLU()
        )
        self.join = nn.Linear(48 * VIEW_CELLS // 8 + 2 * 96 + 2 * 48, WIDTH)
        self.summary = nn.Sequential(nn.Linear(SUMMARY_NUMBERS, 96), nn.ReLU())
        self.blocks = nn.Sequential(_Block(), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, EMBEDDING_SIZE)

    def forward(self, views: Tensor) -> Tensor:
        places = torch.linspace(-1, 1, VIEW_CELLS, device=views.device) + 0 * views[:, -1:]
        images = views[:, :FIRST_TIMING_ROW], torch.cat([views[:, FIRST_TIMING_ROW:-1], places], 1)
        shapes, timing = (
            each.unsqueeze(2).contiguous(memory_format=torch.channels_last) for each in images
        )
        # Pooling along the logarithm of time leaves what holds at any pace.
        timing = self.timing(timing)
        pooled = timing.mean((2, 3)), timing.amax((2, 3))
        summary = self.summary(views[:, -1, :SUMMARY_NUMBERS])
        joined = self.join(torch.cat([self.shapes(shapes).flatten(1), *pooled, summary], 1))
        values = self.head(self.blocks(joined)).float()
        parts = values[:, :MODULATION_SIZE], values[:, MODULATION_SIZE:]
        return torch.cat([functional.normalize(part) for part in parts], 1) * 0.5**0.5


class SignalNetwork(nn.Module):
    """The encoder, and a direction in its first part for each of some kinds."""

    def __init__(self, kinds: int = 0) -> None:
        super().__init__()
        self.encoder = SignalEncoderNetwork()
        if kinds:
            self.directions = nn.Parameter(torch.randn(kinds * MODULATION_SIZE) * 0.3)
