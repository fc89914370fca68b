"""The reference demodulator, which is the same for every coder.

It is told the carrier offset, and every fourth symbol. From those pilots it fits an equaliser to
each burst, which takes up timing, phase and echoes. Only the other symbols are scored.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import oaconvolve

from arraylab.arrays import Complexes
from arraylab.autoencoder import modulations
from arraylab.autoencoder.bursts import Bursts

PILOT_SPACING = 4
EDGE_SYMBOLS = 16  # at each end of a burst, which go unscored
FILTER_SYMBOLS, EQUALISER_HALF_SYMBOLS = 5, 5  # each way
RIDGE = 1e-4


class Demodulated(NamedTuple):
    bits: int
    errors: int
    evm: float  # RMS, over the constellation's; for GFSK, of the equalised frequency
    spoilt: float  # the share of the bursts that hold an error


def demodulate(samples: Complexes, sent: Bursts) -> Demodulated:
    points, per_symbol = modulations.CONSTELLATIONS[sent.modulation], sent.samples_per_symbol
    values = modulations.symbol_values(sent.bits, sent.modulation)
    symbols = np.arange(EDGE_SYMBOLS, values.shape[1] - EDGE_SYMBOLS)
    halves = np.arange(-EQUALISER_HALF_SYMBOLS, EQUALISER_HALF_SYMBOLS + 1)
    taps = symbols[:, None] * per_symbol + halves * (per_symbol // 2)
    times = np.arange(-FILTER_SYMBOLS * per_symbol, FILTER_SYMBOLS * per_symbol + 1) / per_symbol
    matched, pilots = modulations.root_raised_cosine(times), symbols % PILOT_SPACING == 0
    differing = np.array([value.bit_count() for value in range(len(points))])
    errors, squares = [], []
    for burst, offset, true in zip(samples, sent.carrier_offsets, values[:, symbols], strict=True):
        turns = np.exp(-2j * np.pi * offset * np.arange(len(burst)))
        filtered = oaconvolve(burst * turns, matched, "same")
        if sent.modulation == modulations.GFSK:  # how far the phase moves in a symbol
            seen = np.angle(
                filtered[taps + per_symbol // 2] * filtered[taps - per_symbol // 2].conj()
            )
        else:
            seen = filtered[taps]
        soft = seen[~pilots] @ _equaliser(seen[pilots], points[true[pilots]])
        decided = np.abs(soft[:, None] - points).argmin(axis=1)
        errors.append(int(differing[decided ^ true[~pilots]].sum()))
        squares.append(np.mean(np.abs(soft - points[true[~pilots]]) ** 2))
    bits = len(samples) * int(np.sum(~pilots)) * modulations.bits_per_symbol(sent.modulation)
    spoilt = np.count_nonzero(errors) / len(errors)
    return Demodulated(bits, sum(errors), float(np.sqrt(np.mean(squares))), spoilt)


def _equaliser(seen: Complexes, pilots: Complexes) -> Complexes:
    products = seen.conj().T @ seen
    ridge = (RIDGE * products[0, 0].real + 1e-30) * np.eye(len(products))
    return np.linalg.solve(products + ridge, seen.conj().T @ pilots)
