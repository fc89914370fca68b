"""The modulations that can be simulated and demodulated, and their pulses."""

import numpy as np

from arraylab.arrays import Complexes, Floats, Integers

GFSK = "gfsk"
ROLL_OFF = GAUSSIAN_BT = 0.35
SAMPLES_PER_SYMBOL = (4, 8, 16)

_GRAY_LEVELS = np.array([-3, -1, 3, 1])
# Each point's index is its bits, the first being the highest. GFSK's are frequencies.
CONSTELLATIONS: dict[str, Complexes] = {
    "qpsk": np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) / np.sqrt(2),
    GFSK: np.array([-1, 1], complex),
    "16qam": np.add.outer(1j * _GRAY_LEVELS, _GRAY_LEVELS).ravel() / np.sqrt(10),
}


def bits_per_symbol(modulation: str) -> int:
    return len(CONSTELLATIONS[modulation]).bit_length() - 1


def symbol_values(bits: Integers, modulation: str) -> Integers:
    """[..., bits] -> [..., symbols]"""
    width = bits_per_symbol(modulation)
    return bits.reshape(*bits.shape[:-1], -1, width) @ (1 << np.arange(width)[::-1])


def root_raised_cosine(times: Floats) -> Floats:
    """At times in symbols."""
    quarter = np.pi / 4
    edges = sum(
        np.cos(np.pi * times + sign * quarter) * np.sinc(ROLL_OFF * times + sign / 4)
        for sign in (1, -1)
    )
    return (1 - ROLL_OFF) * np.sinc((1 - ROLL_OFF) * times) + ROLL_OFF * edges


def pulse(modulation: str, times: Floats) -> Floats:
    """What one symbol adds to the samples or, in GFSK, to the frequency."""
    if modulation != GFSK:
        return root_raised_cosine(times)
    from scipy.special import ndtr

    spread = np.sqrt(np.log(2)) / (2 * np.pi * GAUSSIAN_BT)
    return ndtr((times + 0.5) / spread) - ndtr((times - 0.5) / spread)
