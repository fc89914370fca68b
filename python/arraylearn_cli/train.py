"""`arraylearn pretrain`, `finetune`, `train-detector` and `train-encoder`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording, find_recordings
from arraylab.signals import UNNAMED
from arraylab.spectral.frame import FrameShape
from arraylab.training import recipe as recipes
from arraylab.training.recipe import SHIPPED, Design
from arraylab.training.run_folder import read_design
from arraylearn_cli import options, training_options
from arraylearn_cli.console import note
from arraylearn_cli.training_options import recipe_from


@click.command()
@training_options.shared(*recipes.ARCHITECTURES, recipes.SIGNAL)
@click.option(
    "--objective",
    type=click.Choice(recipes.SIGNAL_OBJECTIVES),
    help=f"For --arch signal. [default: {recipes.SIGNAL_OBJECTIVES[0]}]",
)
@click.option("--crop", type=click.IntRange(16), metavar="BINS", help="Lightens the paper's model.")
def pretrain(
    paths: list[Path],
    out: Path,
    arch: str | None,
    objective: str | None,
    crop: int | None,
    depth: int | None,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
    **optimising: Any,
) -> None:
    """Learn an encoder from recordings, without labels. Writes RUN/encoder.onnx.

    With --arch signal it adapts the shipped encoder of single signals, for teach, search and embed.
    """
    if arch != "paper" and crop:
        raise InputError("--crop is for --arch paper")
    if arch == recipes.SIGNAL:
        if depth is not None:
            raise InputError("--depth is for --arch paper")
        recipe = recipe_from(recipes.PRETRAINING_RECIPES[arch], optimising)
        shape = FrameShape(fft_size or FrameShape.fft_size, slices or FrameShape.slices)
        return _pretrain_signals(paths, reading, shape, objective, recipe, out)
    if objective:
        raise InputError("--objective is for --arch signal")
    base = Design(arch or Design.arch, crop=crop)
    recordings, design = _plan(paths, reading, base, depth, fft_size, slices)
    recipe = recipe_from(recipes.PRETRAINING_RECIPES[design.arch], optimising)
    from arraylab.training import runs

    _announce(runs.pretrain(recordings, design, recipe, out, note))


@click.command()
@training_options.shared(*recipes.ARCHITECTURES)
@click.option(
    "--encoder",
    metavar="RUN",
    help=f"Start from an earlier run, or from `{SHIPPED}`. [default: from scratch]",
)
@click.option("--freeze", is_flag=True, help="Leave the encoder as it is.")
@options.fully_labelled
def finetune(
    paths: list[Path],
    out: Path,
    arch: str | None,
    encoder: str | None,
    freeze: bool,
    fully_labelled: bool,
    depth: int | None,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
    **optimising: Any,
) -> None:
    """Train a model on the labelled frames of recordings. Writes RUN/model.onnx."""
    if freeze and not encoder:
        raise InputError("--freeze needs an --encoder to freeze")
    base = Design(arch or Design.arch)
    if encoder == SHIPPED:
        base = Design(encoder=SHIPPED)
    elif encoder:
        folder = Path(encoder).parent if Path(encoder).is_file() else Path(encoder)
        base = replace(read_design(folder), encoder=str(folder.resolve()), crop=None)
    if arch not in (None, base.arch):
        raise InputError(f"{encoder}: is an encoder of the {base.arch} architecture, not {arch}")
    recordings, design = _plan(
        paths, reading, replace(base, freeze=freeze), depth, fft_size, slices
    )
    if encoder and base.arch == "paper" and design.antennas != base.antennas:
        raise InputError(
            f"{encoder}: made for {base.antennas} antennas, but {recordings[0].name} has "
            f"{design.antennas}"
        )
    if encoder and design.depth != base.depth:
        raise InputError(f"{encoder}: has depth {base.depth}, not {design.depth}")
    recipe = recipe_from(recipes.finetuning_recipe(design), optimising)
    from arraylab.training import runs

    result = runs.finetune(recordings, design, recipe, out, fully_labelled, note)
    labels = (each.fields.get("core:label") for one in recordings for each in one.annotations)
    if any(label not in (None, UNNAMED) for label in labels):
        note("it learned where signals are, not their names; `arraylearn teach` learns those")
    _announce(result)


@click.command("train-detector", context_settings={"show_default": True})
@training_options.out
@click.option("--frames", type=options.COUNT, default=80_000, help="To simulate; 120 kB each.")
@click.option("--max-steps", type=options.COUNT, default=recipes.DETECTOR_RECIPE.max_steps)
@options.seed
def train_detector(out: Path, frames: int, **optimising: Any) -> None:
    """Train a detector on simulated scenes. The defaults make the shipped model."""
    training_options.require_training_packages()
    from arraylab.training import shipped

    _announce(shipped.train_detector(out, frames, recipe_from(recipes.DETECTOR_RECIPE, optimising)))


@click.command("train-encoder", context_settings={"show_default": True})
@training_options.out
@click.option(
    "--transmitters",
    type=options.COUNT,
    default=recipes.ENCODER_TRANSMITTERS,
    help="To simulate; 13 kB each.",
)
@click.option("--max-steps", type=options.COUNT, default=recipes.ENCODER_RECIPE.max_steps)
@options.seed
def train_encoder(out: Path, transmitters: int, **optimising: Any) -> None:
    """Train a signal encoder on simulated bursts. The defaults make the shipped one."""
    training_options.require_training_packages()
    from arraylab.training import signal_runs

    recipe = recipe_from(recipes.ENCODER_RECIPE, optimising)
    _announce(signal_runs.train_encoder(out, transmitters, recipe))


def _pretrain_signals(
    paths: list[Path],
    reading: ReadOptions,
    shape: FrameShape,
    objective: str | None,
    recipe: recipes.Recipe,
    out: Path,
) -> None:
    training_options.require_training_packages()
    options.accept(recordings := find_recordings(paths, reading), need_signal=True)
    from arraylab.training import signal_runs

    objective = objective or recipes.SIGNAL_OBJECTIVES[0]
    _announce(signal_runs.pretrain(recordings, shape, objective, recipe, out, note))


def _plan(
    paths: list[Path],
    reading: ReadOptions,
    base: Design,
    depth: int | None,
    fft_size: int | None,
    slices: int | None,
) -> tuple[list[Recording], Design]:
    """Opens the recordings, and fits the design to them and to the flags."""
    training_options.require_training_packages()
    if depth is not None and base.arch != "paper":
        raise InputError("--depth is for --arch paper")
    recordings = find_recordings(paths, reading)
    options.accept(recordings, need_rate=False, need_signal=True)
    first = recordings[0]
    for other in recordings:
        if other.num_channels != first.num_channels:
            raise InputError(
                f"{other.name}: has {other.num_channels} antennas, but {first.name} has "
                f"{first.num_channels}; train on one array, or pick with --channels"
            )
    shape = FrameShape(fft_size or base.shape.fft_size, slices or base.shape.slices)
    depth = base.depth if depth is None else depth
    return recordings, replace(base, antennas=first.num_channels, shape=shape, depth=depth)


def _announce(result: Path) -> None:
    from arraylab.training import processes

    if processes.rank() == 0:
        note(f"the result is {result}; loss.png and example.png are beside it")
