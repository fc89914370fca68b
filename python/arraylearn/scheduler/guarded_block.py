"""The base of every Python block here."""

from collections.abc import Sequence
from typing import Any

from gnuradio import gr
from numpy.typing import NDArray

from ..arraylearn_python import use_count
from . import lifetimes
from .failures import Failure, has_failed_reader

WORK_DONE = -1

Items = list[NDArray[Any]]  # one array a port


class guarded_block(gr.basic_block):
    """When it fails, it logs the exception, keeps it in `error`, and ends its flowgraph."""

    def __init__(self, in_sig: Sequence[Any], out_sig: Sequence[Any]) -> None:
        lifetimes.release_unused()
        super().__init__(type(self).__name__, in_sig, out_sig)
        self.failure = Failure(self.alias())
        self._own_references = use_count(self.gateway)

    @property
    def error(self) -> BaseException | None:
        return self.failure.error

    def to_basic_block(self) -> Any:
        lifetimes.hold(self, self.gateway, self._own_references)
        return super().to_basic_block()

    def handle_general_work(self, *arguments: Any) -> int:
        if has_failed_reader(self.gateway):
            return WORK_DONE
        try:
            return int(super().handle_general_work(*arguments))
        except BaseException as error:  # even a listener's sys.exit()
            self.fail(error)
            return WORK_DONE

    def fail(self, error: BaseException) -> None:
        self.failure.record(error)
