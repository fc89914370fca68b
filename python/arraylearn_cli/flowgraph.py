"""Runs a flowgraph, with a progress bar, until it ends or Ctrl-C."""

import atexit
import gc
import os
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING

from arraylearn_cli.console import deferred_interrupt, progress_bar

if TYPE_CHECKING:
    from gnuradio import gr
    from gnuradio.arraylearn.radio_source import aligned_radio

POLL_SECONDS = 0.05


def run_to_end(
    flowgraph: "gr.top_block",
    samples_done: Callable[[], int],
    total: int,
    description: str = "Detecting",
    radio: "aligned_radio | None" = None,
) -> bool:
    """Returns false if the user stopped it.

    A live `radio` is stopped at `total`. If it fails or falls silent, its error is raised.
    """
    from gnuradio.arraylearn.apps import stop_radios

    outcome = Future[None]()

    def run() -> None:
        try:
            outcome.set_result(flowgraph.run())
        except Exception as error:
            outcome.set_exception(error)

    with deferred_interrupt() as interrupted:
        gc.freeze()  # GNU Radio makes garbage in each call of a Python block; spare the rest.
        runner = Thread(target=run, daemon=True)
        runner.start()
        with progress_bar(description, total) as advance:
            shown = 0
            while runner.is_alive():
                runner.join(POLL_SECONDS)
                advance((done := samples_done()) - shown)
                shown = done
                if radio:
                    radio.watch(POLL_SECONDS)
                if radio and radio.error and not stop_radios(flowgraph, [radio]):
                    atexit.register(os._exit, 1)  # Freeing the flowgraph would wait for ever.
                    raise radio.error
                if interrupted.is_set() or (radio and shown >= total):
                    stop_radios(flowgraph, [])
    outcome.result()
    if radio and radio.error and shown < total:
        raise radio.error
    return not interrupted.is_set()
