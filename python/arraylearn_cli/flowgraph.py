"""Runs a flowgraph, with a progress bar, until it ends or Ctrl-C."""

import gc
import signal
from collections.abc import Callable
from threading import Event, Thread
from typing import TYPE_CHECKING

from arraylearn_cli.console import progress_bar

if TYPE_CHECKING:
    from gnuradio import gr

POLL_SECONDS = 0.05


def run_to_end(
    flowgraph: "gr.top_block",
    samples_done: Callable[[], int],
    total: int,
    description: str = "Detecting",
    patience: float | None = None,
) -> bool:
    """Returns false if the user stopped it.

    `patience` is for a live source, which is stopped at `total`, or after that many seconds
    without a sample.
    """
    interrupted = Event()
    usual_handler = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        gc.freeze()  # GNU Radio makes garbage in each call of a Python block; spare the rest.
        flowgraph.start()
        waiter = Thread(target=flowgraph.wait)
        waiter.start()
        with progress_bar(description, total) as advance:
            shown, silence = 0, 0.0
            while waiter.is_alive():
                over = patience is not None and (shown >= total or silence > patience)
                if interrupted.is_set() or over:
                    flowgraph.stop()
                waiter.join(POLL_SECONDS)
                done = samples_done()
                # Polls are counted, since a clock would run on while the process is suspended.
                silence = 0 if done > shown else silence + POLL_SECONDS
                advance(done - shown)
                shown = done
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    return not interrupted.is_set()
