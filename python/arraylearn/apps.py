"""What the flowgraphs in apps/ and examples/ call from their Python Snippets."""

import io
import math
import os
import sys
import time
from collections.abc import Sequence
from threading import Thread
from types import TracebackType
from typing import Any

from gnuradio import gr

from arraylab.errors import InputError, with_flags
from arraylab.recording import limits

from .radio_source import aligned_radio
from .radios import catalogue
from .scheduler.failures import Failure

POLL_SECONDS = 0.1
STOPPING_SECONDS = 2  # A driver that takes longer is taken to be stuck.
OPTIONS = (
    "calibration",
    "classes",
    "device",
    "num_channels",
    "overwrite",
    "positions",
    "radio_options",
    "threshold",
)
FLAGS = {name: f"--{name.replace('_', '-')}" for name in OPTIONS} | {"sample_rate": "--rate"}


def report_errors_plainly() -> None:
    """From now on, bad input ends the program with one line and no traceback."""
    usual_hook = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            print(with_flags(f"error: {error}", FLAGS), file=sys.stderr)
        elif not isinstance(error, KeyboardInterrupt):
            usual_hook(kind, error, trace)

    sys.excepthook = report


def log_to_stderr() -> None:
    """GNU Radio and drivers log to standard output. This leaves it to Python's `print`."""
    # With no buffer, a broken pipe is not reported a second time at exit.
    sys.stdout = io.TextIOWrapper(io.FileIO(os.dup(1), "w"), write_through=True)
    os.dup2(2, 1)


def usual(radio: str) -> catalogue.Kind:
    """The radio's `num_channels` and `sample_rate`, unless the user says otherwise."""
    return catalogue.find(radio)


def check_seconds(seconds: float) -> None:
    limits.number(seconds, "--seconds", 0)


def count_samples(seconds: float, sample_rate: float) -> int:
    """At least one, unless `seconds` is 0, which sinks take to mean for ever."""
    return math.ceil(round(seconds * sample_rate, 3)) or int(seconds > 0)


def connect_every_antenna(flowgraph: gr.top_block) -> None:
    """GRC draws a fixed number of wires. From now on, the first stands for one an output."""
    connect = flowgraph.connect

    def connect_all(source: tuple[Any, int], sink: tuple[Any, int]) -> None:
        if source[1] == 0:
            for port in range(source[0].output_signature().max_streams()):
                connect((source[0], port), (sink[0], port))

    flowgraph.connect = connect_all


def stop_after(flowgraph: gr.top_block, seconds: float) -> None:
    """Stops it once a block fails or a radio is silent, or `seconds` after the radios begin.

    0 seconds means never. `raise_errors` must follow, since failures are no longer logged.
    """
    Failure.is_logged = False
    radios = [block for block in vars(flowgraph).values() if isinstance(block, aligned_radio)]

    def watch() -> None:
        deadline = None
        while not (error := _first_error(flowgraph)):
            time.sleep(POLL_SECONDS)
            for radio in radios:
                radio.watch(POLL_SECONDS)
            if deadline is None and all(radio.has_sent() for radio in radios):
                deadline = time.monotonic() + (seconds or math.inf) - POLL_SECONDS
            if deadline is not None and time.monotonic() >= deadline:
                flowgraph.stop()
                deadline = math.inf  # The watch goes on, since a driver may be stuck.
        if not stop_radios(flowgraph, radios):
            sys.excepthook(type(error), error, None)
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def stop_radios(flowgraph: gr.top_block, radios: Sequence[aligned_radio]) -> bool:
    """Stops the flowgraph. If a driver is stuck, returns false, and the process cannot exit well.

    The other blocks have stopped by then, so what they wrote is whole.
    """
    deadline = time.monotonic() + STOPPING_SECONDS
    stopper = Thread(target=flowgraph.stop, daemon=True)  # It would wait for a stuck start().
    stopper.start()
    stopper.join(STOPPING_SECONDS)
    while any(radio.is_running() for radio in radios):
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS / 10)
    return True


def raise_errors(flowgraph: gr.top_block) -> None:
    """A block that failed has ended the flowgraph; this makes the exit status say so."""
    if error := _first_error(flowgraph):
        raise error


def _first_error(flowgraph: gr.top_block) -> Exception | None:
    errors = (getattr(block, "error", None) for block in vars(flowgraph).copy().values())
    return next((error for error in errors if isinstance(error, Exception)), None)
