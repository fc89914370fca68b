"""The entry point: lists the subcommands, and turns failures into one line."""

import gc
import os
import signal
import sys
from functools import partial
from importlib import import_module
from types import FrameType

# These are read when the libraries load. GNU Radio logs to standard output by default, and
# our blocks' errors are reported here instead. BLAS threads would only spin on such small
# matrices.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "critical")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from arraylab.errors import InputError
from arraylearn_cli.console import DAMAGED, INTERRUPTED, NEEDS_GNU_RADIO, flags, note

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
    "label": "label",
    "novelty": "search",
    "pretrain": "train",
    "record": "record",
    "search": "search",
    "simulate": "simulate",
    "survey": "survey",
    "teach": "teach",
    "train-detector": "train",
    "train-encoder": "train",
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

    def invoke(self, ctx: click.Context) -> None:
        super().invoke(ctx)
        if any(is_damaged() for is_damaged in ctx.meta.get("damage_checks", ())):
            sys.exit(DAMAGED)


app = Subcommands(
    "arraylearn",
    help="Find, locate, name, extract and compress the signals that reach an antenna array.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def main() -> None:
    """SIGTERM and SIGHUP stop a command as Ctrl-C does, so that it tidies its files."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, stop)
            os.register_at_fork(after_in_child=partial(signal.signal, number, signal.SIG_DFL))
    try:
        _run()
    except SystemExit as end:
        sys.exit(128 + received[0] if received and end.code == INTERRUPTED else end.code)


def _run() -> None:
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
        if (error.name or "").partition(".")[0] in ("gnuradio", "pmt"):
            note(f"error: {NEEDS_GNU_RADIO}")
        else:
            note(f"error: this install is incomplete ({error}); run `arraylearn doctor`")
        sys.exit(1)
    except MemoryError:
        note("error: out of memory")
        sys.exit(1)
    except click.Abort:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # Collecting at exit would take longer than a small file does.
