"""The reference for the C++ front ends. Training uses it, and tests hold the two equal."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from arraylab.arrays import Complexes, Floats
from arraylab.spectral.features import CELL_BINS, LEVEL_SCALE, SMOOTHING_CELLS, SOFTENING
from arraylab.spectral.frame import FrameShape

QUIET_POOL_BINS = 16
QUIET_QUANTILE = 0.3
DEAD_ANTENNA_RATIO = 1e-6
DYNAMIC_RANGE = 1e-10


def spectra(samples: Complexes, fft_size: int) -> Complexes:
    """[antennas, samples] -> [antennas, slices, bins], with DC in the middle.

    White noise of unit power gives unit power in each bin. A remainder of half a slice or
    more becomes a last slice that overlaps the one before; a shorter one is left out.
    """
    antennas, count = samples.shape
    length = min(count, fft_size)
    whole, remainder = divmod(count, length)
    slices = samples[:, : whole * length].reshape(antennas, whole, length)
    if 2 * remainder >= fft_size:
        slices = np.concatenate([slices, samples[:, None, -length:]], axis=1)
    windowed = slices * _window(length).astype(samples.dtype)  # Mixed types are slower.
    result: Complexes = scipy.fft.fft(windowed, fft_size, overwrite_x=True)
    return result


@lru_cache(maxsize=4)
def _window(length: int) -> Floats:
    n = np.arange(length)
    hann = np.sin(np.pi * n / length) ** 2 if length > 1 else np.ones(1)
    return hann / np.sqrt(np.sum(hann**2)) * (-1) ** n  # The signs move DC to the middle.


def standardised_stft(samples: Complexes, shape: FrameShape) -> Floats:
    """The array paper's tensor, [2 * antennas, slices, bins]. Missing slices are zero."""
    stft = spectra(samples, shape.fft_size)
    tensor = np.zeros((2 * len(stft), shape.slices, shape.fft_size), np.float32)
    parts = tensor[:, : stft.shape[1]]
    parts[0::2], parts[1::2] = stft.real, stft.imag
    # Only the sums over slices need double precision, which is several times slower.
    parts -= np.float32(np.einsum("psk->ps", parts).sum(dtype=np.float64) / parts.size)
    variance = np.einsum("psk,psk->ps", parts, parts).sum(dtype=np.float64) / parts.size
    parts *= np.float32(variance**-0.5 if variance > 0 else 0)
    return tensor


def covariance(stft: Complexes) -> Floats:
    """[antennas, antennas, bins]: the mean of x_i conj(x_j) over the slices.

    The matrix is Hermitian, so it is stored as reals: for i <= j, [i, j] is the real part
    and [j, i] the imaginary part of entry (i, j).
    """
    antennas, slices, bins = stft.shape
    packed = np.empty((antennas, antennas, bins), stft.real.dtype)
    for j in range(antennas):
        column = (stft[: j + 1] * stft[j].conj()).sum(axis=1) / slices
        packed[j, : j + 1] = column.imag
        packed[: j + 1, j] = column.real
    return packed


def antenna_weights(power: Floats) -> Floats:
    """Weights on each antenna's power, [antennas, bins], that equalise the quiet bins.

    They sum the live antennas to a mean of about one. Dead antennas get zero.
    """
    pooled = np.sort(_pool(power, QUIET_POOL_BINS), axis=-1) / QUIET_POOL_BINS
    quiet = pooled[:, int(QUIET_QUANTILE * pooled.shape[1])]
    quiet = np.maximum(quiet, DYNAMIC_RANGE * power.max(axis=1))
    live = quiet > max(DEAD_ANTENNA_RATIO * quiet.max(), np.finfo(np.float32).tiny)
    weights = np.zeros_like(quiet)
    weights[live] = 1 / (quiet[live] * int(live.sum()))
    return weights


class FastFrame(NamedTuple):
    """What `spatial_covariance` gives for one frame."""

    covariance: Floats  # [antennas, antennas, bins]
    features: Floats  # [48, cells]
    spectrogram: Floats  # [slices, cells], on the scale of the features' level
    weights: Floats  # [antennas]


