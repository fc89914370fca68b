"""From antennas to stored embeddings in one block."""

from pathlib import Path

from arraylab.model import CPU, Model
from arraylab.spectral.frame import check_antennas

from .embedding_sink import embedding_sink
from .model_block import front_end_for
from .scheduler import hier_block


class array_embedder(hier_block):
    """Whichever front end the encoder asks for, and `embedding_sink`.

    `sample_rate` and `frequency` hold until the stream's tags say otherwise.
    """

    def __init__(
        self,
        num_antennas: int,
        model: Model | str | Path,
        path: str | Path,
        sample_rate: float = 0,
        frequency: float = 0,
        overwrite: bool = False,
        provider: str = CPU,
    ) -> None:
        check_antennas(num_antennas)
        encoder = model if isinstance(model, Model) else Model(model, provider)
        super().__init__("array_embedder", num_antennas, 0)
        self.front_end = front_end_for(encoder, num_antennas, sample_rate, frequency)
        self.sink = embedding_sink(encoder, path, overwrite)
        self.connect_ports(num_antennas, self, self.front_end)
        self.connect(self.front_end, self.sink)

    @property
    def error(self) -> BaseException | None:
        return self.sink.error

    def set_model(self, path: str | Path) -> None:
        self.sink.set_model(path)
