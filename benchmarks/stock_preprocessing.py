"""The array paper's preprocessing, as a user would assemble it: FFT blocks, then NumPy."""

from typing import Any

import numpy as np
from gnuradio import blocks, fft, gr

from workload import SLICES, Workload


class Standardise(gr.sync_block):
    def __init__(self, antennas: int, values: int) -> None:
        super().__init__("standardise", [(np.complex64, values)] * antennas, None)
        self._frame = np.empty((antennas, values), np.complex64)  # Reuse is far faster.

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        for frames in zip(*input_items, strict=True):
            tensor = np.stack(frames, out=self._frame).view(np.float32)
            tensor -= tensor.mean()
            tensor /= tensor.std()
        return len(input_items[0])


def preprocess(work: Workload) -> None:
    top, size = gr.top_block(), work.fft_size
    sink = Standardise(work.antennas, SLICES * size)
    for antenna, source in enumerate(work.stock_sources(top, size)):
        top.connect(
            source,
            fft.fft_vcc(size, True, fft.window.hann(size), True),
            blocks.stream_to_vector(gr.sizeof_gr_complex * size, SLICES),
            (sink, antenna),
        )
    top.run()
