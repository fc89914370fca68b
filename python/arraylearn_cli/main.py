"""The entry point: lists the subcommands, and turns failures into one line."""

import os
import sys

# These are read when the libraries load. GNU Radio logs to standard output by default, and
# our blocks' errors are reported here instead. BLAS threads would only spin on such small
# matrices.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "critical")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import typer

from arraylab.errors import InputError
from arraylearn_cli import demo, detect, evaluate, info, simulate, train
from arraylearn_cli.console import note

app = typer.Typer(
    help="Find the signals in antenna-array recordings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    info.info,
    detect.detect,
    simulate.simulate,
    evaluate.evaluate,
    train.train_detector,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
