"""The base of every hierarchical block here."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

from gnuradio import gr

from ..arraylearn_python import use_count
from . import lifetimes


class hier_block(gr.hier_block2):
    """Has a complex port for each channel. It lasts as long as its flowgraph, and no longer."""

    def __init__(self, name: str, inputs: int, outputs: int) -> None:
        lifetimes.release_unused()
        signatures = (gr.io_signature(n, n, gr.sizeof_gr_complex) for n in (inputs, outputs))
        super().__init__(name, *signatures)
        self._message_edges: list[tuple[Any, str, Any, str]] = []
        self._own_references = use_count(self._impl)

    def to_basic_block(self) -> Any:
        lifetimes.hold(self, self._impl, self._own_references)
        return self._impl.to_basic_block()

    def connect_ports(self, count: int, *blocks: object) -> None:
        for source, sink in pairwise(blocks):
            for port in range(count):
                self.connect((source, port), (sink, port))

    def expose_input(self, block: Any, port: str) -> None:
        self.message_port_register_hier_in(port)
        self._connect_messages(self, block, port)

    def expose_output(self, block: Any, port: str) -> None:
        self.message_port_register_hier_out(port)
        self._connect_messages(block, self, port)

    def _connect_messages(self, source: Any, sink: Any, port: str) -> None:
        before = use_count(self._impl)
        self.msg_connect(source, port, sink, port)
        self._own_references += use_count(self._impl) - before
        self._message_edges.append((source.to_basic_block(), port, sink.to_basic_block(), port))

    def __del__(self) -> None:
        # Its message ports make the C++ half refer to itself, which would keep a radio open.
        if "_message_edges" in vars(self):
            for edge in self._message_edges:
                # For an input, GNU Radio removes the edge and then complains of its port.
                with suppress(RuntimeError):
                    self._impl.primitive_msg_disconnect(*edge)
            self._impl.disconnect_all()
