"""Shares chunks among the cores, with a bounded number in hand."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from arraylab._core import default_threads

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH = 4  # Each hand-over between threads costs a tenth of a chunk's time.


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Generator[Result, None, None]:
    threads = default_threads()
    waiting: deque[Future[list[Result]]] = deque()
    remaining = iter(jobs)
    with ThreadPoolExecutor(threads) as pool:
        while batch := list(islice(remaining, BATCH)):
            waiting.append(pool.submit(list, map(work, batch)))
            if len(waiting) > 2 * threads:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
