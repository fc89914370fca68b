"""One burst as it comes out of a beam, with a box as a detector or a person might draw it."""

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, from_db, log_uniform, phasor, raised_cosine
from arraylab.simulation.packets import gaussian_smoothed

MIN_CYCLES = 24

Band = tuple[float, float]  # in cycles a sample


def receive(rng: Generator, burst: Complexes, noise: Complexes) -> tuple[Complexes, Band]:
    """`noise` is white, of unit power, and at least twice as long as the burst."""
    power = np.abs(burst) ** 2 + np.float32(1e-12)
    on_power = float(np.mean(power**2) / power.mean()) if _is_keyed(power) else float(power.mean())
    lead, tail = (
        round(len(burst) * log_uniform(rng, 0.003, 0.25)) * chance(rng, 0.3) for _ in "lt"
    )
    count = scipy.fft.next_fast_len(lead + len(burst) + tail, real=True)
    placed = np.zeros(count, np.complex64)
    placed[lead : lead + len(burst)] = _wandering(rng, burst) / np.float32(np.sqrt(on_power))
    spectrum = scipy.fft.fft(placed, norm="ortho")
    frequency = scipy.fft.fftfreq(count).astype(np.float32)
    lower, upper = _occupied(rng, spectrum)
    width, centre = upper - lower, (upper + lower) / 2
    for _ in range(rng.choice(3, p=[0.55, 0.3, 0.15])):
        gain = from_db(-rng.uniform(1.5 if chance(rng, 0.15) else 5, 13))
        delay = log_uniform(rng, 0.05, 4) / max(width, 0.2)
        spectrum *= 1 + np.float32(gain) * phasor(frequency * np.float32(delay) + rng.random())
    snr_db = rng.uniform(2, 22) if chance(rng, 0.7) else rng.uniform(0, 45)
    spectrum *= np.float32(np.sqrt(from_db(snr_db) * width))

    def hiss() -> Complexes:
        return noise[rng.integers(len(noise) - count) :][:count]

    distance = (frequency - np.float32(centre)) / np.float32(width)
    if chance(rng, 0.15):  # a neighbour
        side, half = rng.choice([-1, 1]), log_uniform(rng, 0.1, 1)
        shape = raised_cosine(
            np.abs(distance - side * (rng.uniform(0.5, 0.9) + half)), half, half / 3
        )
        spectrum += hiss() * shape * np.float32(from_db((snr_db + rng.uniform(-12, 12)) / 2))
    spectrum += hiss()
    if chance(rng, 0.15):  # The receiver's own band ends nearby.
        half = rng.uniform(0.55, 1.2)
        spectrum *= raised_cosine(
            np.abs(distance + rng.uniform(-1, 1) * (half - 0.5)), half, log_uniform(rng, 0.02, 0.3)
        ) + np.float32(log_uniform(rng, 0.001, 0.3))
    samples = scipy.fft.ifft(spectrum, norm="ortho")
    samples = _spoiled(rng, samples, (lower, upper), np.sqrt(from_db(snr_db) * width), hiss())
    return samples[: lead + len(burst) + tail], misjudged(rng, (lower, upper), _is_peaky(spectrum))


def misjudged(rng: Generator, band: Band, is_vague: bool = False) -> Band:
    """The edges of a carrier with faint skirts, which `is_vague`, depend on who draws them."""
    width, centre = band[1] - band[0], (band[0] + band[1]) / 2
    error = (0.06 if chance(rng, 0.75) else 0.2) * (3 if is_vague else 1)
    width *= np.exp(rng.normal(0.02, error))
    centre += width * rng.normal(0, min(error / 2, 0.12))
    return max(centre - width / 2, -0.5), min(centre + width / 2, 0.5)


def _is_keyed(power: Floats) -> bool:
    return bool(np.mean(power < 0.1 * power.mean()) > 0.3)


def _is_peaky(spectrum: Complexes) -> bool:
    power = np.abs(spectrum) ** 2
    cells = power[: len(power) // 64 * 64].reshape(64, -1).sum(axis=1)
    return bool((cells + np.roll(cells, 1)).max() > 0.4 * cells.sum())


def _occupied(rng: Generator, spectrum: Complexes) -> Band:
    """The band that holds 99% of the power, or a little more."""
    shares = np.cumsum(np.abs(scipy.fft.fftshift(spectrum)) ** 2)
    outside = 0.005 if chance(rng, 0.75) else 0.0015
    edges = np.searchsorted(shares, np.array([outside, 1 - outside]) * shares[-1])
    lower, upper = (edges + np.array([-0.5, 0.5])) / len(shares) - 0.5
    room = max(MIN_CYCLES * log_uniform(rng, 1, 12) / len(shares), 0.01) - (upper - lower)
    grow = min(max(room, 0) / 2, 0.1) * (upper - lower < 0.03)
    return float(lower - grow), float(upper + grow)


def _wandering(rng: Generator, burst: Complexes) -> Complexes:
    """Phase noise, Doppler drift and fading."""
    time = np.linspace(0, 1, len(burst), dtype=np.float32)
    turns = time * np.float32(rng.uniform(-0.02, 0.02) * len(burst))
    if chance(rng, 0.25):
        turns += time**2 * np.float32(rng.normal() * log_uniform(rng, 0.05, 3))
    if chance(rng, 0.25):
        walk = np.cumsum(rng.standard_normal(len(burst) // 8 + 1, np.float32))
        turns += np.repeat(walk, 8)[: len(burst)] * np.float32(log_uniform(rng, 3e-4, 6e-3))
    burst = burst.astype(np.complex64) * phasor(turns)
    if chance(rng, 0.12):
        beat = phasor(time * np.float32(log_uniform(rng, 0.2, 5)) + rng.random())
        burst *= 1 + np.float32(rng.uniform(0.05, 0.4)) * beat
    return burst


def _spoiled(
    rng: Generator, samples: Complexes, band: Band, level: float, noise: Complexes
) -> Complexes:
    """A spur, a collision, gain that ducks, and clipping."""
    count, width = len(samples), band[1] - band[0]
    if chance(rng, 0.08):
        spur = phasor(np.arange(count) * (rng.uniform(*band) + rng.normal(0, width / 3)))
        samples += spur * np.float32(level * log_uniform(rng, 0.03, 0.5))
    if chance(rng, 0.08):
        first, length = rng.integers(count), round(count * log_uniform(rng, 0.03, 1))
        part = samples[first : first + length]
        slow = log_uniform(rng, 0.3, 8) / width
        other = gaussian_smoothed(noise.real[: len(part)], slow / 3) * np.float32(
            np.sqrt(slow * 2.4)
        )
        part += (
            other
            * phasor(np.arange(len(part)) * rng.uniform(*band))
            * np.float32(level * log_uniform(rng, 0.1, 0.7))
        )
    if level > 5 and chance(rng, 0.12):
        power = gaussian_smoothed(np.abs(samples) ** 2, log_uniform(rng, 30, 3000))
        samples /= np.sqrt(1 + np.abs(power) * np.float32(log_uniform(rng, 0.5, 10) / level**2))
    if level > 5 and chance(rng, 0.25):
        limit = np.abs(samples).max() * log_uniform(rng, 0.25, 0.9)
        offset = phasor(np.arange(count) * rng.uniform(-0.5, 0.5))
        clipped = np.clip((samples * offset).view(np.float32), -limit, limit)
        samples = clipped.view(np.complex64) * offset.conj()
    return samples
