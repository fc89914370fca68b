"""The fast model's pretext: unmixing frames that have no labels.

benchmarks/pretexts.py compares it with the pretexts that it beat.
"""

from collections.abc import Callable

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.energy import EnergyDetector
from arraylab.frontend import antenna_weights, spectra
from arraylab.simulation.draws import chance, from_db
from arraylab.training.detection import detection_example
from arraylab.training.task import Example

TEACHER_SMOOTHING_BINS = 7
TEACHER_DEVIATIONS = 5
TEACHER_RIPPLE_DB = 0.5

Reader = Callable[[], Complexes]


def mixture_example(
    rng: np.random.Generator, read: Reader, read_other: Reader, fft_size: int
) -> Example:
    """Two frames added together, with the bands that an energy detector finds in each alone.

    The sum is noisier and more crowded than what the energy detector saw, so the network has
    to do better than its teacher.
    """
    samples, bands = _with_energy_bands(read(), fft_size)
    if chance(rng, 0.6) and (other := read_other()).shape == samples.shape:
        other, more = _with_energy_bands(other.conj() if chance(rng, 0.5) else other, fft_size)
        samples = samples + other * np.float32(from_db(rng.uniform(-2, 2)))
        bands = np.concatenate([bands, more[rng.permutation(len(more))]])
    return detection_example(samples, bands, fft_size)


def _with_energy_bands(samples: Complexes, fft_size: int) -> tuple[Complexes, Floats]:
    """The samples with their noise at about one, and the bands that stand out of it."""
    stft = spectra(samples, fft_size)
    power = (stft.real**2 + stft.imag**2).mean(axis=1)
    weights = antenna_weights(power)
    looks = stft.shape[0] * stft.shape[1] * TEACHER_SMOOTHING_BINS / 2
    threshold_db = 10 * np.log10(1 + TEACHER_DEVIATIONS / np.sqrt(looks)) + TEACHER_RIPPLE_DB
    bands = EnergyDetector(threshold_db, TEACHER_SMOOTHING_BINS).find(weights @ power)
    return samples * np.sqrt(weights)[:, None], bands
