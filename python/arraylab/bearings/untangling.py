"""Tells apart two emitters that share part of their bands, which a detector may box as one."""

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.frontend import antenna_weights, spectra

END_SHARE = 8  # Each emitter must be alone in the outermost eighth of what the two span.
EDGE, MIN_POWER = 0.1, 0.25  # of a band's usual power; and of the noise
SMOOTHING_BINS = 5
MIN_BOX = 0.2  # of the span: a narrower box is a third signal
MAX_STRAY = 0.1  # the power in other directions, over that in the expected ones
MAX_LIKENESS = 0.9
MIN_INDEPENDENCE = 0.1  # It is 0.25 where equal emitters overlap, and 0 for echoes of one.


def untangle(samples: Complexes, fft_size: int, box: slice) -> list[slice]:
    """The bins of the two emitters that overlap in `box`; none if it is not like that."""
    stft = spectra(samples - samples.mean(axis=1, keepdims=True), fft_size)
    weights = antenna_weights(np.mean(np.abs(stft) ** 2, axis=1))
    live = weights > 0
    antennas = np.count_nonzero(live)
    if antennas < 2:
        return []
    white = (stft[live] * np.sqrt(weights[live] * antennas)[:, None, None]).transpose(2, 0, 1)
    # [bins, antennas, antennas], less the noise
    covariance = white @ white.conj().swapaxes(1, 2) / stft.shape[1] - np.eye(antennas)
    power = np.einsum("kii->k", covariance).real
    span = _band_around(power, box)
    width = span.stop - span.start
    if width < END_SHARE or box.stop - box.start < MIN_BOX * width:
        return []

    count = width // END_SHARE
    ends = slice(span.start, span.start + count), slice(span.stop - count, span.stop)
    values, vectors = np.linalg.eigh([covariance[end].mean(axis=0) for end in ends])
    steering = vectors[..., -1]
    chance = 2 * np.sqrt(antennas / (count * stft.shape[1]))
    if np.any(values[:, -2] > MAX_STRAY * values[:, -1] + chance):
        return []
    if abs(np.vdot(*steering)) ** 2 > MAX_LIKENESS:
        return []

    unmixing = np.linalg.pinv(steering.T)
    sources = unmixing @ covariance @ unmixing.conj().T  # [bins, 2, 2]
    explained = np.trace(steering.T @ sources[box].sum(axis=0) @ steering.conj()).real
    powers = np.einsum("kii->ik", sources).real
    independence = np.linalg.det(sources[box]).real.sum() / np.sum(powers[:, box].sum(axis=0) ** 2)
    if power[box].sum() > (1 + MAX_STRAY) * explained or not independence > MIN_INDEPENDENCE:
        return []
    quarter = width // 4
    homes = slice(span.start, span.start + quarter), slice(span.stop - quarter, span.stop)
    return list(map(_band_around, powers, homes))


def _band_around(power: Floats, home: slice) -> slice:
    """The unbroken run of bins that are about as strong as those of `home`."""
    smooth = np.convolve(power, np.ones(SMOOTHING_BINS) / SMOOTHING_BINS, "same")
    quiet = np.flatnonzero(smooth < max(EDGE * float(np.median(smooth[home])), MIN_POWER))
    peak = home.start + smooth[home].argmax()
    first, end = quiet[quiet < peak].max(initial=-1), quiet[quiet > peak].min(initial=len(power))
    return slice(int(first) + 1, int(end))
