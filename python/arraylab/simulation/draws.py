"""Random draws and small array helpers that the simulator shares."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats

T = TypeVar("T")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def chance(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def weighted_choice(rng: Generator, shares: Mapping[T, float]) -> T:
    weights = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]


def complex_noise(rng: Generator, *shape: int) -> Complexes:
    """Circular Gaussian noise of unit power, in polar form: twice as fast as two normals."""
    power, turns = rng.random((2, *shape), dtype=np.float32)
    noise: Complexes = phasor(turns) * np.sqrt(-np.log(1 - power))
    return noise


def phasor(turns: Floats) -> Complexes:
    """exp(2 pi j turns) in single precision, which is several times faster than np.exp."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def raised_cosine(distance: Floats, half_width: float, transition: float) -> Floats:
    """One inside `half_width`, falling through a half there to zero over `transition`."""
    position = np.clip((distance - half_width) / transition, -0.5, 0.5).astype(np.float32)
    return 0.5 - 0.5 * np.sin(np.float32(np.pi) * position)
