"""The base of the blocks that run an ONNX model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr

from arraylab.errors import InputError
from arraylab.model import Model
from arraylab.model_card import COVARIANCE, STFT

from .arraylearn_python import multichannel_stft, spatial_covariance
from .scheduler import guarded_block, reserve_output

MOST_BUFFERED_BATCH = 16
BATCH_BYTES = 3 << 19  # of input; larger batches only spill out of the cache


class model_block(guarded_block):
    """Takes frames in batches when it is behind, and never waits to fill one."""

    def __init__(self, model: Model, in_sig: Sequence[Any], out_sig: Sequence[Any]) -> None:
        super().__init__(in_sig, out_sig)
        self.model = model
        self.samples_done = 0
        self.largest_batch = max(BATCH_BYTES // np.dtype(in_sig[0]).itemsize, 2)
        frames = 2 * min(self.largest_batch, MOST_BUFFERED_BATCH) + 1
        for port in range(len(out_sig)):
            reserve_output(self.gateway, port, frames)

    def set_model(self, path: str | Path) -> None:
        """Replaces the model between two batches. One that does not fit is refused."""
        model, old = Model(path, self.model.provider, self.model.threads), self.model
        model.require(old.card.task, old.card.front_end)
        self.adopt(model)
        self.model = model

    def adopt(self, model: Model) -> None:
        """Refuses a replacement, or gets ready for it."""
        if (new := model.item_shapes()) != (old := self.model.item_shapes()):
            raise InputError(f"{model.name}: its tensors are {new}, but this block's are {old}")

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def copy_tags(self, first_input: int, count: int, outputs: int) -> None:
        for tag in self.get_tags_in_range(0, first_input, first_input + count):
            for port in range(outputs):
                offset = self.nitems_written(port) + tag.offset - first_input
                self.add_item_tag(port, offset, tag.key, tag.value)


def front_end_for(
    model: Model, num_antennas: int, sample_rate: float = 0, frequency: float = 0
) -> gr.basic_block:
    """The block that feeds an encoder, set up as the model asks."""
    model.require_antennas(num_antennas)
    shape = model.card.shape
    arguments = (num_antennas, shape.fft_size, shape.slices, sample_rate, frequency)
    if model.card.front_end == STFT:
        return multichannel_stft(*arguments)
    model.require(model.card.task, COVARIANCE)
    return spatial_covariance(*arguments, outputs=["features"])
