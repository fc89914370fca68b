"""Training settings. They are apart from the loop so that `--help` need not load torch."""

from dataclasses import dataclass, field
from typing import Literal

from arraylab.spectral.frame import FrameShape

ARCHITECTURES = ("fast", "paper")
SIGNAL, SIGNAL_OBJECTIVES = "signal", ("neighbours", "contrastive")  # the encoder of single signals
SHIPPED = "shipped"  # in place of a run folder, to start from the shipped model


@dataclass(frozen=True)
class Recipe:
    """How to optimise.

    `muon` warms up, holds, and decays to zero at the last step. `adam` is the array paper's:
    the rate falls tenfold after 10 epochs without progress, and training stops after 30.
    """

    max_steps: int
    steps_per_epoch: int | None  # between validations and checkpoints; None is one pass
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05
    optimiser: Literal["muon", "adam"] = "muon"
    seed: int = 0


UNTIL_IT_STOPS = 1_000_000
DETECTOR_RECIPE = Recipe(26_000, 1000, 64, 4e-3)
ENCODER_RECIPE, ENCODER_TRANSMITTERS = Recipe(7000, 1000, 128, 3e-3), 120_000
PRETRAINING_RECIPES = {
    "fast": Recipe(3000, 250, 32, 4e-3),
    SIGNAL: Recipe(300, 100, 256, 5e-4),
    "paper": Recipe(UNTIL_IT_STOPS, None, 16, 1e-3, 0, "adam"),
}


@dataclass(frozen=True)
class Design:
    """What to train."""

    arch: str = "fast"
    antennas: int = 4
    shape: FrameShape = field(default_factory=FrameShape)
    depth: int = 2  # the paper's residual blocks
    crop: int | None = None  # bins that the paper's pretraining sees of each frame
    encoder: str | None = None  # a run folder, or SHIPPED
    freeze: bool = False


def finetuning_recipe(design: Design) -> Recipe:
    if design.arch == "paper":
        return Recipe(UNTIL_IT_STOPS, None, 16, 1e-2, 0, "adam")
    if design.encoder == SHIPPED:  # It has much to forget, and little to learn.
        return Recipe(200, 20, 16, 2e-4)
    if design.encoder:
        return Recipe(300, 30, 16, 2e-3 if design.freeze else 1e-3)
    return Recipe(600, 60, 16, 4e-3)
