"""One array among emitters that stay at their frequencies, wherever it is tuned."""

from dataclasses import replace

import numpy as np

from arraylab.arrays import Complexes
from arraylab.frame import FrameShape
from arraylab.simulation.emitters import Emitter, reference_emitters
from arraylab.simulation.receiver import reference_receiver
from arraylab.simulation.recordings import NOISE_AMPLITUDE
from arraylab.simulation.scene import Truth, render

SHAPE = FrameShape()
LOOP_SAMPLES = 8 * SHAPE.samples
STRETCH_BINS = SHAPE.fft_size // 2  # Each stretch of spectrum is a reference scene.


class Airwaves:
    def __init__(self, antennas: int, seed: int) -> None:
        self._seed = seed
        self._receiver = reference_receiver(np.random.default_rng(seed), antennas)

    def hear(self, frequency: float, sample_rate: float) -> tuple[Complexes, list[Truth]]:
        """[antennas, count] samples that loop without a seam, and what is in them."""
        centre = frequency / sample_rate * SHAPE.fft_size
        nearest = round(centre / STRETCH_BINS)
        emitters = [
            replace(emitter, centre=offset)
            for stretch in range(max(nearest - 1, 0), nearest + 2)
            for emitter in self._emitters(stretch)
            if abs(offset := stretch * STRETCH_BINS + emitter.centre - centre) < SHAPE.fft_size / 2
        ]
        rng = np.random.default_rng((self._seed, round(frequency)))
        samples, truths = render(rng, self._receiver, emitters, LOOP_SAMPLES, SHAPE.fft_size)
        return samples * NOISE_AMPLITUDE, truths

    def _emitters(self, stretch: int) -> list[Emitter]:
        rng = np.random.default_rng((self._seed, stretch, 1))
        return reference_emitters(rng, STRETCH_BINS, LOOP_SAMPLES / SHAPE.fft_size)
