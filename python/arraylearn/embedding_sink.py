"""Stores each frame's embedding."""

from pathlib import Path

import numpy as np
from gnuradio import gr

from arraylab.embedding.store import EmbeddingWriter, IndexRow
from arraylab.errors import InputError
from arraylab.model import CPU, Model
from arraylab.model_card import EMBED

from .model_block import model_block
from .scheduler import Items, lifetimes
from .tags import read_frames


class embedding_sink(model_block):
    """Runs an encoder, and writes `path`, a NumPy file, with a CSV index beside it.

    Both are whole after every batch, so they open after a kill, and while the flowgraph runs.
    With `overwrite`, earlier files are replaced once the flowgraph stops without a failure.
    The last four arguments, if given, say what will feed the block, so that a model made for
    something else is refused at once.
    """

    def __init__(
        self,
        model: Model | str | Path,
        path: str | Path,
        overwrite: bool = False,
        provider: str = CPU,
        front_end: str = "",
        fft_size: int = 0,
        slices: int = 0,
        num_antennas: int = 0,
    ) -> None:
        model = model if isinstance(model, Model) else Model(model, provider)
        model.require(EMBED, front_end or None)
        model.frame_shape(fft_size, slices)
        model.require_antennas(num_antennas)
        frame_shape, embedding_shape = model.item_shapes()[:2]
        super().__init__(model, [(np.float32, frame_shape)], [])
        self.writer = EmbeddingWriter(Path(path), embedding_shape, overwrite)
        self._run_failed = lifetimes.watch_for_failure()

    def general_work(self, input_items: Items, output_items: Items) -> int:
        count, first = min(len(input_items[0]), self.largest_batch), self.nitems_read(0)
        frames = read_frames(self.get_tags_in_range(0, first, first + count), first, count)
        model = self.model  # It may be replaced meanwhile, and the index must name the right one.
        rows = [IndexRow.of(frame, model.sha256) for frame in frames]
        self.writer.append(model.run(input_items[0][:count])[0], rows)
        self.samples_done = frames[-1].start + frames[-1].length
        self.consume_each(count)
        return 0

    def stop(self) -> bool:
        try:
            self.writer.finish(bool(self.error), self._run_failed(), gr.logger(self.alias()).warn)
        except InputError as error:
            self.fail(error)
        return True
