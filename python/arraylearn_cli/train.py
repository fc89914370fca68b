"""`arraylearn train-detector`"""

from importlib.util import find_spec
from pathlib import Path

import click

from arraylab.errors import InputError
from arraylab.training.recipe import Recipe
from arraylearn_cli import options
from arraylearn_cli.console import printable

TRAINING_PACKAGES = ("torch", "lightning", "onnxscript")


@click.command("train-detector", context_settings={"show_default": True})
@click.option("--out", type=options.PATH, metavar="RUN", required=True, help="New, or to resume.")
@click.option("--frames", type=options.COUNT, default=100_000, help="To simulate; 50 kB each.")
@click.option("--max-steps", type=options.COUNT, default=Recipe.steps, help="Batches to train on.")
@options.seed
def train_detector(out: Path, frames: int, max_steps: int, seed: int) -> None:
    """Train a detector on simulated scenes. The defaults make the shipped model."""
    if missing := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise InputError(f"training needs {', '.join(missing)}; run `make train` in the checkout")
    from arraylab.training import shipped

    recipe = Recipe(max_steps, min(max_steps, Recipe.steps_per_epoch), seed=seed)
    print(f"Wrote {printable(str(shipped.train_detector(out, frames, recipe)))}")
