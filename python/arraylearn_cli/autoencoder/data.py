"""Where the autoencoder's subcommands get their samples."""

from functools import partial
from pathlib import Path

import click

from arraylab.arrays import Complexes
from arraylab.autoencoder import bursts as data_sets
from arraylab.autoencoder.bursts import Bursts, load_bursts
from arraylab.autoencoder.modulations import CONSTELLATIONS, SAMPLES_PER_SYMBOL
from arraylab.autoencoder.recorded import MIN_STRETCHES, read_stretches
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, find_recordings
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import tracked

# Parts of the seed, so that no subcommand makes the bursts of another.
SIMULATING, TRAINING, EVALUATING = range(3)
USUAL_SAMPLES_PER_SYMBOL = 8

paths = click.argument("paths", metavar="[DATA]...", nargs=-1, type=options.PATH)
MODULATION = click.Choice(list(CONSTELLATIONS), case_sensitive=False)
EXAMPLES = click.IntRange(1, data_sets.MAX_EXAMPLES)
samples_per_symbol = click.option(
    "--samples-per-symbol",
    type=click.Choice(list(map(str, SAMPLES_PER_SYMBOL))),
    callback=lambda _, __, text: text and int(text),
    help=f"[default: {USUAL_SAMPLES_PER_SYMBOL}]",
)


def simulate(
    modulation: str, per_symbol: int | None, examples: int, seed: tuple[int, int]
) -> Bursts:
    from gnuradio.arraylearn.simulated_bursts import simulate_bursts

    per_symbol = per_symbol or USUAL_SAMPLES_PER_SYMBOL
    return simulate_bursts(modulation, per_symbol, examples, seed, partial(tracked, "Simulating"))


def read(paths: list[Path], reading: ReadOptions, most: int) -> Bursts | Complexes:
    """Up to `most` bursts of a saved data set, or as many stretches of recordings."""
    if not any(path.suffix.lower() == data_sets.SUFFIX for path in paths):
        recordings = find_recordings(paths, reading)
        options.accept(recordings, need_rate=False, need_signal=True)
        return read_stretches(recordings, most)
    if len(paths) > 1:
        raise InputError("a saved data set must be the only DATA")
    bursts = load_bursts(paths[0])
    if len(bursts.clean) < MIN_STRETCHES:
        raise InputError(
            f"{paths[0]}: too short: it has {plural(len(bursts.clean), 'burst')}, "
            f"and the autoencoder needs {MIN_STRETCHES}"
        )
    return bursts[: max(most, MIN_STRETCHES)]
