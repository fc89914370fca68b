"""Works out where the antennas are from how their phases turn with bearing."""

import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings.manifold import LIGHT_SPEED
from arraylab.bearings.steering_vectors import SteeringVectors

REACH, STEP = 8, 0.1  # wavelengths from the reference antenna
NEARNESS = 0.02  # of the match, given up for each wavelength: few bearings fit many places


def survey(heard: SteeringVectors, azimuths: Floats) -> Floats:
    """[antennas, 2], in metres. They need only be close: the fit's correction does the rest."""
    vectors, frequency = heard.vectors, heard.frequencies.mean()
    reference = np.abs(vectors).min(axis=0).argmax()
    radians = np.radians(azimuths)
    waves = np.stack([np.cos(radians), -np.sin(radians)]) * heard.frequencies / frequency
    axis = np.arange(-REACH, REACH + STEP / 2, STEP)
    along_x, along_y = (np.exp(-2j * np.pi * np.outer(axis, wave)) for wave in waves)
    preference = 1 - NEARNESS * np.hypot(axis[:, None], axis)
    places = []
    for relative in vectors.T * vectors[:, reference].conj():
        match = np.abs((along_x * relative) @ along_y.T) * preference
        places.append(axis[list(np.unravel_index(match.argmax(), match.shape))])
    return np.array(places) * LIGHT_SPEED / frequency
