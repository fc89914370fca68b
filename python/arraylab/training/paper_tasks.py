"""The array paper's two tasks: channel in-painting, and bandwidths at known centres."""

import numpy as np
import torch
from torch import Tensor

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.frontend import standardised_stft
from arraylab.spectral.frame import FrameShape
from arraylab.training.frames import Frame
from arraylab.training.networks.paper import BandwidthHead, PaperDecoder, PaperEncoder, PaperNetwork
from arraylab.training.recipe import Design
from arraylab.training.task import Batch, Example, Losses, Panels, Task

EPSILON = 1e-6


def stft_example(frame: Frame, shape: FrameShape) -> Example:
    example = {"frames": standardised_stft(frame.read_finite(), shape)}
    if frame.bands is not None:
        example["widths"] = width_targets(frame.bands, shape.fft_size)
    return example


def width_targets(bands: Floats, fft_size: int) -> Floats:
    """[bins]: at each signal's centre, its width over the band's; elsewhere zero."""
    widths = np.zeros(fft_size, np.float32)
    centres = np.minimum(bands.mean(axis=1).astype(int), fft_size - 1)
    widths[centres] = np.diff(bands)[:, 0] / fft_size
    return widths


def bandwidth_loss(predicted: Tensor, widths: Tensor) -> Tensor:
    """Equation 1 of the paper, averaged over the frames."""
    known = widths > 0
    errors = torch.log(widths[known]) - torch.log(EPSILON + predicted[known])
    return errors.square().sum() / len(widths)


class InpaintingTask(Task):
    def __init__(self, design: Design) -> None:
        if design.antennas < 2:
            raise InputError("in-painting needs at least 2 antennas, and the recordings have 1")
        encoder = _encoder(design)
        super().__init__(PaperNetwork(encoder, PaperDecoder(design.antennas, design.depth)))
        self._crop = min(design.crop or design.shape.fft_size, design.shape.fft_size)

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        count, planes, _, bins = batch["frames"].shape
        starts = rng.integers(bins - self._crop + 1, size=count)
        crops = [f[..., s : s + self._crop] for f, s in zip(batch["frames"], starts, strict=True)]
        masked = rng.integers(planes // 2, size=(count, 1))
        kept = (np.arange(planes) // 2 != masked).astype(np.float32)
        return {"frames": np.stack(crops), "kept": kept[:, :, None, None]}

    def forward(self, batch: Batch) -> Losses:
        painted = self.network(batch["frames"] * batch["kept"])
        return {"error": torch.nn.functional.mse_loss(painted.float(), batch["frames"])}

    def panels(self, batch: Batch) -> Panels:
        frames, kept = batch["frames"][:1], batch["kept"][:1]
        masked = kept[0, :, 0, 0] == 0
        truth, painted = frames[0, masked], self.network(frames * kept)[0, masked]
        return {
            "The masked antenna, dB": _decibels(truth),
            "In-painted, dB": _decibels(painted),
            "The difference, dB": _decibels(painted - truth),
        }


class BandwidthTask(Task):
    def __init__(self, design: Design) -> None:
        encoder = _encoder(design)
        head = BandwidthHead(design.shape.slices >> (design.depth + 1))
        super().__init__(PaperNetwork(encoder, head))

    def forward(self, batch: Batch) -> Losses:
        return {"widths": bandwidth_loss(self.network(batch["frames"]), batch["widths"])}

    def panels(self, batch: Batch) -> Panels:
        widths = batch["widths"][0]
        predicted = self.network(batch["frames"][:1])[0] * (widths > 0)
        return {
            "The first antenna, dB": _decibels(batch["frames"][0, :2]),
            "Width at each known centre, over the band's": {
                "labelled": widths.numpy(),
                "predicted": predicted.numpy(),
            },
        }


def _encoder(design: Design) -> PaperEncoder:
    if design.shape.slices % (multiple := 2 << design.depth):
        raise InputError(
            f"`depth` {design.depth} needs a multiple of {multiple} slices, "
            f"not {design.shape.slices}"
        )
    return PaperEncoder(design.antennas, design.depth)


def _decibels(planes: Tensor) -> Floats:
    """[real and imaginary, slices, bins] -> [slices, bins]"""
    return 10 * np.log10(planes.square().sum(dim=0).numpy() + 1e-9)
