"""The classical coders that the autoencoder has to beat, each tuned for a bit budget.

They get what it gets: frames of the same length, over which the level is sent once. A frame's
values are packed as one mixed-radix number, so a quantiser may have any number of levels.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import fft, linalg, ndimage

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.autoencoder.design import FRAME_EXAMPLES, FRAME_SAMPLES

LEVEL_RANGE_DB, LEVEL_BITS = 256, (6, 7, 8, 9)  # the range that the autoencoder has
MAX_LEVELS = 48
PCA_LENGTHS = (88, 176, 352, 704)
CARTESIAN_LEVELS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
POLAR_LEVELS = tuple(product((1, 2, 3), (4, 6, 8, 12, 16, 24, 32, 48)))  # magnitudes, phases
MAX_FITTED_VALUES, LLOYD_ROUNDS, WIENER_BINS = 50_000, 100, 15

Transform = Callable[[Complexes], Complexes]  # on [bursts, samples]
Kind = Callable[[int], tuple[str, Transform]]  # from a frame's bits to settings and a coder


@dataclass(frozen=True)
class ClassicalCoder:
    settings: str
    level_bits: int
    shape: Transform  # codes and decodes at unit power

    def __call__(self, bursts: Complexes) -> Complexes:
        levels = _levels(bursts, self.level_bits)
        return self.shape(bursts / levels) * levels


def tuned_coders(
    bursts: Complexes, bits: int, error: Callable[[Transform], float]
) -> dict[str, ClassicalCoder]:
    """The coder of each kind, fitted to `bursts`, that has the least `error`."""
    fitting = bursts / _levels(bursts, max(LEVEL_BITS))

    def build(kind: Kind, level_bits: int) -> ClassicalCoder:
        settings, shape = kind(bits * FRAME_EXAMPLES - level_bits)
        return ClassicalCoder(f"{settings}, {level_bits} bits of level", level_bits, shape)

    def best(kinds: Iterable[Kind]) -> ClassicalCoder:
        kind = min(kinds, key=lambda kind: error(build(kind, max(LEVEL_BITS))))
        return min((build(kind, level_bits) for level_bits in LEVEL_BITS), key=error)

    return {"PCA": best(_pca_kinds(fitting)), "decimation": best(_decimating_kinds(fitting))}


def _levels(bursts: Complexes, bits: int) -> Floats:
    """For each sample, its frame's quantised level."""
    power = np.mean(np.abs(bursts.reshape(len(bursts), -1, FRAME_SAMPLES)) ** 2, axis=2)
    step = LEVEL_RANGE_DB / 2**bits
    decibels = step * np.round(10 * np.log10(np.maximum(power, 1e-30)) / step)
    return np.repeat(10 ** (decibels / 20), FRAME_SAMPLES, axis=1)


def lloyd_max(values: Floats, count: int) -> Floats:
    """The `count` levels that quantise `values` with the least squared error."""
    ordered = np.sort(values, axis=None).astype(float)
    sums = np.concatenate([[0], ordered.cumsum()])
    levels = np.quantile(ordered, (np.arange(count) + 0.5) / count)
    for _ in range(LLOYD_ROUNDS):
        edges = np.r_[0, ordered.searchsorted((levels[1:] + levels[:-1]) / 2), len(ordered)]
        sizes = np.diff(edges)
        levels = np.where(sizes, np.diff(sums[edges]) / np.maximum(sizes, 1), levels)
    return levels


def quantise(values: Floats, levels: Floats) -> Floats:
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]


def _quantise_parts(values: Complexes, levels: Floats) -> Complexes:
    return quantise(values.real, levels) + 1j * quantise(values.imag, levels)


def _sample_of_parts(values: Complexes) -> Floats:
    parts = np.stack([values.real, values.imag]).ravel()
    return np.random.default_rng(0).choice(parts, MAX_FITTED_VALUES)


def _pca_kinds(fitting: Complexes) -> Iterator[Kind]:
    # The signal is stationary, so averaging along the diagonals gives a better covariance.
    lags = fft.ifft(np.mean(np.abs(fft.fft(fitting, 2 * fitting.shape[1])) ** 2, axis=0))
    for size in PCA_LENGTHS:
        vectors = linalg.eigh(linalg.toeplitz(lags[:size]))[1][:, ::-1]
        yield partial(_pca_coder, fitting, vectors.astype(np.complex64))


