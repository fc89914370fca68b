"""The base of every Python block here."""

from collections.abc import Sequence
from typing import Any

from gnuradio import gr
from numpy.typing import NDArray

from . import lifetimes
from .arraylearn_python import use_count

WORK_DONE = -1

Items = list[NDArray[Any]]  # one array a port


class guarded_block(gr.basic_block):
    """Ends its flowgraph when it fails.

    If an exception escapes a Python block, GNU Radio lets the thread die without telling its
    neighbours, and the flowgraph hangs. Here it is logged, and kept in `error`.
    """

    def __init__(self, in_sig: Sequence[Any], out_sig: Sequence[Any]) -> None:
        lifetimes.release_unused()
        super().__init__(type(self).__name__, in_sig, out_sig)
        self.error: BaseException | None = None
        self._own_references = use_count(self.gateway)

    def to_basic_block(self) -> Any:
        lifetimes.hold(self, self.gateway, self._own_references)
        return super().to_basic_block()

    def handle_general_work(self, *arguments: Any) -> int:
        try:
            return int(super().handle_general_work(*arguments))
        except BaseException as error:  # even a listener's sys.exit()
            self.fail(error)
            return WORK_DONE

    def fail(self, error: BaseException) -> None:
        self.error = self.error or error
        gr.logger(self.alias()).error(str(error))
