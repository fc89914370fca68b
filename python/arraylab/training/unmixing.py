"""The fast model's pretext: unmixing frames that have no labels.

benchmarks/pretexts.py compares it with the pretexts that it beat.
"""

from collections.abc import Callable

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.detection.energy import BandDetector
from arraylab.frontend import FastFrame, fast_frame
from arraylab.simulation.draws import chance, from_db
from arraylab.spectral.bands import occupied_band
from arraylab.spectral.features import CELL_BINS, coherence, power_spectrum
from arraylab.training.detection import detection_example
from arraylab.training.task import Example

MIXED_SHARE = 0.6
COHERENCE_OVER_NOISE = 4
LOOKS_A_CELL = 2  # A Hann window ties each bin to its neighbours.
DC_LINE_CELLS = 6

Reader = Callable[[], Complexes]


def mixture_example(
    rng: np.random.Generator, read: Reader, read_other: Reader, fft_size: int
) -> Example:
    """Two frames added together, with the bands that a fixed rule finds in each alone.

    The sum is noisier and more crowded than what the rule saw, so the network has to do better
    than its teacher.
    """
    samples, bands = _with_bands(read(), fft_size)
    if chance(rng, MIXED_SHARE) and (other := read_other()).shape == samples.shape:
        other, more = _with_bands(other.conj() if chance(rng, 0.5) else other, fft_size)
        samples = samples + other * np.float32(from_db(rng.uniform(-2, 2)))
        bands = np.concatenate([bands, more])
    return detection_example(samples, bands, fft_size)


def _with_bands(samples: Complexes, fft_size: int) -> tuple[Complexes, Floats]:
    """The samples with their noise at about one, and the bands that stand out of it."""
    frame = fast_frame(samples, fft_size)
    find = _coherent_bands if np.count_nonzero(frame.weights) > 1 else _energetic_bands
    return samples * np.sqrt(frame.weights)[:, None], find(frame)


def _coherent_bands(frame: FastFrame) -> Floats:
    """Where the antennas agree. Unlike power, that does not follow the receiver's ripple."""
    looks = LOOKS_A_CELL * len(frame.spectrogram)
    smooth = coherence(frame.features, 3)
    threshold = COHERENCE_OVER_NOISE * max(float(np.quantile(smooth, 0.25)), 1 / (3 * looks))
    signal_share = np.sqrt(np.maximum(coherence(frame.features, 1) - 1 / looks, 1e-6))
    excess = power_spectrum(frame.features) * np.repeat(signal_share, CELL_BINS)
    bands = []
    for first, end in np.flatnonzero(np.diff(np.r_[0, smooth > threshold, 0])).reshape(-1, 2):
        dc_line = first <= len(smooth) // 2 < end <= first + DC_LINE_CELLS
        if smooth[first:end].max() > 2 * threshold and not dc_line:
            edges = occupied_band(excess[first * CELL_BINS : end * CELL_BINS])
            bands.append(np.add(edges, first * CELL_BINS))
    return np.reshape(bands, (-1, 2))


def _energetic_bands(frame: FastFrame) -> Floats:
    smoothing_bins, deviations, ripple_db = 7, 5, 1
    looks = len(frame.spectrogram) * smoothing_bins / 2
    threshold_db = 10 * np.log10(1 + deviations / np.sqrt(looks)) + ripple_db
    return BandDetector(threshold_db, smoothing_bins).find(power_spectrum(frame.features))