def fast_frame(samples: Complexes, fft_size: int) -> FastFrame:
    stft = spectra(samples, fft_size)
    packed = covariance(stft)
    power = np.einsum("iik->ik", packed)
    weights = antenna_weights(power)
    live = int(np.count_nonzero(weights))

    # Each bin has two signatures: how its power spreads over directions, and over time.
    pair_scale = np.sqrt(np.outer(weights, weights) * (2 - np.eye(len(weights))))
    spatial = packed * pair_scale[:, :, None].astype(packed.dtype)
    level = weights @ power
    loading = DYNAMIC_RANGE * max(float(level.max()), 1.0)
    for antenna in np.flatnonzero(weights):
        spatial[antenna, antenna] += loading / live
    level += loading
    spatial = spatial.reshape(-1, fft_size)
    timeline = (stft.real**2 + stft.imag**2).sum(axis=0) + np.finfo(np.float32).tiny
    temporal = timeline / timeline.mean(axis=0) * level

    rows = _describe(level, spatial, temporal, 1, live)  # [6, bins]
    folded = rows.reshape(len(rows), -1, CELL_BINS).transpose(0, 2, 1)  # [6, 4, cells]
    groups = [folded.reshape(len(rows) * CELL_BINS, -1)]
    cells = [_pool(planes, CELL_BINS) / CELL_BINS for planes in (level, spatial, temporal)]
    for width in SMOOTHING_CELLS:
        smooth_level, smooth_spatial, smooth_temporal = (_smooth(p, width) for p in cells)
        groups.append(
            _describe(smooth_level, smooth_spatial, smooth_temporal, width // 2 + 1, live)
        )
    groups.append(_context(level, live, samples.shape[1]))
    return FastFrame(packed, np.concatenate(groups).astype(np.float32), cells[2], weights)


def _describe(level: Floats, spatial: Floats, temporal: Floats, reach: int, live: int) -> Floats:
    """Six rows that depend on neither the array's geometry nor its phases."""
    purity, spatial_turn = _concentration_and_turn(spatial / level, reach)
    peakiness, temporal_turn = _concentration_and_turn(temporal / level, reach)
    slices = len(temporal)
    several = live > 1
    coherence = np.maximum((live * purity - 1) / max(live - 1, 1), 0)
    return np.stack(
        [
            LEVEL_SCALE * np.log2(level),
            several * 2 * np.sqrt(coherence + SOFTENING),
            several * LEVEL_SCALE * np.log2(level * (np.maximum(1 - purity, 0) + 2 * SOFTENING)),
            several * 2 * np.sqrt(spatial_turn + SOFTENING),
            np.log2(peakiness / slices) / 2,
            np.sqrt(temporal_turn / slices + SOFTENING),
        ]
    )


def _concentration_and_turn(signature: Floats, reach: int) -> tuple[Floats, Floats]:
    """Each column's squared norm, and the squared distance between its two neighbours."""
    change = np.roll(signature, reach, axis=-1) - np.roll(signature, -reach, axis=-1)
    return np.einsum("pk,pk->k", signature, signature), np.einsum("pk,pk->k", change, change)


def _context(level: Floats, live: int, sample_count: int) -> Floats:
    """What a convolution cannot see: the mirror frequency, the position, the frame's shape."""
    bins = len(level)
    cells = bins // CELL_BINS
    mirror = _pool(np.roll(level[::-1], 1), CELL_BINS) / CELL_BINS
    from_dc = np.abs(np.arange(cells) - (cells - 1) / 2)
    constants = np.log2([max(live, 1) / 4, sample_count / bins / 32, bins / 2048]) / 3
    return np.vstack(
        [
            LEVEL_SCALE * np.log2(mirror),
            2 * from_dc / cells,
            1 / from_dc,
            np.repeat(constants[:, None], cells, axis=1),
        ]
    )


def _pool(planes: Floats, width: int) -> Floats:
    pooled: Floats = planes.reshape(*planes.shape[:-1], -1, width) @ np.ones(width, planes.dtype)
    return pooled


def _smooth(planes: Floats, width: int) -> Floats:
    """A moving mean that wraps round the band, as the spectrum does."""
    count = planes.shape[-1]
    padded = planes[..., np.arange(-(width // 2), count + width // 2) % count]
    total: Floats = np.sum([padded[..., i : i + count] for i in range(width)], axis=0)
    return total / width
