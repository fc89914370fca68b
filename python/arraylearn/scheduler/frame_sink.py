"""The base of a block that takes one complex stream an antenna, frame by frame."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from weakref import WeakMethod, proxy

import pmt

from arraylab.arrays import Complexes
from arraylab.recording.timeline import Frame
from arraylab.spectral.frame import FrameShape, check_antennas

from ..arraylearn_python import frame_handler, unread_messages
from .failures import Failure, has_failed_reader
from .hier_block import hier_block
from .message_sink import deliver_last_messages, message_sink

T = TypeVar("T")


class frame_sink(hier_block):
    """Cuts, skips and counts frames as the front ends do. A subclass defines `process`.

    `process` and `finish` are called one at a time. What they raise is logged, is kept in
    `error`, and ends the flowgraph.
    """

    def __init__(
        self,
        num_antennas: int,
        shape: FrameShape,
        sample_rate: float = 0,
        frequency: float = 0,
        when_busy: str = "auto",
    ) -> None:
        check_antennas(num_antennas)
        name, this = type(self).__name__, proxy(self)  # A cycle through C++ is never collected.
        super().__init__(name, num_antennas, 0)
        self._handler = frame_handler(
            name,
            num_antennas,
            shape.samples,
            sample_rate,
            frequency,
            lambda frames, samples: this._on_frames(frames, samples),
            lambda: this._on_end(),
        )
        self._failure = Failure(self._handler.alias())
        self.set_when_busy(when_busy)
        self.connect_ports(num_antennas, self, self._handler)

    def process(self, frames: Sequence[Frame], samples: Sequence[Complexes]) -> None:
        """Antenna k's part of a frame is `samples[k][frame.offset :][: frame.length]`.

        The samples are lent for this call alone, and must not be changed.
        """
        raise NotImplementedError

    def finish(self) -> None:
        """Follows the last frame, when the stream ends or the flowgraph is stopped."""

    @property
    def error(self) -> BaseException | None:
        return self._failure.error

    def set_when_busy(self, policy: str) -> None:
        """`wait` for the block, `skip` frames, or `auto`: skip only those of a live radio."""
        self._handler.set_when_busy(policy)

    def frames_skipped(self) -> int:
        return self._handler.frames_skipped()

    def add_output(self, port: str) -> None:
        self._handler.message_port_register_out(pmt.intern(port))
        self.expose_output(self._handler, port)

    def add_input(
        self, port: str, parse: Callable[[pmt.pmt_base], T], receive: Callable[[T], object]
    ) -> None:
        """As `message_sink`, in a thread of its own. `receive` is a method of this block."""
        method: Callable[[], Any] = WeakMethod(receive)
        self.expose_input(message_sink(port, parse, lambda value: method()(value)), port)

    def has_readers(self, port: str) -> bool:
        return not pmt.is_null(self._handler.message_subscribers(pmt.intern(port)))

    def unread(self, port: str) -> int:
        """How many of its messages wait for the slowest reader."""
        return int(unread_messages(self._handler, port))

    def may_skip(self) -> bool:
        """Whether the stream is one that must not be held back."""
        return bool(self._handler.may_skip())

    def publish(self, port: str, message: pmt.pmt_base) -> None:
        self._handler.message_port_pub(pmt.intern(port), message)

    def _on_frames(self, frames: Sequence[Frame], samples: Sequence[Complexes]) -> bool:
        going_on = self._failure.attempt(self.process, frames, samples)
        return going_on and not has_failed_reader(self._handler)

    def _on_end(self) -> None:
        self._failure.attempt(self.finish)
        deliver_last_messages()
