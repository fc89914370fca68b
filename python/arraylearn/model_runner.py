"""Runs any of our models from stream to stream."""

import math
from pathlib import Path

import numpy as np
from gnuradio import gr

from arraylab.errors import InputError
from arraylab.model import CPU, Model

from .model_block import model_block
from .scheduler import Items


class model_runner(model_block):
    """One item in and one out for each frame, with its tags: an encoder, in-painter or head.

    There is a port for each of the model's outputs. `vlens`, if given, are the lengths that the
    flowgraph expects of the input and of each output; a model that differs is refused.
    """

    def __init__(
        self, model: str | Path, provider: str = CPU, threads: int = 0, vlens: tuple[int, ...] = ()
    ) -> None:
        opened = Model(model, provider, threads)
        shapes = opened.item_shapes()
        if vlens and tuple(vlens) != (lengths := tuple(map(math.prod, shapes))):
            raise InputError(f"{model}: its vector lengths are {lengths}, not {tuple(vlens)}")
        types = [(np.float32, shape) for shape in shapes]
        super().__init__(opened, types[:1], types[1:])
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def general_work(self, input_items: Items, output_items: Items) -> int:
        count = min(len(input_items[0]), len(output_items[0]), self.largest_batch)
        for items, result in zip(output_items, self.model.run(input_items[0][:count]), strict=True):
            items[:count] = result
        self.copy_tags(self.nitems_read(0), count, len(output_items))
        self.consume_each(count)
        return count