def _pca_coder(fitting: Complexes, vectors: Complexes, frame_bits: int) -> tuple[str, Transform]:
    size = len(vectors)
    budget = frame_bits * size / FRAME_SAMPLES
    basis = vectors[:, : int(budget)].copy()
    components = fitting.reshape(-1, size) @ basis.conj()
    spreads = np.sqrt(np.mean(np.abs(components) ** 2, axis=0)) + 1e-9
    strong = spreads > spreads[0] / 10
    values = _sample_of_parts(components[:, strong] / spreads[strong])
    tables = {count: lloyd_max(values, count) for count in range(1, MAX_LEVELS + 1)}
    errors = np.array([np.mean((quantise(values, t) - values) ** 2) for t in tables.values()])
    counts = _allocate(np.repeat(spreads**2, 2), errors, budget)  # real and imaginary in turn

    def shape(bursts: Complexes) -> Complexes:
        scaled = (bursts.reshape(-1, size) @ basis.conj() / spreads).astype(np.complex64)
        parts = scaled.view(np.float32)
        for count in set(counts):
            parts[:, counts == count] = quantise(parts[:, counts == count], tables[count])
        return ((scaled * spreads) @ basis.T).reshape(bursts.shape)

    return f"{np.sum(counts > 1)} values of {size} samples, up to {counts.max()} levels", shape


def _allocate(powers: Floats, errors: Floats, budget: float) -> Integers:
    """Gives one more level at a time to the value that gains most for the bits that it costs."""
    gains = np.append(-np.diff(errors), 0)
    costs = np.log2(1 + 1 / np.arange(1, len(errors) + 1))
    steps = np.zeros(len(powers), int)
    while (worth := powers * (gains / costs)[steps] * (costs[steps] <= budget)).max() > 0:
        budget -= costs[steps[worth.argmax()]]
        steps[worth.argmax()] += 1
    return steps + 1


def _decimating_kinds(fitting: Complexes) -> Iterator[Kind]:
    for count in CARTESIAN_LEVELS:
        yield partial(_decimating_coder, fitting, (count, count), False)
    for counts in POLAR_LEVELS:
        yield partial(_decimating_coder, fitting, counts, True)


def _decimating_coder(
    fitting: Complexes, counts: tuple[int, int], polar: bool, budget: int
) -> tuple[str, Transform]:
    """An ideal low-pass filter, a scalar quantiser, and a Wiener filter to interpolate."""
    length = fitting.shape[1]
    kept = min(int(budget / math.log2(math.prod(counts))), FRAME_SAMPLES)
    bins = np.rint(fft.fftfreq(total := kept * length // FRAME_SAMPLES) * total).astype(int)
    spectra = fft.fft(fitting)[:, bins]
    samples = fft.ifft(spectra)
    values = np.abs(samples).ravel()[:MAX_FITTED_VALUES] if polar else _sample_of_parts(samples)
    levels, step = lloyd_max(values, counts[0]), 2 * np.pi / counts[1]

    def coded(samples: Complexes) -> Complexes:
        if not polar:
            return fft.fft(_quantise_parts(samples, levels))
        phases = step * np.round(np.angle(samples) / step)
        return fft.fft(quantise(np.abs(samples), levels) * np.exp(1j * phases))

    noisy = coded(samples)
    shared, power = (
        ndimage.uniform_filter1d(np.mean(a * noisy.conj(), axis=0).real, WIENER_BINS, mode="wrap")
        for a in (spectra, noisy)
    )

    def shape(bursts: Complexes) -> Complexes:
        restored = np.zeros(bursts.shape, np.complex64)
        restored[:, bins] = coded(fft.ifft(fft.fft(bursts)[:, bins])) * shared / (power + 1e-30)
        return fft.ifft(restored)

    axes = "magnitudes x phases" if polar else "levels"
    return f"{kept} samples of {FRAME_SAMPLES}, {counts[0]} x {counts[1]} {axes}", shape
