"""The networks of arXiv 2307.03327.

The paper gives its 2-D kernel sizes only in a figure; 5 x 5 is our choice. So is the softplus
that ends the bandwidth head, where a ReLU would leave the log loss without a gradient.
"""

import math

import torch
from torch import Tensor, nn

CHANNELS = 32
KERNEL = 5
SQUEEZE_RATIO = 8


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = max(channels // SQUEEZE_RATIO, 1)
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            *(nn.Conv2d(channels, squeezed, 1), nn.ReLU()),
            *(nn.Conv2d(squeezed, channels, 1), nn.Sigmoid()),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


class ResidualBlock(nn.Module):
    """`rows` is the kernel's extent in time. `resize` halves (-1) or doubles (1) the time axis."""

    def __init__(
        self, inputs: int, outputs: int, rows: int = KERNEL, resize: int = 0, relu: bool = True
    ) -> None:
        super().__init__()
        kernel, padding = (rows, KERNEL), (rows // 2, KERNEL // 2)

        def resizing(kernel: tuple[int, int], padding: tuple[int, int]) -> nn.Module:
            if resize > 0:
                return nn.ConvTranspose2d(inputs, outputs, kernel, (2, 1), padding, (1, 0))
            return nn.Conv2d(inputs, outputs, kernel, (1 - resize, 1), padding)

        self.body = nn.Sequential(
            *(resizing(kernel, padding), nn.BatchNorm2d(outputs), nn.ReLU()),
            *(nn.Conv2d(outputs, outputs, kernel, 1, padding), nn.BatchNorm2d(outputs)),
            SqueezeExcite(outputs),
        )
        self.skip = resizing((1, 1), (0, 0))
        self.activation = nn.ReLU() if relu else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.body(x) + self.skip(x))


class PaperEncoder(nn.Sequential):
    """[batch, 2 * antennas, slices, bins] -> [batch, 32, slices / 2 ** (depth + 1), bins]"""

    def __init__(self, antennas: int, depth: int) -> None:
        super().__init__(
            nn.Conv2d(2 * antennas, CHANNELS, KERNEL, padding=KERNEL // 2),
            *(nn.BatchNorm2d(CHANNELS), nn.ReLU(), SqueezeExcite(CHANNELS)),
            nn.AvgPool2d((2, 1)),
            *(ResidualBlock(CHANNELS, CHANNELS, resize=-1) for _ in range(depth)),
        )


class PaperDecoder(nn.Sequential):
    """The encoder's mirror."""

    def __init__(self, antennas: int, depth: int) -> None:
        super().__init__(
            *(ResidualBlock(CHANNELS, CHANNELS, resize=1) for _ in range(depth)),
            nn.Upsample(scale_factor=(2.0, 1.0)),
            nn.ConvTranspose2d(CHANNELS, 2 * antennas, KERNEL, padding=KERNEL // 2),
        )


class BandwidthHead(nn.Module):
    """An embedding -> [batch, bins]: the width of a signal centred on each bin, over the band's.

    The 1-D blocks are 2-D ones a single row high, which ONNX Runtime runs faster.
    """

    def __init__(self, rows: int) -> None:
        super().__init__()
        to_one_row = math.ceil(math.log2(rows))
        widths = [CHANNELS >> halvings for halvings in range(5)]
        self.blocks = nn.Sequential(
            *(ResidualBlock(CHANNELS, CHANNELS, resize=-1) for _ in range(to_one_row)),
            *(ResidualBlock(width, width // 2, rows=1, relu=width > 2) for width in widths),
        )

    def forward(self, embedding: Tensor) -> Tensor:
        return nn.functional.softplus(self.blocks(embedding).float()).flatten(1)


class PaperNetwork(nn.Module):
    def __init__(self, encoder: PaperEncoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.encoder(frames.contiguous(memory_format=torch.channels_last)))
