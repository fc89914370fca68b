"""Everything that is not a result goes to standard error."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from arraylab.errors import with_flags
from arraylab.wording import describe_dropped_frames

T = TypeVar("T")

NEEDS_GNU_RADIO = (
    "this needs GNU Radio and our blocks: install GNU Radio 3.10 with its headers, then "
    "gr-arraylearn again, or run `arraylearn doctor`"
)
INTERRUPTED = 130  # the exit status after Ctrl-C
DAMAGED = 3  # the exit status when the work was done, but some input was damaged or unreadable

flags = {"sample_rate": "--rate"}  # for each parameter; the subcommand that runs adds its own


def note(text: str) -> None:
    print(f"arraylearn: {printable(with_flags(text, flags))}", file=sys.stderr)


def note_dropped_frames(count: int) -> None:
    if count:
        note(describe_dropped_frames(count))


def printable(text: str) -> str:
    """Names and metadata must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. Only a terminal gets one."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)


def tracked(description: str, items: Sequence[T]) -> Iterable[T]:
    with progress_bar(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def deferred_interrupt() -> Iterator[Event]:
    """Ctrl-C sets the event, so that the work can stop where its results are whole."""
    interrupted = Event()

    def on_interrupt(*_: object) -> None:
        if interrupted.is_set():  # A second one stops whatever is waiting.
            raise KeyboardInterrupt
        interrupted.set()

    usual_handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual_handler)
