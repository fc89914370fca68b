"""The entry point: lists the subcommands, and turns failures into one line."""

import gc
import os
import sys
from importlib import import_module

# These are read when the libraries load. GNU Radio logs to standard output by default, and
# our blocks' errors are reported here instead. BLAS threads would only spin on such small
# matrices.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "critical")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from arraylab.errors import InputError
from arraylearn_cli.console import INTERRUPTED, flags, note

MODULES = {  # of each subcommand
    "autoencoder": "autoencoder",
    "calibrate": "calibrate",
    "compress": "compress",
    "decompress": "compress",
    "demo": "demo",
    "detect": "detect",
    "doctor": "doctor",
    "embed": "embed",
    "evaluate": "evaluate",
    "extract": "extract",
    "finetune": "train",
    "grc": "grc",
    "info": "info",
    "pretrain": "train",
    "record": "record",
    "simulate": "simulate",
    "train-detector": "train",
}


class Subcommands(click.Group):
    """Loads only the one that runs, so that it starts sooner, and `doctor` runs without NumPy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = import_module(f"arraylearn_cli.{MODULES[cmd_name]}")
        command = getattr(module, cmd_name.replace("-", "_"))
        for each in (command, *getattr(command, "commands", {}).values()):
            flags.update({str(p.name): p.opts[0] for p in each.params if p.opts[0][0] == "-"})
        return command


app = Subcommands(
    "arraylearn",
    help="Find, locate, extract and compress the signals that reach an antenna array.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many objects, and no garbage.
    try:
        app(sys.argv[1:] or ["--help"], standalone_mode=False)
    except click.UsageError as error:
        note(f"error: {error.format_message()}")
        sys.exit(error.exit_code)
    except (InputError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
    except ImportError as error:
        note(f"error: this install is incomplete ({error}); run `arraylearn doctor`")
        sys.exit(1)
    except MemoryError:
        note("error: out of memory")
        sys.exit(1)
    except click.Abort:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # Collecting at exit would take longer than a small file does.
