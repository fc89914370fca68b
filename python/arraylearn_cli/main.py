"""The entry point: lists the subcommands, and turns failures into one line."""

import gc
import os
import sys

# These are read when the libraries load. GNU Radio logs to standard output by default, and
# our blocks' errors are reported here instead. BLAS threads would only spin on such small
# matrices.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "critical")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from arraylab.errors import InputError
from arraylearn_cli import demo, detect, embed, evaluate, info, record, simulate, train
from arraylearn_cli.console import INTERRUPTED, note

app = click.Group(
    "arraylearn",
    help="Find the signals in antenna-array recordings.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        demo.demo,
        detect.detect,
        embed.embed,
        evaluate.evaluate,
        info.info,
        record.record,
        simulate.simulate,
        train.finetune,
        train.pretrain,
        train.train_detector,
    ],
)


def main() -> None:
    try:
        app(sys.argv[1:] or ["--help"], standalone_mode=False)
    except click.UsageError as error:
        note(f"error: {error.format_message()}")
        sys.exit(error.exit_code)
    except (InputError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
    except ImportError as error:
        if not (error.name or "").startswith(("gnuradio", "pmt")):
            raise
        note(f"error: this needs GNU Radio and our blocks ({error}); run `make install`")
        sys.exit(1)
    except click.Abort:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # Collecting at exit would take longer than a small file does.
