"""What to train, and how. It is apart from the networks so that `--help` need not load torch."""

import math
from dataclasses import dataclass

from arraylab.autoencoder.bursts import EXAMPLE_SAMPLES
from arraylab.training.recipe import Recipe

PAPER_BITS, PAPER_EXAMPLES, PAPER_EPOCHS, PAPER_BATCH = 44, 20_000, 25, 128
MIN_BITS, MAX_BITS = 22, 352
LEVELS = (2, 4, 8, 16)
# The fast model codes eight examples at once, so a frame's code is a whole number of bytes.
FRAME_EXAMPLES = 8
FRAME_SAMPLES = FRAME_EXAMPLES * EXAMPLE_SAMPLES
PAPER_STEPS = math.ceil(PAPER_EXAMPLES / PAPER_BATCH)
PAPER_RECIPE = Recipe(PAPER_EPOCHS * PAPER_STEPS, PAPER_STEPS, PAPER_BATCH, 3e-3, 2e-4, "adam")
FAST_EXAMPLES = 250_000
FAST_RECIPE = Recipe(10_000, 1000, 32, 5e-3, 0.01)
TRAINING_SNR_DB = 20


@dataclass(frozen=True)
class CodeDesign:
    arch: str
    modulation: str  # empty if unknown
    samples_per_symbol: int
    bits: int  # for every 88 samples, with everything counted
    levels: int  # of one value of the code


def usual_bits(modulation: str) -> int:
    """16-QAM's own bits would fill the paper's budget."""
    return 66 if modulation == "16qam" else PAPER_BITS


def usual_levels(modulation: str, samples_per_symbol: int, bits: int) -> int:
    """Binary, until the budget gives a symbol's I and Q more than two bits each."""
    depth = bits * samples_per_symbol // (2 * EXAMPLE_SAMPLES)
    return min(2 ** max(depth - 1, 2 if modulation == "16qam" else 1), LEVELS[-1])
