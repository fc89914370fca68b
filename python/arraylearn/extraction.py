"""A flowgraph that takes one band of a recording to a file: beamformed, tuned and decimated."""

import math
from collections.abc import Callable

import numpy as np
from gnuradio import blocks, filter, gr
from gnuradio.filter import firdes

from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.excerpts import Excerpt
from arraylab.frame import FrameShape
from arraylab.recording import Recording

from .arraylearn_python import beamformer, reserve_output
from .scheduler import WORK_DONE, Items, guarded_block

BUFFER_SAMPLES = 1 << 19
MOST_DECIMATION = 4096
NARROWEST = 1 / 128  # of the output rate: a sharper filter would take too long
# These are in widths of the band. The filter spares its roll-off, beyond the 99% edges.
USUAL_RATE, LEAST_RATE, CUTOFF, TRANSITION = 2, 1.1, 0.8, 0.3


def choose_decimation(width: float, rate: float, asked: int | None = None) -> int:
    most = int(np.clip(rate / (LEAST_RATE * width), 1, MOST_DECIMATION))
    if asked and asked > most:
        raise InputError(f"a band {width:.6g} Hz wide can be decimated by at most {most}")
    return asked or int(np.clip(rate / (USUAL_RATE * width), 1, most))


class extraction(gr.top_block):
    """Hands `write` the output, whose sample n stands for the excerpt's n * decimation."""

    def __init__(
        self,
        recording: Recording,
        excerpt: Excerpt,
        decimation: int,
        write: Callable[[Complexes], object],
        shape: FrameShape,
    ) -> None:
        super().__init__("extraction")
        rate, antennas = recording.require_sample_rate(), recording.num_channels
        taps = _low_pass((excerpt.upper - excerpt.lower) / rate, decimation)
        delay = len(taps) // 2
        outputs = math.ceil(excerpt.length / decimation)
        self.source = excerpt_source(recording, excerpt, outputs * decimation + delay)
        self.sink = function_sink(write)
        tuning = excerpt.lower, excerpt.upper, rate, excerpt.centre
        beam = beamformer(antennas, *tuning, shape.fft_size, shape.slices)
        for antenna in range(antennas):
            self.connect((self.source, antenna), (beam, antenna))
        offset = excerpt.middle - excerpt.centre
        tuner = filter.freq_xlating_fir_filter_ccf(decimation, taps, offset, rate)
        settled = blocks.skiphead(gr.sizeof_gr_complex, delay // decimation)
        for block in (tuner, settled):
            reserve_output(block, 0, BUFFER_SAMPLES // 4)
        self.connect(beam, tuner, settled, self.sink)


def _low_pass(width: float, decimation: int) -> list[float]:
    """Its delay is a whole number of output samples. `width` is a share of the rate."""
    width = max(width, 1 / (USUAL_RATE * MOST_DECIMATION), NARROWEST / decimation)
    if decimation == 1 and CUTOFF * width >= 0.5:
        return [1.0]
    cutoff = min(CUTOFF * width, 0.5 / decimation)
    taps = firdes.low_pass(1, 1, cutoff, min(TRANSITION * width, 1 / decimation - width))
    return np.pad(taps, -(len(taps) // 2) % decimation).tolist()


class excerpt_source(guarded_block):
    """Plays an excerpt, and then silence to flush the filters, until `total` samples."""

    def __init__(self, recording: Recording, excerpt: Excerpt, total: int) -> None:
        super().__init__([], [np.complex64] * recording.num_channels)
        self._recording, self._excerpt, self._total = recording, excerpt, total
        self.samples_read = 0
        for port in range(recording.num_channels):
            reserve_output(self.gateway, port, BUFFER_SAMPLES)

    def general_work(self, input_items: Items, output_items: Items) -> int:
        done = self.samples_read
        count = min(len(output_items[0]), self._total - done)
        heard = max(min(count, self._excerpt.length - done), 0)
        if heard:
            outputs = [output[:heard] for output in output_items]
            self._recording.read_into(self._excerpt.start + done, outputs)
        for output in output_items:
            output[heard:count] = 0
        self.samples_read += count
        return count or WORK_DONE


class function_sink(guarded_block):
    def __init__(self, write: Callable[[Complexes], object]) -> None:
        super().__init__([np.complex64], [])
        self._write = write

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    def general_work(self, input_items: Items, output_items: Items) -> int:
        self._write(input_items[0])
        self.consume_each(len(input_items[0]))
        return 0
