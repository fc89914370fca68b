"""Keeps each Python block alive for as long as a flowgraph uses it.

A flowgraph holds only the C++ half of a block. If the Python half is collected, the process
crashes. So a block is held here once it is connected, and let go when a later block is made
and nothing in C++ refers to it any more.
"""

import atexit
from collections.abc import Callable
from typing import Any

from ..arraylearn_python import use_count

_held: dict[int, tuple[object, Any, int]] = {}


def hold(block: object, core: Any, own_references: int) -> None:
    """`core` is the C++ half, to which the block itself has `own_references`."""
    _held[id(block)] = block, core, own_references


def watch_for_failure() -> Callable[[], bool]:
    """The result says whether any of our blocks has failed since this call."""

    def errors() -> list[BaseException]:
        found = (getattr(block, "error", None) for block, _, _ in _held.copy().values())
        return [error for error in found if isinstance(error, BaseException)]

    earlier = {id(error): error for error in errors()}
    return lambda: any(id(error) not in earlier for error in errors())


@atexit.register
def release_unused() -> None:
    # Freeing a hierarchical block leaves its parts unused in turn.
    while unused := [key for key, (_, core, own) in _held.copy().items() if use_count(core) <= own]:
        for key in unused:
            _held.pop(key, None)
