"""Takes a frame's level, timing and carrier out before coding, and puts them back after.

Nothing here is learned. Each estimate is the best of a fixed set of candidates, and its index
is sent. For a signal with no symbol clock or carrier the choice is arbitrary, and is undone all
the same. Frames are [batch, I and Q, samples].
"""

import math

import torch
from scipy.signal.windows import tukey
from torch import Tensor, nn
from torch.nn import functional

from arraylab.autoencoder.modulations import root_raised_cosine

TOKEN = 32  # samples that the networks take as one
FIELD_BITS = (10, 6, 8, 6)
LEVELS, TIMINGS, FREQUENCIES, PHASES = (1 << bits for bits in FIELD_BITS)
LEVEL_STEP = math.log(10) * 0.25 / 20  # 0.25 dB, so the levels span 256 dB; the lowest is silence
MAX_FREQUENCY = 0.04  # cycles a symbol
TINY_POWER = 1e-30
ROW = 16  # samples that are interpolated at once, which fill a CPU's widest register


def mean_power(frames: Tensor) -> Tensor:
    """[batch, 1, 1]"""
    return 2 * (frames * frames).flatten(1).mean(1)[:, None, None] + TINY_POWER


def turned(planes: Tensor, angles: Tensor) -> Tensor:
    """[batch, I and Q, ...] times exp(j angles)"""
    return _times(planes, angles.cos(), angles.sin())


def _times(planes: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    real, imaginary = planes.unbind(1)
    return torch.stack([real * cosine - imaginary * sine, real * sine + imaginary * cosine], 1)


class Synchroniser(nn.Module):
    """Estimates from `samples` in the middle of a frame that has a token more at each end."""

    matched: Tensor
    timing_tones: Tensor
    frequency_tones: Tensor
    phase_tones: Tensor
    lags: Tensor

    def __init__(self, samples: int, samples_per_symbol: int, carrier: bool) -> None:
        super().__init__()
        self.per_symbol, self.carrier = samples_per_symbol, carrier
        self.field_bits = list(FIELD_BITS if carrier else FIELD_BITS[:2])
        symbols = samples // samples_per_symbol
        quarters = torch.arange(0, TOKEN, samples_per_symbol // 4)
        times = (torch.arange(-TOKEN, 2 * TOKEN)[:, None] - quarters) / samples_per_symbol
        matched = torch.from_numpy(root_raised_cosine(times.numpy())) / samples_per_symbol
        timing = 2 * math.pi * (torch.arange(4 * symbols)[:, None] / 4 - _spread(TIMINGS))
        # Without it, a change of level at the frame's edge would drown GFSK's faint clock.
        taper = torch.from_numpy(tukey(len(timing), 0.5)).float()
        middle = torch.arange(symbols)[:, None] - symbols / 2
        turn = 16 * math.pi * MAX_FREQUENCY * middle * _spread(FREQUENCIES)
        phase = 2 * math.pi * _spread(PHASES)
        # These take [real, imaginary] to each part of their product with exp(-j turn).
        parts = torch.cat([turn.cos(), turn.sin()]), torch.cat([-turn.sin(), turn.cos()])
        tables = {
            "matched": matched.float(),  # [three tokens, quarter symbols of the middle one]
            "timing_tones": timing.cos() * taper[:, None],
            "frequency_tones": torch.cat(parts, 1),
            "phase_tones": -torch.stack([phase.cos(), phase.sin()]),  # Points lie on diagonals.
            "lags": (torch.arange(ROW + self.per_symbol)[:, None] - torch.arange(ROW)).float(),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the frames at unit power, on the symbol clock and the carrier, and the fields."""
        power = mean_power(frames)
        level = (power.log() / (2 * LEVEL_STEP) + LEVELS / 2).round().clamp(0, LEVELS - 1)
        level = torch.where(power < math.inf, level, 0).flatten()
        frames = frames * power.rsqrt()
        timing = self._timing(frames)
        frames = self._advance(frames, timing / TIMINGS - 0.5)
        if not self.carrier:
            return frames, torch.stack([level, timing], 1)
        fields = torch.stack([level, timing, *self._frequency_and_phase(frames)], 1)
        return self._turn(frames, fields, -1), fields

    def restore(self, frames: Tensor, fields: Tensor) -> Tensor:
        if self.carrier:
            frames = self._turn(frames, fields, 1)
        level = fields[:, :1, None]
        gain = ((level - LEVELS / 2) * LEVEL_STEP).exp() * level.clamp(max=1)
        return gain * self._advance(frames, 0.5 - fields[:, 1] / TIMINGS)

    def _timing(self, frames: Tensor) -> Tensor:
        """A matched filter's output is strongest at the symbols."""
        filtered = self._filter(frames, self.matched)
        squares = filtered * filtered
        return ((squares[:, 0] + squares[:, 1]) @ self.timing_tones).argmax(1).float()

    def _frequency_and_phase(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The symbols' fourth power is a tone at four times the carrier."""
        real, imaginary = self._filter(frames, self.matched[:, ::4]).unbind(1)
        for _ in range(2):
            real, imaginary = real * real - imaginary * imaginary, 2 * real * imaginary
        tones = (torch.cat([real, imaginary], 1) @ self.frequency_tones).unflatten(1, (2, -1))
        squares = tones * tones
        frequency = (squares[:, 0] + squares[:, 1]).argmax(1)
        tone = tones.gather(2, frequency[:, None, None].expand(-1, 2, 1)).flatten(1)
        return frequency.float(), (tone @ self.phase_tones).argmax(1).float()

    def _filter(self, frames: Tensor, taps: Tensor) -> Tensor:
        """Each token's share is found first, since copying it beside its neighbours is slower."""
        before, own, after = (frames.unflatten(2, (-1, TOKEN)) @ part for part in taps.split(TOKEN))
        return (before[:, :, :-2] + own[:, :, 1:-1] + after[:, :, 2:]).flatten(2)

    def _advance(self, frames: Tensor, symbols: Tensor) -> Tensor:
        """By up to half a symbol either way, interpolating between two samples."""
        size = self.per_symbol
        weights = (1 - (self.lags.flatten() - (symbols[:, None] + 0.5) * size).abs()).relu()
        rows = functional.pad(frames, (size // 2, ROW - size // 2)).unflatten(2, (-1, ROW))
        rows = torch.cat([rows[:, :, :-1], rows[:, :, 1:, :size]], 3).flatten(1, 2)
        return (rows @ weights.unflatten(1, (-1, ROW))).view_as(frames)

    def _turn(self, frames: Tensor, fields: Tensor, sign: int) -> Tensor:
        """By the carrier. An angle is its token's plus its own, which spares most of the sines."""
        count, most = frames.shape[2], 4 * math.pi * MAX_FREQUENCY / self.per_symbol
        slope = (fields[:, 2:3] / FREQUENCIES - 0.5) * (sign * most)
        starts = slope * (torch.arange(0, count, TOKEN, device=frames.device) - count / 2)
        starts = starts + (fields[:, 3:] / PHASES - 0.5) * (sign * math.pi / 2)
        within = slope * torch.arange(TOKEN, device=frames.device).float()
        coarse = torch.stack([starts.cos(), starts.sin()], 1).transpose(1, 2)
        cosine, sine = within.cos(), within.sin()
        fine = torch.stack([cosine, -sine], 1), torch.stack([sine, cosine], 1)
        return _times(frames, *((coarse @ part).flatten(1) for part in fine))


def _spread(count: int) -> Tensor:
    return torch.arange(count) / count - 0.5
