"""`arraylearn autoencoder evaluate`"""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arraylab.autoencoder.bursts import BURST_EXAMPLES, EXAMPLE_SAMPLES, Bursts
from arraylab.autoencoder.recorded import MIN_STRETCHES
from arraylab.errors import InputError
from arraylab.recording import ReadOptions
from arraylearn_cli import options
from arraylearn_cli.autoencoder import data
from arraylearn_cli.console import printable, tracked

if TYPE_CHECKING:
    from arraylab.autoencoder.evaluation import Score

USUAL_SNRS_DB, LARGEST_SNR_DB, MAX_SNRS = (0, 5, 10, 15, 20, 30), 100, 100
COLUMNS = {
    "input_snr_db": ("input (dB)", "g"),
    "snr_db": ("SNR (dB)", ".2f"),
    "snr_to_input_db": ("to input (dB)", ".2f"),
    "evm": ("EVM", ".1%"),
    "ber": ("BER", ".1e"),
    "spoilt_bursts": ("bursts with errors", ".1%"),
}


def _snr_list(text: str) -> list[float]:
    try:
        values = sorted(set(map(float, text.replace(",", " ").split())))
    except ValueError:
        raise click.BadParameter(f"give numbers such as 10,20,30, not {text!r}") from None
    if not (0 < len(values) <= MAX_SNRS and all(abs(v) <= LARGEST_SNR_DB for v in values)):
        raise click.BadParameter(f"give 1 to {MAX_SNRS} numbers within {LARGEST_SNR_DB} dB of zero")
    return values


@click.command()
@data.paths
@click.option(
    "--model",
    "runs",
    metavar="RUN",
    multiple=True,
    required=True,
    help="A run folder, or the shipped qpsk, gfsk or 16qam. Repeat it to compare.",
)
@click.option("--snr", "snrs", type=_snr_list, metavar="DB,...", help="[default: 0,5,10,15,20,30]")
@click.option("--examples", type=data.EXAMPLES, default=20_000, show_default=True, help="To score.")
@click.option("--plot", type=options.PATH, metavar="PNG", help="Draw the scores against SNR.")
@options.as_json
@options.seed
@options.overwrite
@options.reading
def evaluate(
    paths: list[Path],
    runs: list[str],
    snrs: list[float] | None,
    examples: int,
    plot: Path | None,
    as_json: bool,
    seed: int,
    overwrite: bool,
    reading: ReadOptions,
) -> None:
    """Score models from their bits, beside no coder and tuned classical coders.

    Without DATA, it simulates new bursts of the model's modulation.
    """
    from arraylab.autoencoder import evaluation
    from arraylab.autoencoder.coders import Autoencoder
    from arraylab.autoencoder.score_plot import plot_scores
    from arraylab.plots.signals import check_plot_target

    if plot:
        check_plot_target(plot, overwrite)
    models = {run: Autoencoder(run) for run in runs}
    card, bits = models[runs[0]].card, evaluation.bits_per_example(models[runs[0]])
    for run, model in models.items():
        if (its_bits := evaluation.bits_per_example(model)) != bits:
            raise InputError(f"{run}: has {its_bits} bits, but {runs[0]} has {bits}")
    if not paths and not card.modulation:
        raise InputError(f"{runs[0]}: its modulation is unknown, so give DATA to score it on")
    count = math.ceil(examples / BURST_EXAMPLES)
    count = max(count + min(count, evaluation.TUNING_BURSTS), MIN_STRETCHES)
    if paths:
        given = data.read(paths, reading, count)
    else:
        signal = card.modulation, card.samples_per_symbol
        given = data.simulate(*signal, count * BURST_EXAMPLES, (seed, data.EVALUATING))

    title = f"{bits} bits for {EXAMPLE_SAMPLES} samples"
    if isinstance(given, Bursts):
        title = f"{given.modulation}, {given.samples_per_symbol} samples a symbol, {title}"
        rounds = tracked("Scoring", snrs or USUAL_SNRS_DB)
        scores = [score for snr in rounds for score in evaluation.score_bursts(models, given, snr)]
    elif snrs or plot:
        raise InputError("--snr and --plot need simulated bursts; a recording has its own noise")
    else:
        scores = evaluation.score_stretches(models, given)
    if as_json:
        print(*(json.dumps(asdict(score)) for score in scores), sep="\n")
    else:
        _print_table(title, scores)
    if plot:
        plot_scores(scores, title, plot, overwrite)


def _print_table(title: str, scores: "list[Score]") -> None:
    rows = [asdict(score) for score in scores]
    columns = {key: column for key, column in COLUMNS.items() if rows[-1][key] is not None}
    width = max(len(printable(row["coder"])) for row in rows)
    print(title + (f"; BER over {scores[0].bits:,} bits" if scores[0].bits else ""), end="\n\n")
    print(" " * width, *(f"{name:>8}" for name, _ in columns.values()), sep="  ")
    for row in rows:
        cells = (
            ("-" if row[key] is None else format(row[key], style)).rjust(max(len(name), 8))
            for key, (name, style) in columns.items()
        )
        name, settings = printable(row["coder"]).ljust(width), printable(row["settings"])
        print("  ".join([name, *cells, settings]).rstrip())
