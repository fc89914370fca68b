"""The radio autoencoder of arXiv 1604.07078: 161 convolution and 30,448 dense weights."""

from torch import Tensor, nn
from torch.nn import functional

from arraylab.autoencoder.bursts import EXAMPLE_SAMPLES
from arraylab.autoencoder.design import PAPER_BITS
from arraylab.autoencoder.synchroniser import mean_power

PAPER_FEATURES = 2 * 2 * 129  # filters, I and Q, positions
PADDING = 40


class Filters(nn.Conv2d):
    """[batch, 1, I and Q, samples] -> [batch, filters, I and Q, positions]"""

    def __init__(self, count: int, taps: int) -> None:
        super().__init__(1, count, (1, taps), padding=(0, PADDING), bias=False)

    def forward(self, planes: Tensor) -> Tensor:
        if not self.training:
            return super().forward(planes)
        # The same as a banded matrix, whose gradients torch finds several times sooner.
        taps = functional.pad(
            self.weight.flatten(1), [EXAMPLE_SAMPLES - self.weight.shape[3] + PADDING] * 2
        )
        rows = taps.unfold(1, EXAMPLE_SAMPLES, 1).flip(1)  # [filters, positions, samples]
        return (planes[:, 0] @ rows.flatten(0, 1).T).unflatten(2, rows.shape[:2]).transpose(1, 2)


class PaperEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = Filters(2, 40)
        self.dense = nn.Linear(PAPER_FEATURES, PAPER_BITS)

    def activations(self, examples: Tensor, kept: Tensor | float = 1) -> Tensor:
        """The code before it is rounded."""
        features = self.filters((examples * mean_power(examples).rsqrt())[:, None]).flatten(1)
        return (0.2 * self.dense(features * kept) + 0.5).clamp(0, 1)  # Keras's hard sigmoid

    def forward(self, examples: Tensor) -> Tensor:
        return (self.activations(examples) > 0.5).float()


class PaperDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dense = nn.Linear(PAPER_BITS, 2 * EXAMPLE_SAMPLES)
        self.filter = Filters(1, 81)

    def forward(self, code: Tensor) -> Tensor:
        return self.filter(self.dense(code).unflatten(1, (1, 2, EXAMPLE_SAMPLES)))[:, 0]


class PaperAutoencoder(nn.Module):
    """Its code holds no level: every example decodes to about unit power."""

    hop, overlap, context, bits = EXAMPLE_SAMPLES, 0, 0, PAPER_BITS

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = PaperEncoder(), PaperDecoder()
