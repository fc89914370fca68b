"""What the flowgraphs in apps/ and examples/ call from their Python Snippets."""

import io
import math
import os
import sys
import time
from threading import Thread
from types import TracebackType

from gnuradio import gr

from arraylab.errors import InputError, with_flags
from arraylab.recording import limits

from .radio_source import SILENCE_SECONDS, aligned_radio

POLL_SECONDS = 0.1


def report_errors_plainly() -> None:
    """From now on, bad input ends the program with one line and no traceback."""
    usual = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            print(with_flags(f"error: {error}", {"overwrite": "--overwrite"}), file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report


def log_to_stderr() -> None:
    """GNU Radio and drivers log to standard output. This leaves it to Python's `print`."""
    # With no buffer, a broken pipe is not reported a second time at exit.
    sys.stdout = io.TextIOWrapper(io.FileIO(os.dup(1), "w"), write_through=True)
    os.dup2(2, 1)


def check_seconds(seconds: float) -> None:
    limits.number(seconds, "--seconds", 0)


def stop_after(flowgraph: gr.top_block, seconds: float) -> None:
    """Stops it after `seconds`, unless that is zero, or once a block fails or a radio is silent.

    A block with only message ports, such as a Detection Sink, cannot end a stream itself.
    """
    deadline = time.monotonic() + (seconds or math.inf)
    radios = [block for block in vars(flowgraph).values() if isinstance(block, aligned_radio)]

    def watch() -> None:
        heard, silence = [0] * len(radios), [0.0] * len(radios)
        while (left := deadline - time.monotonic()) > 0 and not _first_error(flowgraph):
            time.sleep(min(left, POLL_SECONDS))
            for index, radio in enumerate(radios):
                sent = radio.aligner.nitems_written(0)
                silence[index] = silence[index] + POLL_SECONDS if sent == heard[index] else 0
                heard[index] = sent
                if silence[index] > SILENCE_SECONDS:
                    radio.error = InputError(f"{radio.description}: stopped sending samples")
        flowgraph.stop()

    Thread(target=watch, daemon=True).start()


def raise_errors(flowgraph: gr.top_block) -> None:
    """A block that failed has ended the flowgraph; this makes the exit status say so."""
    if error := _first_error(flowgraph):
        raise error


def _first_error(flowgraph: gr.top_block) -> Exception | None:
    errors = (getattr(block, "error", None) for block in vars(flowgraph).copy().values())
    return next((error for error in errors if isinstance(error, Exception)), None)
