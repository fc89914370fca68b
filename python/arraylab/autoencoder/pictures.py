"""What a radio autoencoder has learned: its code, its filters and its dense weights."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from arraylab.arrays import Floats
from arraylab.autoencoder.design import CodeDesign
from arraylab.autoencoder.fast_network import PHASE_STEP, TOKENS, FastAutoencoder
from arraylab.autoencoder.modulations import GFSK, pulse
from arraylab.autoencoder.paper_network import PaperAutoencoder
from arraylab.autoencoder.synchroniser import mean_power, turned
from arraylab.training.pictures import save

SHOWN_SAMPLES, SHOWN_ROWS = 264, 4

Network = PaperAutoencoder | FastAutoencoder


def draw_autoencoder(network: Network, frames: Tensor, design: CodeDesign, run: Path) -> None:
    with torch.no_grad():
        save(_example(network, frames[:1] * mean_power(frames[:1]).rsqrt()), run / "example.png")
        save(_dense_weights(network), run / "dense.png")
    save(_filters(network, frames, design), run / "filters.png")


def _example(network: Network, frame: Tensor) -> Figure:
    figure = Figure(figsize=(9, 6), layout="constrained")
    given, code, rebuilt = figure.subplots(3, height_ratios=(2, 1, 2))
    bits = network.encoder(frame)
    shown = slice(network.overlap, network.overlap + SHOWN_SAMPLES)  # after the fade
    for axes, title, samples in (
        (given, "Input", frame[0, :, network.context :]),
        (rebuilt, "Reconstruction from the bits", network.decoder(bits)[0]),
    ):
        axes.plot(samples[:, shown].T, label=["I", "Q"])
        axes.set(title=title, xlabel="Sample", ylim=(-2, 2))
    given.legend(loc="upper right", ncols=2)
    code.stairs(bits[0], np.arange(network.bits + 1) - 0.5, fill=True, color="0.7")
    code.set(title=f"Code: {network.bits} bits for {network.hop} samples", xlabel="Bit")
    if isinstance(network, PaperAutoencoder):
        code.plot(network.encoder.activations(frame)[0], "k.", clip_on=False)
        code.set_title(f"{code.get_title()}; the dots are before rounding")
    return figure


def _dense_weights(network: Network) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    rows = figure.subplots(SHOWN_ROWS, 2, sharex="col")
    for column, title, weights in (
        (rows[:, 0], "Encoder: weights into", network.encoder.dense.weight),
        (rows[:, 1], "Decoder: weights out of", network.decoder.dense.weight.T),
    ):
        for axes, row in zip(column, weights, strict=False):
            axes.plot(row.detach(), linewidth=1)
        column[0].set_title(f"{title} the first {SHOWN_ROWS} units")
        column[-1].set_xlabel("Weight")
    return figure


def _filters(network: Network, frames: Tensor, design: CodeDesign) -> Figure:
    if isinstance(network, PaperAutoencoder):
        titles = "Encoder's filters", "Decoder's filter"
        weights = network.encoder.filters.weight, network.decoder.filter.weight
        filters = [weight.detach().flatten(1).numpy() for weight in weights]
    else:
        titles = "What moves a code value", "What that value adds"
        filters = _mean_responses(network, frames)
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for axes, title, curves in zip(
        figure.subplots(1, 2, sharey=True), titles, filters, strict=True
    ):
        for curve in curves:
            peak = np.abs(curve).argmax()
            times = (np.arange(len(curve)) - peak) / design.samples_per_symbol
            axes.plot(times, curve / (curve[peak] or 1))
        if design.modulation:
            times = np.linspace(-5, 5, 201)
            true = pulse(design.modulation, times)
            name = "frequency pulse" if design.modulation == GFSK else "pulse"
            axes.plot(times, true / true.max(), "k--", linewidth=1, label=f"True {name}")
            axes.legend(loc="upper right")
        axes.set(title=title, xlabel="Symbols from the peak", xlim=(-5, 5))
    return figure


def _mean_responses(network: FastAutoencoder, frames: Tensor) -> list[Floats]:
    """It has no single filter, so these are the means over real frames, for its strongest value."""
    encoder, decoder, layout = network.encoder, network.decoder, network.encoder.layout
    frames, token = encoder.synchroniser(frames)[0], TOKENS // 2
    if layout.phases:  # Otherwise the frames' responses would cancel.
        frames = turned(frames, -PHASE_STEP * encoder.values(frames)[:, token, :1].detach())
    unsquashed: list[Tensor] = []  # The values themselves saturate, and so have no slope.
    with encoder.layers.register_forward_hook(lambda *call: unsquashed.append(call[2])):
        values = encoder.values(frames.requires_grad_()).detach()
    effects = []
    for index, levels in enumerate(layout.levels, layout.phases):
        lowest, highest = values.clone(), values.clone()
        lowest[:, token, index], highest[:, token, index] = 0, levels - 1
        effects.append((decoder.frames(highest) - decoder.frames(lowest)).detach().mean(0))
    strongest = int(torch.stack(effects).square().sum((1, 2)).argmax())
    (slopes,) = torch.autograd.grad(unsquashed[0][token::TOKENS, strongest].sum(), frames)
    responses = slopes.mean(0), effects[strongest]
    return [both[both.square().sum(1).argmax(), None].numpy() for both in responses]
