"""The flowgraphs that speed.py times: timed_flowgraphs.py stock|detector FILE..."""

import sys
from typing import Any

import numpy as np
from gnuradio import blocks, fft, gr

FFT_SIZE, SLICES = 2048, 32


class Standardise(gr.sync_block):
    """The array paper's last preprocessing step, as a user would write it."""

    def __init__(self, antennas: int) -> None:
        super().__init__("standardise", [(np.complex64, SLICES * FFT_SIZE)] * antennas, None)
        self._frame = np.empty((antennas, SLICES * FFT_SIZE), np.complex64)  # Reuse is far faster.

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        for frames in zip(*input_items, strict=True):
            tensor = np.stack(frames, out=self._frame).view(np.float32)
            tensor -= tensor.mean()
            tensor /= tensor.std()
        return len(input_items[0])


def stock(files: list[str]) -> None:
    top, sink = gr.top_block(), Standardise(len(files))
    for antenna, path in enumerate(files):
        top.connect(
            blocks.file_source(gr.sizeof_gr_complex * FFT_SIZE, path),
            fft.fft_vcc(FFT_SIZE, True, fft.window.hann(FFT_SIZE), True),
            blocks.stream_to_vector(gr.sizeof_gr_complex * FFT_SIZE, SLICES),
            (sink, antenna),
        )
    top.run()


def detector(files: list[str]) -> None:
    from gnuradio import arraylearn

    top, store = gr.top_block(), blocks.message_debug()
    block = arraylearn.signal_detector(len(files), sample_rate=50e6)
    for antenna, path in enumerate(files):
        top.connect(blocks.file_source(gr.sizeof_gr_complex, path), (block, antenna))
    top.msg_connect(block, "signals", store, "store")
    top.run()


if __name__ == "__main__":
    {"stock": stock, "detector": detector}[sys.argv[1]](sys.argv[2:])
