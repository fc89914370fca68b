"""`arraylearn autoencoder train`"""

import hashlib
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from arraylab.arrays import Complexes
from arraylab.autoencoder import design as designs
from arraylab.autoencoder.bursts import BURST_EXAMPLES, Bursts, load_bursts
from arraylab.autoencoder.design import CodeDesign
from arraylab.errors import InputError
from arraylab.recording import ReadOptions
from arraylab.training.recipe import ARCHITECTURES, Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylearn_cli import options, training_options
from arraylearn_cli.autoencoder import data
from arraylearn_cli.console import note

HELD_OUT = 10  # One burst is held out for every ten that train.


@click.command()
@data.paths
@training_options.out
@click.option("--modulation", type=data.MODULATION, help="To simulate, or what DATA holds.")
@click.option("--arch", type=click.Choice(ARCHITECTURES), default="fast", show_default=True)
@data.samples_per_symbol
@click.option(
    "--bits",
    type=click.IntRange(designs.MIN_BITS, designs.MAX_BITS),
    help="For every 88 samples, with everything counted. [default: 44; 66 for 16qam]",
)
@click.option(
    "--levels",
    type=click.Choice(list(map(str, designs.LEVELS))),
    help="Of one value of the code. [default: to suit the modulation and the bits]",
)
@click.option(
    "--examples", type=data.EXAMPLES, help="Of 88 samples. [default: 250,000; paper 20,000]"
)
@click.option("--max-steps", type=options.COUNT, help="Batches. [default: 10,000; paper 25 epochs]")
@click.option("--learning-rate", type=click.FloatRange(0, 1e9, min_open=True))
@options.seed
@options.reading
def train(
    paths: list[Path],
    out: Path,
    modulation: str | None,
    arch: str,
    samples_per_symbol: int | None,
    bits: int | None,
    levels: str | None,
    examples: int | None,
    reading: ReadOptions,
    **optimising: Any,
) -> None:
    """Train on a simulated modulation, a saved data set, or recordings.

    Writes RUN/encoder.onnx and RUN/decoder.onnx.
    """
    paper = arch == "paper"
    if not (paths or modulation):
        raise InputError("give a --modulation to simulate, or DATA: a saved data set or recordings")
    if paper and (bits not in (None, designs.PAPER_BITS) or levels not in (None, "2")):
        raise InputError(f"--arch paper has {designs.PAPER_BITS} bits of 2 levels; use --arch fast")
    training_options.require_training_packages()
    recipe = training_options.recipe_from(
        designs.PAPER_RECIPE if paper else designs.FAST_RECIPE, optimising
    )
    drawn = recipe.max_steps * recipe.batch_size * (1 if paper else designs.FRAME_EXAMPLES)
    examples = examples or min(designs.PAPER_EXAMPLES if paper else designs.FAST_EXAMPLES, drawn)
    count = math.ceil(examples / BURST_EXAMPLES)
    count += max(count // HELD_OUT, 1)

    given = data.read(paths, reading, count) if paths else None
    if isinstance(given, Bursts):
        held = given.modulation, given.samples_per_symbol
        if (modulation or held[0], samples_per_symbol or held[1]) != held:
            raise InputError(f"{paths[0]}: holds {held[0]} at {held[1]} samples a symbol")
        modulation, samples_per_symbol = held
        given = given.received(designs.TRAINING_SNR_DB, recipe.seed)
    bits = designs.PAPER_BITS if paper else bits or designs.usual_bits(modulation or "")
    signal = modulation or "", samples_per_symbol or data.USUAL_SAMPLES_PER_SYMBOL, bits
    design = CodeDesign(arch, *signal, 2 if paper else int(levels or designs.usual_levels(*signal)))
    _train(given, count, examples, design, recipe, out)


def _train(
    given: Complexes | None,
    count: int,
    examples: int,
    design: CodeDesign,
    recipe: Recipe,
    run: Path,
) -> None:
    from arraylab.autoencoder.training import train_autoencoder
    from arraylab.training import processes

    settings = {"autoencoder": asdict(design), "recipe": asdict(recipe), "examples": examples}
    fingerprint = None if given is None else hashlib.sha256(given.tobytes()).hexdigest()[:16]
    report = note if processes.rank() == 0 else str
    with processes.leader_first():
        claim_run_folder(run, settings | {"data": fingerprint})
        if finished := (run / "encoder.onnx").exists():
            report("this run has already finished")
        elif given is None:
            if not (saved := run / "data.npz").exists():
                signal = design.modulation, design.samples_per_symbol
                seed = recipe.seed, data.TRAINING
                data.simulate(*signal, count * BURST_EXAMPLES, seed).save(saved)
            given = load_bursts(saved).received(designs.TRAINING_SNR_DB, recipe.seed)
    if not finished:
        assert given is not None
        held = max(len(given) // (HELD_OUT + 1), 1)
        used = min(examples, (len(given) - held) * BURST_EXAMPLES)
        report(f"training on {used:,} examples, with {held * BURST_EXAMPLES:,} to validate")
        train_autoencoder(given[:-held], given[-held:], examples, design, recipe, run)
    report(f"{run} holds encoder.onnx, decoder.onnx and their pictures")
