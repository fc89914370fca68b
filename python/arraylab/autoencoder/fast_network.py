"""The fast radio autoencoder: a synchroniser, then small networks on each token of a frame.

`encoder` takes [batch, I and Q, samples] at any level to true bits, and `decoder` takes them back.
GFSK has no carrier to lock to, so there each token sends its own phase, and the networks work
relative to it.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from arraylab.autoencoder.design import FRAME_EXAMPLES, FRAME_SAMPLES, CodeDesign
from arraylab.autoencoder.modulations import GFSK
from arraylab.autoencoder.synchroniser import TOKEN, Synchroniser, turned

SPAN = FRAME_SAMPLES + TOKEN  # that a frame decodes to; the last token fades into the next frame
TOKENS = SPAN // TOKEN
PHASE_BITS = 4
PHASE_STEP = 2 * math.pi / 2**PHASE_BITS

Quantiser = Callable[[Tensor], Tensor]


class Gated(nn.Module):
    """A residual layer on each token. Products let it turn and compare phases."""

    def __init__(self, width: int, glimpse: int = 0) -> None:
        """It also sees `glimpse` features of the tokens before and after."""
        super().__init__()
        self.glimpse = nn.Linear(width, glimpse) if glimpse else None
        self.value, self.gate = (nn.Linear(width + 2 * glimpse, width) for _ in range(2))
        self.out = nn.Linear(width, width, bias=False)
        self.out.weight.data *= 0.3

    def forward(self, tokens: Tensor) -> Tensor:
        seen = tokens
        if self.glimpse:
            glimpses = _padded(self.glimpse(tokens))
            seen = torch.cat([glimpses[:, :-2], tokens, glimpses[:, 2:]], 2)
        return tokens + self.out(self.value(seen) * self.gate(seen).relu())


class BitFields(nn.Module):
    """Whole numbers to their bits, highest first, and back."""

    places: Tensor
    shifts: Tensor

    def __init__(self, depths: list[int]) -> None:
        super().__init__()
        places = torch.block_diag(*(2.0 ** torch.arange(depth).flip(0) for depth in depths))
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("shifts", torch.where(places > 0, 1 / places, 0), persistent=False)

    def bits(self, numbers: Tensor) -> Tensor:
        shifted = numbers @ self.shifts
        return (shifted - 2 * (shifted * 0.5).floor() >= 1).float()

    def numbers(self, bits: Tensor) -> Tensor:
        return bits @ self.places.T


class Layout(nn.Module):
    """A frame's code: the synchroniser's fields, each token's values, and zeros to fill it."""

    levels: Tensor

    def __init__(self, design: CodeDesign, synchroniser: Synchroniser) -> None:
        super().__init__()
        field_bits, depth = sum(synchroniser.field_bits), int(math.log2(design.levels))
        token_bits, spare = divmod(design.bits * FRAME_EXAMPLES - field_bits, TOKENS)
        self.sizes = [field_bits, TOKENS * token_bits, spare]
        self.phases = 0 if synchroniser.carrier else 1  # values that come before the learned ones
        learned_bits = token_bits - self.phases * PHASE_BITS
        depths = [min(depth, left) for left in range(learned_bits, 0, -depth)]
        self.fields = BitFields(synchroniser.field_bits)
        self.values = BitFields([PHASE_BITS] * self.phases + depths)
        self.register_buffer("levels", 2.0 ** torch.tensor(depths), persistent=False)
        # How many numbers a token's I or Q is first cut down to. The other widths follow it.
        self.basis = min(max(2 * TOKEN // design.samples_per_symbol, len(depths) // 2, 8), TOKEN)

    def pack(self, fields: Tensor, values: Tensor) -> Tensor:
        bits = torch.cat([self.fields.bits(fields), self.values.bits(values).flatten(1)], 1)
        return functional.pad(bits, (0, self.sizes[2]))

    def unpack(self, bits: Tensor) -> tuple[Tensor, Tensor]:
        fields, values, _ = bits.split(self.sizes, 1)
        return self.fields.numbers(fields), self.values.numbers(values.unflatten(1, (TOKENS, -1)))


class FastEncoder(nn.Module):
    directions: Tensor

    def __init__(self, layout: Layout, synchroniser: Synchroniser) -> None:
        super().__init__()
        self.layout, self.synchroniser, width = layout, synchroniser, 6 * layout.basis
        self.basis = nn.Linear(TOKEN, layout.basis, bias=False)
        self.dense = nn.Linear(width, width)
        self.layers = nn.Sequential(
            Gated(width), Gated(width), nn.Linear(width, len(layout.levels))
        )
        angles = PHASE_STEP * torch.arange(2**PHASE_BITS)
        middle = (torch.arange(TOKEN)[:, None] - TOKEN // 2).abs() <= synchroniser.per_symbol // 2
        directions = torch.cat([middle * angles.cos(), middle * angles.sin()])
        self.register_buffer("directions", directions, persistent=False)

    def values(self, frames: Tensor, quantise: Quantiser = torch.round) -> Tensor:
        """Of synchronised frames: [batch, tokens, values], each a whole number from 0."""
        tokens, levels = frames.unflatten(2, (-1, TOKEN)), self.layout.levels
        features, values = _with_neighbours(self.basis(tokens)), []
        if self.layout.phases:
            phases = (_side_by_side(tokens[:, :, 1:-1]) @ self.directions).argmax(2, keepdim=True)
            features = turned(features, -PHASE_STEP * phases.float())
            values.append(phases.float())
        # ONNX Runtime fuses a layer's bias only where its input is a matrix.
        free = self.layers(self.dense(_side_by_side(features).flatten(0, 1))).float().tanh()
        free = free.view(-1, TOKENS, len(levels)).flatten(1)
        scaled = (free + 1) * ((levels - 1) / 2).repeat(TOKENS)
        values.append(quantise(scaled.unflatten(1, (TOKENS, -1))))
        return torch.cat(values, 2)

    def forward(self, frames: Tensor) -> Tensor:
        frames, fields = self.synchroniser(frames)
        return self.layout.pack(fields, self.values(frames))


class FastDecoder(nn.Module):
    fade: Tensor

    def __init__(self, layout: Layout, synchroniser: Synchroniser) -> None:
        super().__init__()
        self.layout, self.synchroniser = layout, synchroniser
        basis, width = 3 * layout.basis // 2, min(12 * layout.basis, 192)
        self.dense = nn.Linear(3 * len(layout.levels) + 4 * layout.phases, width)
        gated = (Gated(width, width // 3) for _ in range(3))
        self.layers = nn.Sequential(*gated, nn.Linear(width, 2 * basis))
        self.basis = nn.Linear(3 * basis, TOKEN, bias=False)
        rise = torch.sin((torch.arange(TOKEN) + 0.5) * (math.pi / 2 / TOKEN)) ** 2
        fade = torch.cat([rise, torch.ones(SPAN - 2 * TOKEN), 1 - rise])
        self.register_buffer("fade", fade, persistent=False)

    def frames(self, values: Tensor) -> Tensor:
        """The synchronised frames that the values stand for."""
        centred = (values[..., self.layout.phases :] + 0.5) * (3 / self.layout.levels) - 1.5
        seen, angles = _with_neighbours(_padded(centred)), PHASE_STEP * values[..., :1].detach()
        if self.layout.phases:
            steps = angles[:, 1:] - angles[:, :-1]
            steps = _padded(torch.cat([steps.cos(), steps.sin()], 2))
            seen = torch.cat([seen, steps[:, :-1], steps[:, 1:]], 2)
        features = self.layers(self.dense(seen)).unflatten(2, (2, -1)).transpose(1, 2)
        if self.layout.phases:
            features = turned(features, angles)
        return self.basis(_with_neighbours(_padded(features))).float().flatten(2)

    def forward(self, bits: Tensor) -> Tensor:
        fields, values = self.layout.unpack(bits)
        return self.synchroniser.restore(self.frames(values), fields) * self.fade


class FastAutoencoder(nn.Module):
    hop, overlap, context = FRAME_SAMPLES, TOKEN, TOKEN

    def __init__(self, design: CodeDesign) -> None:
        super().__init__()
        self.bits = design.bits * FRAME_EXAMPLES
        synchroniser = Synchroniser(SPAN, design.samples_per_symbol, design.modulation != GFSK)
        shared = Layout(design, synchroniser), synchroniser
        self.encoder, self.decoder = FastEncoder(*shared), FastDecoder(*shared)

    def forward(self, frames: Tensor, quantise: Quantiser) -> Tensor:
        """The path that training follows: no packing, and no fade."""
        synchroniser = self.encoder.synchroniser
        exact = torch.autocast(frames.device.type, enabled=False)
        with exact:
            frames, fields = synchroniser(frames)
        frames = self.decoder.frames(self.encoder.values(frames, quantise))
        with exact:
            return synchroniser.restore(frames, fields)


def _with_neighbours(tokens: Tensor) -> Tensor:
    """[..., n, width] -> [..., n - 2, 3 * width]"""
    return torch.cat([tokens[..., :-2, :], tokens[..., 1:-1, :], tokens[..., 2:, :]], -1)


def _padded(tokens: Tensor) -> Tensor:
    return functional.pad(tokens, (0, 0, 1, 1))


def _side_by_side(planes: Tensor) -> Tensor:
    """[batch, I and Q, tokens, n] -> [batch, tokens, 2 n]"""
    return torch.cat(planes.unbind(1), 2)
