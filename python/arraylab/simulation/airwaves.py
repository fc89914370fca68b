"""One array among emitters that stay at their frequencies, wherever it is tuned."""

from dataclasses import replace

import numpy as np

from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.simulation.emitters import Emitter, reference_emitters
from arraylab.simulation.presets import TRAFFIC, Preset
from arraylab.simulation.receiver import reference_receiver
from arraylab.simulation.recordings import NOISE_AMPLITUDE, Simulation
from arraylab.simulation.scene import Truth, render
from arraylab.spectral.frame import FrameShape

SHAPE = FrameShape()
LOOP_SAMPLES = 8 * SHAPE.samples
STRETCH_BINS = SHAPE.fft_size // 2  # Each stretch of spectrum is a reference scene.


class Airwaves:
    """With `traffic`, one of the traffic presets, it hears that wherever it is tuned."""

    def __init__(self, antennas: int, seed: int, traffic: str = "") -> None:
        names = [preset.value for preset in TRAFFIC]
        if traffic and traffic not in names:
            raise InputError(f"the traffic must be one of {', '.join(names)}, not {traffic!r}")
        self._seed, self._traffic = seed, Preset(traffic) if traffic else None
        self._receiver = reference_receiver(np.random.default_rng(seed), antennas)

    def hear(self, frequency: float, sample_rate: float) -> tuple[Complexes, list[Truth]]:
        """[antennas, count] samples that loop without a seam, and what is in them."""
        rng = np.random.default_rng((self._seed, round(frequency)))
        if self._traffic:
            count = max(TRAFFIC[self._traffic].frames, 32) * SHAPE.samples
            simulation = Simulation(self._traffic, sample_rate=sample_rate)
            samples, truths = simulation.scene(rng, (self._seed,), self._receiver, count)
            return samples * NOISE_AMPLITUDE, truths
        centre = frequency / sample_rate * SHAPE.fft_size
        nearest = round(centre / STRETCH_BINS)
        emitters = [
            replace(emitter, centre=offset)
            for stretch in range(max(nearest - 1, 0), nearest + 2)
            for emitter in self._emitters(stretch)
            if abs(offset := stretch * STRETCH_BINS + emitter.centre - centre) < SHAPE.fft_size / 2
        ]
        samples, truths = render(rng, self._receiver, emitters, LOOP_SAMPLES, SHAPE.fft_size)
        return samples * NOISE_AMPLITUDE, truths

    def _emitters(self, stretch: int) -> list[Emitter]:
        rng = np.random.default_rng((self._seed, stretch, 1))
        return reference_emitters(rng, STRETCH_BINS, LOOP_SAMPLES / SHAPE.fft_size)
