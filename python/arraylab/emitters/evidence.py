"""How likely two groups of bursts are to be one emitter.

This is record linkage after Fellegi and Sunter. Each property gives a likelihood ratio, of one
emitter against two, and their logarithms add. One emitter's two groups agree as closely as each
does within itself; or else it has wandered, as with fading; or else a row is wrong.
"""

import numpy as np

from arraylab.arrays import Floats
from arraylab.emitters.profiles import Profiles, mismatch, unlikeness

# Deviations: as measured at best, after wandering, and between strangers
CENTRE = 0.04, 0.13, 0.06  # widths. Sharing a channel is common, so it proves little.
LOG_WIDTH = 0.08, 0.35, 0.2
LOG_LENGTH = 0.06, 0.2
POWER_DB = 0.15, 3, 8
POWER_BIAS_DB = 0.3  # between bursts whose lengths differ by a factor of e
POWER_TAILS = 2  # A group's own spread is too small, since cells cut a fading emitter by power.
# Mismatches of steering vectors
MIN_MISMATCH, WANDER_MISMATCH, ECHO_MISMATCH, MAX_NOISE_MISMATCH = 3e-4, 0.02, 0.12, 0.03
# Cosine distances of embeddings: in one emitter at best, from one burst's noise, for lengths that
# differ by a factor of e, and between strangers
UNLIKENESS = 0.04, 0.05, 0.1, 0.2
# Chances
POWER_CONTROL = 0.2  # that one emitter sends at two levels
ANY_LENGTH, ANY_HOP_LENGTH = 0.6, 0.2  # that its bursts have no one length
STILL_ECHOES, HOP_ECHOES = 0.01, 0.3  # that echoes change its steering vector greatly
OTHER_LABEL, OTHER_WAVEFORM = 0.05, 0.15


def same_station(a: Profiles, b: Profiles) -> Floats:
    """Of two groups on one channel."""
    # Two populous groups that take turns cannot be one that has drifted, or a few bad rows.
    interleaved = (a.first < b.last) & (b.first < a.last)
    doubt = np.where(interleaved, 1 / np.minimum(a.bursts, b.bursts), 1) ** 2
    power_doubt = np.maximum(doubt, POWER_CONTROL * (a.vector.shape[-1] > 1))
    return same_use(a, b) + same_power(a, b, power_doubt) + same_direction(a, b, doubt)


def same_hopper(a: Profiles, b: Profiles) -> Floats:
    """Of two groups on any channels."""
    return same_shape(a, b) + same_power(a, b) + same_direction(a, b, echoes=HOP_ECHOES)


def same_use(a: Profiles, b: Profiles) -> Floats:
    """From all that stays when an emitter moves: its channel, width, length, label and waveform."""
    width = np.exp(np.maximum(a.log_width, b.log_width))
    offset, spread = (a.centre - b.centre) / width, (a.centre_spread + b.centre_spread) / width**2
    channel = _steady_or_wandered(offset, spread, *CENTRE) + np.minimum(_width(a, b), 0)
    return channel + _length(a, b, ANY_LENGTH) + _label(a, b) + _waveform(a, b)


def same_shape(a: Profiles, b: Profiles) -> Floats:
    """From all that stays when it hops."""
    return _width(a, b) + _length(a, b, ANY_HOP_LENGTH) + _label(a, b) + _waveform(a, b)


def same_power(a: Profiles, b: Profiles, doubt: Floats | float = 1) -> Floats:
    """`doubt` scales the chance that it has wandered, or is wrong."""
    best, wander, strangers = POWER_DB
    bias = POWER_BIAS_DB * np.minimum(np.abs(a.log_length - b.log_length), 2)
    step, spread = a.power - b.power, POWER_TAILS * (a.power_spread + b.power_spread)
    spread = spread + bias**2
    steady = _agreement(step, spread + best**2, strangers / 2)
    wandered = _agreement(step, spread + wander**2, strangers)
    return np.log(0.5 * steady + doubt * (0.4 * wandered + 0.1))


def same_direction(
    a: Profiles, b: Profiles, doubt: Floats | float = 1, echoes: Floats | float = STILL_ECHOES
) -> Floats:
    if a.vector.shape[-1] == 1:
        return np.zeros(np.broadcast(a.power, b.power).shape)
    apart, noise = mismatch(a.vector, b.vector), a.vector_error + b.vector_error
    own = 1.5 * (a.vector_spread + b.vector_spread) + np.minimum(noise, MAX_NOISE_MISMATCH)

    def within(scale: float) -> Floats:
        # Strangers' vectors lie near a curve, so the share within a mismatch goes as its root.
        return np.exp(-apart / (own + scale)) * np.maximum(2 / np.sqrt(own + scale), 1)

    wandered = 0.3 * within(WANDER_MISMATCH) + echoes * within(ECHO_MISMATCH)
    wrong = 0.001 + np.minimum(noise, 0.3)
    return np.log(0.5 * within(MIN_MISMATCH) + doubt * (wandered + wrong))


def _agreement(difference: Floats, variance: Floats | float, strangers: float) -> Floats:
    """A normal density, over that of strangers, who deviate by so much."""
    return np.exp(-0.5 * difference**2 / variance) * np.maximum(strangers / np.sqrt(variance), 1)


def _steady_or_wandered(
    difference: Floats, spread: Floats, best: float, wander: float, strangers: float
) -> Floats:
    steady = _agreement(difference, spread + best**2, strangers)
    return np.log(0.75 * steady + 0.25 * _agreement(difference, wander**2, strangers) + 1e-30)


def _width(a: Profiles, b: Profiles) -> Floats:
    spread = a.log_width_spread + b.log_width_spread
    return _steady_or_wandered(a.log_width - b.log_width, spread, *LOG_WIDTH)


def _length(a: Profiles, b: Profiles, any_length: float) -> Floats:
    (best, strangers), spread = LOG_LENGTH, a.log_length_spread + b.log_length_spread
    alike = _agreement(a.log_length - b.log_length, spread + best**2, strangers)
    return np.log((1 - any_length) * alike + any_length)


def _label(a: Profiles, b: Profiles) -> Floats:
    return np.log(OTHER_LABEL) * ((a.label != b.label) & (a.label >= 0) & (b.label >= 0))


def _waveform(a: Profiles, b: Profiles) -> Floats | float:
    if not (a.embedding.shape[-1] and b.embedding.shape[-1]):
        return 0
    best, noise, per_length, strangers = UNLIKENESS
    scale = best + noise * (1 / a.bursts + 1 / b.bursts)
    scale = scale + per_length * np.abs(a.log_length - b.log_length)
    alike = np.exp(-unlikeness(a.embedding, b.embedding) / scale) * np.maximum(strangers / scale, 1)
    return np.log((1 - OTHER_WAVEFORM) * alike + OTHER_WAVEFORM)
