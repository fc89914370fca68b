"""How each radio autoencoder learns. Both rebuild what was received; neither sees a clean copy."""

import math
from functools import partial

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.autoencoder.coders import planes
from arraylab.autoencoder.design import PAPER_BITS, CodeDesign
from arraylab.autoencoder.fast_network import TOKENS, FastAutoencoder, Quantiser
from arraylab.autoencoder.modulations import GFSK
from arraylab.autoencoder.paper_network import PAPER_FEATURES, PaperAutoencoder
from arraylab.autoencoder.synchroniser import mean_power
from arraylab.training.task import Batch, Example, Losses, Task

# The paper names these regularisers but not their strengths. L2 is the recipe's weight decay.
# Heavy noise and dropout are what drive the code to 0 and 1, so that it survives rounding.
PAPER_NOISE, PAPER_SPARSITY, FEATURE_DROPOUT, CODE_DROPOUT = 0.5, 1e-2, 0.8, 0.1
NOISIER_SHARE, NOISIER_SNR_DB = 0.15, (3, 20)
MIN_MOVEMENT = 0.05
SOFT_SHARE, SHARPNESS = 0.92, (2, 10)  # Rounding is exact for the rest of the run.


class Windows:
    """Every `stride`th window of each stretch, up to `limit`."""

    def __init__(self, stretches: Complexes, length: int, stride: int, limit: int = 0) -> None:
        self._windows = sliding_window_view(stretches, length, axis=1)[:, ::stride]
        total = self._windows.shape[0] * self._windows.shape[1]
        self._count = min(limit or total, total)

    def __len__(self) -> int:
        return self._count

    def take(self, indices: Integers) -> Example:
        samples = planes(self._windows[np.divmod(indices, self._windows.shape[1])])
        # Within a batch, strong examples still count for more than a recording's pauses.
        return {"samples": samples / np.sqrt(mean_power(torch.from_numpy(samples)).mean().item())}


class PaperTask(Task):
    network: PaperAutoencoder

    def __init__(self) -> None:
        super().__init__(PaperAutoencoder())

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        if not training:
            return batch
        samples = batch["samples"]
        return batch | {
            "noisy": samples + _noise(rng, samples, PAPER_NOISE),
            "kept_features": _dropout(rng, (len(samples), PAPER_FEATURES), FEATURE_DROPOUT),
            "kept_code": _dropout(rng, (len(samples), PAPER_BITS), CODE_DROPOUT),
        }

    def forward(self, batch: Batch) -> Losses:
        samples, encoder, decoder = batch["samples"], self.network.encoder, self.network.decoder
        with torch.autocast(samples.device.type, enabled=False):  # bf16 is slower at this size.
            if self.training:
                code = encoder.activations(batch["noisy"], batch["kept_features"])
                rebuilt = decoder(code * batch["kept_code"])
            else:  # The run keeps the weights whose rounded code does best.
                rebuilt = decoder(code := encoder(samples))
        error = rebuilt * mean_power(samples).sqrt() - samples
        return {"error": 2 * error.square().mean(), "sparsity": PAPER_SPARSITY * code.mean()}


class FastTask(Task):
    network: FastAutoencoder

    def __init__(self, design: CodeDesign) -> None:
        super().__init__(FastAutoencoder(design))
        self._design = design

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        if not training:
            return batch
        real, imaginary = batch["samples"].transpose(1, 0, 2)
        turns = np.exp(2j * np.pi * rng.random((len(real), 1))).astype(np.complex64)
        samples = planes((real + 1j * imaginary) * turns)
        noisy, count = samples.copy(), round(NOISIER_SHARE * len(samples))
        levels = 10 ** (-rng.uniform(*NOISIER_SNR_DB, (count, 1, 1)) / 20)
        noisy[:count] += _noise(rng, noisy[:count], levels)
        code_shape = len(samples), TOKENS, len(self.network.encoder.layout.levels)
        return {
            "samples": samples,
            "noisy": noisy,
            "dither": rng.random(code_shape, np.float32) - 0.5,
        }

    def forward(self, batch: Batch) -> Losses:
        samples, context = batch["samples"], self.network.context
        quantise: Quantiser = _rounded
        if self.training and self.progress < SOFT_SHARE:
            sharpness = np.interp(self.progress, (0, 1), SHARPNESS)
            quantise = partial(_dithered, dither=batch["dither"], sharpness=float(sharpness))
        error = self.network(batch.get("noisy", samples), quantise) - samples[..., context:-context]
        fade = self.network.decoder.fade
        losses = {"error": 2 * (error.square() * fade).mean()}
        if self._design.modulation == GFSK:
            # Its bits are in how it moves over a symbol, which a low index makes easy to neglect.
            lag = self._design.samples_per_symbol
            wrong, true = (x[..., lag:] - x[..., :-lag] for x in (error, samples))
            weights = fade[lag:].minimum(fade[:-lag]) / (mean_power(true) + MIN_MOVEMENT)
            losses["movement"] = (wrong.square() * weights).mean()
        return losses


def _rounded(values: Tensor) -> Tensor:
    """Only the decoder learns now: passing gradients straight through makes the encoder drift."""
    return values.detach().round()


def _dithered(values: Tensor, dither: Tensor, sharpness: float) -> Tensor:
    """Becomes rounding as it sharpens, and has true gradients on the way."""

    def softly_rounded(values: Tensor) -> Tensor:
        middle = values.floor() + 0.5
        return middle + torch.tanh(sharpness * (values - middle)) / (2 * math.tanh(sharpness / 2))

    return softly_rounded(softly_rounded(values) + dither)


def _dropout(rng: np.random.Generator, shape: tuple[int, int], share: float) -> Floats:
    return (rng.random(shape, np.float32) >= share) * np.float32(1 / (1 - share))


def _noise(rng: np.random.Generator, samples: Floats, levels: Floats | float) -> Floats:
    """At `levels` times each example's own."""
    scale = levels * np.sqrt(np.mean(samples**2, axis=(1, 2), keepdims=True))
    return rng.standard_normal(samples.shape, np.float32) * scale.astype(np.float32)
