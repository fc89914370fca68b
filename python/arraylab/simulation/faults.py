"""What cheap and overdriven receivers do to their samples. None of it is a signal."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, complex_noise, from_db, log_uniform, phasor
from arraylab.simulation.scene import Truth

ENVELOPE_SAMPLES = 32


def spoil(rng: Generator, samples: Complexes, truths: list[Truth]) -> tuple[Complexes, list[Truth]]:
    """Applies a random few of the faults to samples whose noise has about unit power."""
    for fault, probability in (
        (_phase_noise, 0.25),
        (_ghosts, 0.12),
        (_clicks, 0.06),
        (_gain_control, 0.25),
        (_gain_steps, 0.15),
        (_clipping, 0.25),
        (_wandering_dc, 0.15),
        (_quantising, 0.3),
    ):
        if chance(rng, probability):
            samples = fault(rng, samples).astype(np.complex64, copy=False)
    if len(samples) == 1 and chance(rng, 0.04):  # Real samples show each signal twice.
        samples = samples.real.astype(np.complex64)
        truths = truths + [replace(t, lower=-t.upper, upper=-t.lower) for t in truths]
    return _dropout(rng, samples, truths) if chance(rng, 0.1) else (samples, truths)


def _wander(rng: Generator, count: int, pace: float) -> Floats:
    """Of unit power, and new every `pace` samples."""
    knots = rng.standard_normal(int(count / pace) + 2)
    return np.interp(np.arange(count) / pace, np.arange(len(knots)), knots).astype(np.float32)


def _phase_noise(rng: Generator, samples: Complexes) -> Complexes:
    """Skirts close to each strong signal, and a pedestal across the band."""
    count = samples.shape[1]
    turns = _wander(rng, count, log_uniform(rng, 8, 2000)) * log_uniform(rng, 5e-4, 0.012)
    pedestal = complex_noise(rng, count) * np.float32(log_uniform(rng, 1e-3, 0.06))
    return samples * (phasor(turns) + pedestal)


def _ghosts(rng: Generator, samples: Complexes) -> Complexes:
    """Faint copies of everything, from spurs on the oscillator or a poor resampler."""
    time, spacing = np.arange(samples.shape[1]), log_uniform(rng, 0.01, 0.5)
    oscillator = np.ones(len(time), np.complex64)
    for order in (1, -1, 2, -2)[: rng.integers(1, 5)]:
        oscillator += phasor(time * order * spacing) * np.float32(from_db(-rng.uniform(15, 32)))
    if chance(rng, 0.3):  # A switching supply makes them come and go.
        oscillator += (oscillator - 1) * (_wander(rng, len(time), log_uniform(rng, 30, 5000)) - 1)
    return samples * oscillator


def _clicks(rng: Generator, samples: Complexes) -> Complexes:
    samples = samples.copy()
    for at in rng.integers(samples.shape[1], size=rng.integers(1, 12)):
        click = samples[:, at : at + rng.integers(1, 4)]
        click += complex_noise(rng, *click.shape) * log_uniform(rng, 5, 300)
    return samples


def _gain_control(rng: Generator, samples: Complexes) -> Complexes:
    """The gain ducks during a strong burst, and the floor with it."""
    count = samples.shape[1]
    blocks = np.resize(np.abs(samples[0]) ** 2, (-(-count // ENVELOPE_SAMPLES), ENVELOPE_SAMPLES))
    power, keep = blocks.mean(axis=1) + 1e-9, 1 - 1 / log_uniform(rng, 1.5, 600)
    level = lfilter([1 - keep], [1, -keep], power - power[0]) + power[0]
    target = max(level.max() * from_db(-rng.uniform(2, 22)), 2 * np.quantile(level, 0.1))
    gain = np.minimum(target / level, 1) ** 0.5
    return samples * np.interp(np.arange(count) / ENVELOPE_SAMPLES, np.arange(len(gain)), gain)


def _gain_steps(rng: Generator, samples: Complexes) -> Complexes:
    """Steps, a start-up transient, or a floor that breathes."""
    antennas, count = samples.shape
    gain = np.ones((antennas, count), np.float32)
    if chance(rng, 0.25):
        gain *= np.exp(_wander(rng, count, log_uniform(rng, 500, 50_000)) * rng.uniform(0.02, 0.2))
    elif chance(rng, 0.25):
        decay = np.exp(-np.arange(count, dtype=np.float32) / log_uniform(rng, 30, 10_000))
        gain += decay * rng.choice([-1, log_uniform(rng, 1, 30)])
        samples = samples + complex_noise(rng, antennas, 1) * decay * log_uniform(rng, 0.3, 300)
    else:
        which = slice(None) if chance(rng, 0.8) else rng.random(antennas) < 0.5
        for at in rng.integers(count, size=rng.choice([1, 1, 2, 4])):
            gain[which, at:] *= 10 ** (rng.normal(0, rng.choice([3, 8, 16])) / 20)
    return samples * gain


def _clipping(rng: Generator, samples: Complexes) -> Complexes:
    parts = samples.view(np.float32)
    peak = float(np.quantile(np.abs(parts[:, ::7]), 0.999))
    limit = max(peak * 10 ** (-log_uniform(rng, 0.5, 14) / 20), 2.0)
    clipped = np.clip(parts, -limit, limit) if chance(rng, 0.8) else limit * np.tanh(parts / limit)
    return clipped.view(np.complex64)


def _wandering_dc(rng: Generator, samples: Complexes) -> Complexes:
    """The line at DC drifts, or follows the power that arrives."""
    count, pace = samples.shape[1], log_uniform(rng, 500, 100_000)
    drift = _wander(rng, count, pace) + 1j * _wander(rng, count, pace)
    offset = complex_noise(rng, len(samples), 1)
    return samples + offset * (drift * log_uniform(rng, 0.01, 0.4) + log_uniform(rng, 0.03, 10))


def _quantising(rng: Generator, samples: Complexes) -> Complexes:
    """Down to noise that seldom moves the lowest bit."""
    step = np.float32(log_uniform(rng, 0.15, 2.5) if chance(rng, 0.85) else log_uniform(rng, 2, 8))
    return (np.rint(samples.view(np.float32) / step) * step).view(np.complex64)


def _dropout(
    rng: Generator, samples: Complexes, truths: list[Truth]
) -> tuple[Complexes, list[Truth]]:
    """A run of one value, most often zero. A signal that spans it goes on."""
    count = samples.shape[1]
    length = round(log_uniform(rng, 0.002, 0.4) * count)
    first = int(rng.choice([0, 0, count - length, rng.integers(count - length + 1)]))
    end, samples = first + length, samples.copy()
    samples[:, first:end] = complex_noise(rng, len(samples), 1) * 3 * chance(rng, 0.3)
    heard = []
    for truth in truths:
        start, stop = truth.sample_start, truth.sample_start + truth.sample_count
        start, stop = end if first <= start < end else start, first if first < stop <= end else stop
        if start < stop:
            heard.append(replace(truth, sample_start=start, sample_count=stop - start))
    return samples, heard
