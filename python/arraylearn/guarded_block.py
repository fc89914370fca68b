"""The base of every Python block here."""

from collections.abc import Sequence
from typing import Any

from gnuradio import gr
from numpy.typing import NDArray

WORK_DONE = -1

Items = list[NDArray[Any]]  # one array a port


class guarded_block(gr.basic_block):
    """Ends its flowgraph when it fails.

    If an exception escapes a Python block, GNU Radio lets the thread die without telling its
    neighbours, and the flowgraph hangs. Here it is logged, and kept in `error`.
    """

    def __init__(self, in_sig: Sequence[Any], out_sig: Sequence[Any]) -> None:
        super().__init__(type(self).__name__, in_sig, out_sig)
        self.error: Exception | None = None

    def handle_general_work(self, *arguments: Any) -> int:
        try:
            return int(super().handle_general_work(*arguments))
        except Exception as error:
            self.fail(error)
            return WORK_DONE

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        gr.logger(self.alias()).error(str(error))
