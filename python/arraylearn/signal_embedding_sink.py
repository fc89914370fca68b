"""Stores each signal's embedding."""

from pathlib import Path

import pmt
from gnuradio import gr

from arraylab.arrays import Floats
from arraylab.embedding.store import EmbeddingWriter, SignalIndexRow
from arraylab.errors import InputError

from .messages import read_fields
from .scheduler import lifetimes, message_sink


class signal_embedding_sink(message_sink):
    """As `embedding_sink`, for the messages of a `signal_detector` that has `embeddings`."""

    def __init__(self, path: str | Path, overwrite: bool = False) -> None:
        from arraylab.embedding.encoder import EMBEDDING_SIZE

        shape = (EMBEDDING_SIZE,)
        self.writer = writer = EmbeddingWriter(Path(path), shape, overwrite, SignalIndexRow._fields)
        self._run_failed = lifetimes.watch_for_failure()

        def store(parsed: tuple[Floats | None, SignalIndexRow]) -> None:
            values, row = parsed
            if values is None or values.shape != shape:
                raise InputError("a message has no embedding; give the detector `embeddings`")
            writer.append(values, [row])

        super().__init__("signals", _parse, store)

    def _drain(self) -> None:
        super()._drain()
        try:
            self.writer.finish(bool(self.error), self._run_failed(), gr.logger(self.alias()).warn)
        except InputError as error:
            self.fail(error)


def _parse(message: pmt.pmt_base) -> tuple[Floats | None, SignalIndexRow]:
    fields = read_fields(message)
    box = (fields[name] for name in SignalIndexRow._fields[:4])
    row = SignalIndexRow(*box, fields.get("time_ns"), fields.get("encoder_sha256", ""))  # type: ignore[call-arg]
    return fields.get("embedding"), row
