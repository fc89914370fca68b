"""What the flowgraphs in apps/ and examples/ call from their Python Snippets."""

import io
import math
import os
import sys
import time
from threading import Thread
from types import TracebackType

from gnuradio import gr

from arraylab.errors import InputError

POLL_SECONDS = 0.1


def report_errors_plainly() -> None:
    """From now on, bad input ends the program with one line and no traceback."""
    usual = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            print(f"error: {error}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report


def log_to_stderr() -> None:
    """GNU Radio and drivers log to standard output. This leaves it to Python's `print`."""
    # With no buffer, a broken pipe is not reported a second time at exit.
    sys.stdout = io.TextIOWrapper(io.FileIO(os.dup(1), "w"), write_through=True)
    os.dup2(2, 1)


def stop_after(flowgraph: gr.top_block, seconds: float) -> None:
    """Stops it after `seconds`, unless that is zero, or as soon as a block fails.

    A block with only message ports, such as a Detection Sink, cannot end a stream itself.
    """
    deadline = time.monotonic() + (seconds or math.inf)

    def watch() -> None:
        while (left := deadline - time.monotonic()) > 0 and not _first_error(flowgraph):
            time.sleep(min(left, POLL_SECONDS))
        flowgraph.stop()

    Thread(target=watch, daemon=True).start()


def raise_errors(flowgraph: gr.top_block) -> None:
    """A block that failed has ended the flowgraph; this makes the exit status say so."""
    if error := _first_error(flowgraph):
        raise error


def _first_error(flowgraph: gr.top_block) -> Exception | None:
    errors = (getattr(block, "error", None) for block in vars(flowgraph).copy().values())
    return next((error for error in errors if isinstance(error, Exception)), None)
