"""Training settings. This is apart from the loop so that `--help` need not load torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    steps: int = 40_000
    steps_per_epoch: int = 1000  # An epoch ends with validation and a checkpoint.
    batch_size: int = 48
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    seed: int = 0
