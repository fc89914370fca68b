"""Arrays with a known geometry, for bearings."""

from dataclasses import replace

import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings.manifold import LIGHT_SPEED
from arraylab.errors import InputError
from arraylab.simulation.draws import complex_noise
from arraylab.simulation.presets import Layout
from arraylab.simulation.receiver import Receiver, reference_receiver

CIRCLE_SPACING = 0.4  # wavelengths; four antennas at 0.5 confuse opposite bearings
IRREGULARITY, SURVEY_ERROR = 0.1, 0.02  # wavelengths, rms
COUPLING = 0.2  # rms, between any two of four antennas


def fixed_array(
    layout: Layout, antennas: int, frequency: float, rate: float, seed: int = 0
) -> tuple[Receiver, Floats]:
    """The receiver, and the positions that its owner believes it has, in metres."""
    if frequency < rate:
        raise InputError("an array with positions needs a centre frequency of at least its rate")
    rng = np.random.default_rng(seed)
    receiver = replace(reference_receiver(rng, antennas), carrier=frequency / rate)
    order = np.arange(antennas)
    if layout is Layout.LINE:
        positions = np.outer(order.mean() - order, [0, 0.5])
    else:
        radius = CIRCLE_SPACING / 2 / np.sin(np.pi / max(antennas, 2))
        turns = 2 * np.pi * order / antennas
        positions = radius * np.stack([np.cos(turns), -np.sin(turns)], axis=1)
    if layout is Layout.UNCALIBRATED:
        positions += rng.normal(0, IRREGULARITY, positions.shape)
        coupling = complex_noise(rng, antennas, antennas) * np.float32(2 * COUPLING / antennas**0.5)
        np.fill_diagonal(coupling, 1)
        true = positions + rng.normal(0, SURVEY_ERROR, positions.shape)
        receiver = replace(receiver, positions=true, coupling=coupling)
    else:
        receiver = replace(receiver, positions=positions, gains=np.ones(antennas, np.complex64))
    return receiver, positions * LIGHT_SPEED / frequency
