"""What the flowgraphs in apps/ and examples/ call from their Python Snippets."""

import sys
from threading import Timer
from types import TracebackType

from gnuradio import gr

from arraylab.errors import InputError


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


def stop_after(flowgraph: gr.top_block, seconds: float) -> None:
    """Zero means never."""
    if seconds > 0:
        timer = Timer(seconds, flowgraph.stop)
        timer.daemon = True
        timer.start()


def raise_errors(flowgraph: gr.top_block) -> None:
    """A block that failed has ended the flowgraph; this makes the exit status say so."""
    for block in vars(flowgraph).values():
        if isinstance(error := getattr(block, "error", None), Exception):
            raise error
