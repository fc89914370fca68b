"""A block that hands each message to a function, and loses none when it stops."""

from collections.abc import Callable
from threading import RLock
from typing import TypeVar
from weakref import WeakSet

import pmt
from gnuradio import gr

from arraylab.errors import InputError

from .guarded_block import guarded_block

T = TypeVar("T")

_stopped: "WeakSet[message_sink]" = WeakSet()
_stopped_lock = RLock()


class message_sink(guarded_block):
    """`parse` raises InputError for a malformed message, which is logged and ignored.

    `flush` is called once the flowgraph has stopped and the last message has been handled.
    """

    def __init__(
        self,
        port: str,
        parse: Callable[[pmt.pmt_base], T],
        receive: Callable[[T], object],
        flush: Callable[[], object] = int,
    ) -> None:
        super().__init__([], [])
        self._port, self._parse, self._receive = pmt.intern(port), parse, receive
        self._flush = flush
        self.message_port_register_in(self._port)
        self.set_msg_handler(self._port, self.handle)
        self.msg_handlers.clear()  # It is found by name; the cycle would delay closing a radio.

    def handle(self, message: pmt.pmt_base) -> None:
        try:
            parsed = self._parse(message)
        except (InputError, UnicodeError) as problem:
            gr.logger(self.alias()).warn(f"ignored a message: {problem}")
        else:
            self.failure.attempt(self._receive, parsed)

    def start(self) -> bool:
        with _stopped_lock:
            _stopped.discard(self)
        return True

    def stop(self) -> bool:
        with _stopped_lock:
            _stopped.add(self)
            self._drain()
        return True

    def _drain(self) -> None:
        while not self.empty_p(self._port):
            self.handle(self.delete_head_nowait(self._port))
        self.failure.attempt(self._flush)


def deliver_last_messages() -> None:
    """For a block that sends messages from `stop()`, by when its readers may have stopped."""
    with _stopped_lock:
        for sink in list(_stopped):
            if not sink.empty_p(sink._port):
                sink._drain()
