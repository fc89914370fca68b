"""What a user would write first: a Python block that calls the encoder once for each input."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


class _caller(gr.sync_block):
    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More are slower on so little work.
        self.session = onnxruntime.InferenceSession(model, options)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.hop, self.bits = (int(metadata[f"arraylearn.{key}"]) for key in ("hop", "bits"))
        self.window = np.zeros(self.session.get_inputs()[0].shape[2], np.complex64)
        super().__init__("caller", [(np.complex64, self.hop)], [(np.uint8, self.bits)])

    def work(self, input_items: Any, output_items: Any) -> int:
        for samples, out in zip(input_items[0], output_items[0], strict=True):
            self.window = np.concatenate([self.window[self.hop :], samples])
            planes = np.stack([self.window.real, self.window.imag])[None]
            out[:] = self.session.run(None, {"input": planes})[0][0]
        return len(output_items[0])


def one_call_encoder(model: Path) -> list[object]:
    """A chain of blocks from samples to packed bytes."""
    caller = _caller(model)
    return [
        blocks.stream_to_vector(gr.sizeof_gr_complex, caller.hop),
        caller,
        blocks.vector_to_stream(1, caller.bits),
        blocks.pack_k_bits_bb(8),
    ]
