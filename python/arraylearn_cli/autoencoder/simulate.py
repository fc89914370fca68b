"""`arraylearn autoencoder simulate`"""

from pathlib import Path

import click

from arraylab.autoencoder import bursts as data_sets
from arraylab.autoencoder.bursts import BURST_EXAMPLES
from arraylab.errors import InputError
from arraylab.files import check_new_file
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.autoencoder import data
from arraylearn_cli.console import note


@click.command()
@click.option("--modulation", type=data.MODULATION, required=True)
@click.option("--out", type=options.PATH, metavar="FILE.npz", required=True)
@data.samples_per_symbol
@click.option(
    "--examples", type=data.EXAMPLES, default=22_000, show_default=True, help="Of 88 samples."
)
@options.seed
@options.overwrite
def simulate(
    modulation: str,
    out: Path,
    samples_per_symbol: int | None,
    examples: int,
    seed: int,
    overwrite: bool,
) -> None:
    """Save modulated bursts with their bits, for a machine that has no GNU Radio."""
    if out.suffix.lower() != data_sets.SUFFIX:
        raise InputError(f"{out}: a data set's name must end in {data_sets.SUFFIX}")
    check_new_file(out, overwrite=overwrite)
    bursts = data.simulate(modulation, samples_per_symbol, examples, (seed, data.SIMULATING))
    bursts.save(out, overwrite)
    note(f"wrote {plural(len(bursts.clean), 'burst')} of {BURST_EXAMPLES} examples to {out}")
