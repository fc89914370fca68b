"""Runs a flowgraph, with a progress bar, until it ends or Ctrl-C."""

import signal
from collections.abc import Callable
from threading import Event, Thread

from gnuradio import gr

from arraylearn_cli.console import progress_bar

POLL_SECONDS = 0.05


def run_to_end(
    flowgraph: gr.top_block,
    samples_done: Callable[[], int],
    total: int,
    description: str = "Detecting",
    live: bool = False,
) -> bool:
    """Returns false if the user stopped it. A live source is stopped at `total`."""
    interrupted = Event()
    usual_handler = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        flowgraph.start()
        waiter = Thread(target=flowgraph.wait)
        waiter.start()
        with progress_bar(description, total) as advance:
            shown = 0
            while waiter.is_alive():
                if interrupted.is_set() or (live and shown >= total):
                    flowgraph.stop()
                waiter.join(POLL_SECONDS)
                done = samples_done()
                advance(done - shown)
                shown = done
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    return not interrupted.is_set()
