"""`arraylearn train-detector`"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from arraylab.errors import InputError
from arraylab.training.recipe import Recipe
from arraylearn_cli import options
from arraylearn_cli.console import printable

TRAINING_PACKAGES = ("torch", "lightning", "onnxscript")


def train_detector(
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or a run to resume.")],
    frames: Annotated[int, Option(min=1, help="Frames to simulate; 45 kB each.")] = 100_000,
    max_steps: Annotated[int, Option(min=1, help="Batches to train on.")] = Recipe.steps,
    seed: options.Seed = Recipe.seed,
) -> None:
    """Train a detector on simulated scenes. The defaults make the shipped model."""
    if missing := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise InputError(f"training needs {', '.join(missing)}; run `make train` in the checkout")
    from arraylab.training import shipped

    recipe = Recipe(max_steps, min(max_steps, Recipe.steps_per_epoch), seed=seed)
    print(f"Wrote {printable(str(shipped.train_detector(out, frames, recipe)))}")
