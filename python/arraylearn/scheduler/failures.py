"""Ends a flowgraph when a Python block fails.

If an exception escapes a block, GNU Radio lets the thread die without telling its neighbours,
and the flowgraph hangs. A block with only message ports has no stream to end, so those that send
to it end theirs.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import pmt
from gnuradio import gr

_failed: "WeakValueDictionary[str, Failure]" = WeakValueDictionary()  # by the block's alias


class Failure:
    """A block's first error, if it has had one."""

    is_logged = True  # A program that reports errors itself turns this off.

    def __init__(self, alias: str) -> None:
        self._alias = alias
        self.error: BaseException | None = None

    def record(self, error: BaseException) -> None:
        self.error = self.error or error
        _failed[self._alias] = self
        if self.is_logged:
            gr.logger(self._alias).error(str(error))

    def attempt(self, action: Callable[..., object], *arguments: object) -> bool:
        """Returns whether the block may go on. After an error, nothing is attempted."""
        if self.error is None:
            try:
                action(*arguments)
            except BaseException as error:  # even a listener's sys.exit()
                self.record(error)
        return self.error is None


def has_failed_reader(block: Any) -> bool:
    """Whether a block that gets this one's messages has failed."""
    if not _failed:
        return False
    for port in pmt.to_python(block.message_ports_out()):
        readers = block.message_subscribers(pmt.intern(port))
        if any(str(pmt.car(pmt.nth(n, readers))) in _failed for n in range(pmt.length(readers))):
            return True
    return False
