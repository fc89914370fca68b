"""A radio autoencoder's whole run: from samples to its two ONNX files and its pictures."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from arraylab.arrays import Complexes
from arraylab.autoencoder.design import CodeDesign
from arraylab.autoencoder.pictures import draw_autoencoder
from arraylab.autoencoder.synchroniser import TINY_POWER
from arraylab.autoencoder.tasks import FastTask, PaperTask, Windows
from arraylab.model_card import DECODE, ENCODE, CodeCard
from arraylab.training import processes
from arraylab.training.export import export_network
from arraylab.training.loop import fit
from arraylab.training.pictures import save_losses
from arraylab.training.recipe import Recipe

TRAINING_STRIDE = 5  # odd, so that frames start at every place in a symbol
RARE_SHARE, RARE_REPEATS, SPECTRUM_BINS = 0.03, 10, 64
MAX_VALIDATION_EXAMPLES, EXPORT_EXAMPLES = 2000, 33


def train_autoencoder(
    training: Complexes,
    validation: Complexes,
    examples: int,
    design: CodeDesign,
    recipe: Recipe,
    run: Path,
) -> None:
    """Trains on [stretches, samples], in a folder that has been claimed."""
    # At this size more threads mostly wait for each other, and on a busy machine they crawl.
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    task = PaperTask() if design.arch == "paper" else FastTask(design)
    network = task.network
    described = design.arch, design.modulation, design.samples_per_symbol
    lengths = network.bits, network.hop, network.overlap, network.context
    card = CodeCard(ENCODE, *described, 0, *lengths)
    if design.arch == "paper":
        windows = Windows(training, card.window, card.hop, examples)
    else:
        windows = Windows(_with_more_of_the_rare(training), card.window, TRAINING_STRIDE)
    held_out = Windows(validation, card.window, card.hop, MAX_VALIDATION_EXAMPLES)
    fit(task, [windows], held_out, recipe, run)
    if processes.rank() > 0:
        return

    weights = b"".join(weight.detach().numpy().tobytes() for weight in network.parameters())
    card = replace(card, pair=zlib.crc32(weights))
    chosen = np.linspace(0, len(held_out) - 1, EXPORT_EXAMPLES, dtype=int)
    frames = torch.from_numpy(held_out.take(chosen)["samples"])
    save_losses(run)
    draw_autoencoder(network, frames, design, run)
    with torch.no_grad():
        bits = network.encoder(frames)
    export_network(
        network.decoder, bits, ["samples"], replace(card, task=DECODE), run / "decoder.onnx"
    )
    # Written last, so that it marks a finished run.
    export_network(network.encoder, frames, ["bits"], card, run / "encoder.onnx")


def _with_more_of_the_rare(stretches: Complexes) -> Complexes:
    """Repeats those with the least usual spectra. Deep fades are few, and hold most bit errors."""
    spectra = np.stack(
        [np.mean(np.abs(np.fft.fft(s.reshape(-1, SPECTRUM_BINS))) ** 2, axis=0) for s in stretches]
    )
    spectra /= spectra.sum(axis=1, keepdims=True) + TINY_POWER
    oddness = np.abs(spectra - spectra.mean(axis=0)).sum(axis=1)
    rare = np.argsort(-oddness)[: int(RARE_SHARE * len(stretches))]
    return np.concatenate([stretches, *[stretches[rare]] * RARE_REPEATS])
