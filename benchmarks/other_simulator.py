"""Ten modulations from a simulator that shares no code with the one that trains the encoder.

Everything is made in the time domain, at eight samples a symbol, and then resampled.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from arraylab.arrays import Complexes, Floats
from arraylab.signals import Signal

RATE, PER_SYMBOL = 1e6, 8
SYMBOLS, WIDTHS, SNRS_DB = (400, 2400), (0.02, 0.3), (4, 16)


class Scene(NamedTuple):
    kind: str
    samples: Complexes  # [antennas, count]
    truth: Signal


def _shaped(rng: Generator, symbols: Complexes) -> Complexes:
    beta, time = rng.uniform(0.2, 0.5), np.arange(-48, 49) / PER_SYMBOL + 1e-6
    taps = np.sin(np.pi * time * (1 - beta)) + 4 * beta * time * np.cos(np.pi * time * (1 + beta))
    taps /= np.pi * time * (1 - (4 * beta * time) ** 2)
    return signal.upfirdn(taps, symbols, PER_SYMBOL)[44:-44]


def _levels(rng: Generator, order: int, count: int) -> Floats:
    return 2.0 * rng.integers(order, size=count) - order + 1


def _shift_keyed(levels: Floats, index: float, taps: Floats) -> Complexes:
    steps = np.convolve(np.repeat(levels, PER_SYMBOL), taps / taps.sum(), "same")
    return np.exp(1j * np.pi * index / PER_SYMBOL * np.cumsum(steps))


def _audio(rng: Generator, count: int, highest: float) -> Floats:
    taps = signal.butter(rng.integers(4, 9), 2 * highest, output="sos")
    sound = signal.sosfilt(taps, rng.standard_normal(count * PER_SYMBOL + 500))[500:]
    return sound / sound.std()


def _ofdm(rng: Generator, count: int) -> Complexes:
    size = int(rng.choice([32, 64, 128, 256]))
    used, total = size * 13 // 32, size * PER_SYMBOL
    grid = np.zeros((max(count // size, 3), total), complex)
    for side in (slice(1, used + 1), slice(-used, None)):
        grid[:, side] = 1j ** rng.integers(4, size=(len(grid), used))
    bodies = np.fft.ifft(grid)
    return np.hstack([bodies[:, -total // rng.choice([4, 8]) :], bodies]).ravel()


def _gfsk(rng: Generator, count: int) -> Complexes:
    taps = signal.windows.gaussian(33, 0.1325 * PER_SYMBOL / rng.uniform(0.3, 0.6))
    return _shift_keyed(_levels(rng, 2, count), rng.uniform(0.3, 0.8), taps)


def _fm(rng: Generator, count: int) -> Complexes:
    index = rng.uniform(0.7, 4)
    highest = 1 / PER_SYMBOL / (1 + 2.5 * index)
    return np.exp(2j * np.pi * index * highest * np.cumsum(_audio(rng, count, highest)))


def _ook(rng: Generator, count: int) -> Complexes:
    keys = np.repeat(rng.integers(2, size=count), PER_SYMBOL)
    return np.convolve(keys, signal.windows.hann(rng.integers(5, 12)), "same") + 0j


def _chirp(rng: Generator, count: int) -> Complexes:
    period = PER_SYMBOL * int(rng.choice([32, 64, 128]))
    starts = rng.integers(period, size=count * PER_SYMBOL // period + 1) * rng.integers(2)
    ramp = (starts[:, None] + np.arange(period)).ravel() % period / period - 0.5
    return np.exp(2j * np.pi * np.cumsum(ramp) / PER_SYMBOL)


KINDS: dict[str, Callable[[Generator, int], Complexes]] = {
    "BPSK": lambda rng, n: _shaped(rng, _levels(rng, 2, n) + 0j),
    "QPSK": lambda rng, n: _shaped(rng, _levels(rng, 2, n) + 1j * _levels(rng, 2, n)),
    "16-QAM": lambda rng, n: _shaped(rng, _levels(rng, 4, n) + 1j * _levels(rng, 4, n)),
    "OFDM": _ofdm,
    "GFSK": _gfsk,
    "4-FSK": lambda rng, n: _shift_keyed(_levels(rng, 4, n), rng.uniform(0.3, 1), np.ones(2)),
    "FM": _fm,
    "AM": lambda rng, n: 1 + rng.uniform(0.25, 0.55) * _audio(rng, n, 0.5 / PER_SYMBOL) + 0j,
    "OOK": _ook,
    "chirp": _chirp,
}


def scene(rng: Generator, kind: str, antennas: int) -> Scene:
    """One burst, with up to one weak echo, on an array of unknown gains and phases."""
    burst = KINDS[kind](rng, rng.integers(*SYMBOLS))
    shares = np.cumsum(np.abs(np.fft.fftshift(np.fft.fft(burst))) ** 2)
    lower, upper = np.searchsorted(shares / shares[-1], [0.005, 0.995]) / len(burst) - 0.5
    stretch = Fraction((upper - lower) / np.exp(rng.uniform(*np.log(WIDTHS)))).limit_denominator(9)
    stretch = max(stretch, Fraction(1, 3))
    burst = signal.resample_poly(burst, stretch.numerator, stretch.denominator)
    lower, upper = lower / float(stretch), upper / float(stretch)
    centre, snr_db = rng.uniform(-0.4 - lower, 0.4 - upper), rng.uniform(*SNRS_DB)
    burst = burst * np.exp(2j * np.pi * centre * np.arange(len(burst)))
    burst *= np.sqrt(10 ** (snr_db / 10) * (upper - lower) / np.mean(np.abs(burst) ** 2))

    def path() -> Complexes:
        return rng.uniform(0.8, 1.2, (antennas, 1)) * np.exp(2j * np.pi * rng.random((antennas, 1)))

    start = int(rng.integers(4000, 30_000))
    count = max(start + len(burst) + 8000, 1 << 16)
    samples = rng.standard_normal((antennas, 2 * count), np.float32).view(np.complex64) * 0.5**0.5
    echo = rng.integers(2) * rng.uniform(0.05, 0.25) * np.roll(burst, rng.integers(1, 8))
    samples[:, start : start + len(burst)] += path() * burst + path() * echo
    edges = (centre + lower) * RATE, (centre + upper) * RATE
    return Scene(kind, samples, Signal(start, len(burst), *edges, 1, snr_db))
