"""Measures by how many samples the channels of an array are misaligned, from what they all hear.

An offset turns the phase of a cross-spectrum in proportion to frequency, and does nothing else.
Echoes and neighbouring emitters turn it too, but unevenly, and they change the gains as well. So
an offset is declared only where the phase's slope far outweighs all else that changes.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.errors import InputError
from arraylab.recording import Recording

MIN_SAMPLES, GLANCE_SAMPLES, MAX_SAMPLES = 1 << 13, 1 << 15, 1 << 17
BAND_SNAPSHOTS = 32
BAND_BINS = 4  # of a covariance
MIN_COHERENCE = 0.4
MIN_PAIRS = 6  # of bands
MAX_SCATTER = 0.5  # radians; more is no slope at all
MIN_TURN = 0.55  # radians; an echo can mimic less
MIN_DOMINANCE = 6  # of the turn over the scatter and the fading
SKEW = 0.9  # samples; filters and cables delay aligned channels by up to this


class _Slope(NamedTuple):
    """From the pairs of bands that lie one distance apart, within a signal."""

    offset: float  # samples
    doubt: float  # about three standard errors
    is_decisive: bool


def channel_offsets(recording: Recording, max_samples: int = MAX_SAMPLES) -> list[int | None]:
    """How many samples early each channel is against the first; None if it cannot be told.

    It reads the start of the longest capture, and finds offsets from two samples up to half of
    what it reads.
    """
    capture = max(recording.captures, key=lambda capture: capture.sample_count)
    count = min(capture.sample_count, max_samples) // 1024 * 1024
    if count < MIN_SAMPLES or recording.num_channels == 1:
        return [0, *[None] * (recording.num_channels - 1)]
    samples = np.nan_to_num(recording.read(capture.sample_start, count), posinf=0, neginf=0)
    # Without a taper, a strong carrier's leakage would cohere in every band.
    taper = np.minimum(np.hanning(count) * 10, 1)
    centred = samples - samples.mean(axis=1, keepdims=True, dtype=complex)
    spectra = np.fft.fftshift(np.fft.fft(centred * taper, 2 * count), axes=1)
    power = spectra.real**2 + spectra.imag**2
    return _offsets(spectra[0] * spectra[1:].conj(), power, 2 * BAND_SNAPSHOTS, count // 2)


def covariance_offsets(packed: Floats) -> list[int | None]:
    """The same from one frame's covariance, for offsets of up to about a third of a slice."""
    cross = packed[0, 1:] + 1j * packed[1:, 0]
    return _offsets(cross, np.einsum("iik->ik", packed), BAND_BINS, packed.shape[2] // 2)


def checked_offsets(recording: Recording) -> list[int | None]:
    """From a glance, unless that leaves a doubt."""
    offsets = channel_offsets(recording, GLANCE_SAMPLES)
    if offsets != [0] * len(offsets) and recording.num_samples > GLANCE_SAMPLES:
        return channel_offsets(recording)
    return offsets


def require_aligned(recording: Recording) -> None:
    if any(offsets := checked_offsets(recording)):
        raise InputError(
            f"{recording.name}: {describe_offsets(offsets)}; if echoes cause it, pass `in_step`"
        )


def describe_offsets(offsets: list[int | None]) -> str:
    return (
        f"the channels are out of step, early by {list_offsets(offsets)} samples, so their "
        "phases mean nothing; a Channel Aligner with these offsets mends that"
    )


def list_offsets(offsets: list[int | None]) -> str:
    return f"[{', '.join('?' if offset is None else str(offset) for offset in offsets)}]"


def _offsets(cross: Complexes, power: Floats, band_bins: int, reach: int) -> list[int | None]:
    """`cross` is each other channel's spectrum with the first; `power` is each channel's."""
    power = power.reshape(len(power), -1, band_bins).mean(axis=2, dtype=float)
    level = np.sqrt(np.where(power > 0, power, 1))
    coherences = cross.reshape(len(cross), -1, band_bins) / (level[0] * level[1:])[..., None]
    # Echoes fade every channel that hears them, so all serve as witnesses.
    heard = np.abs(coherences.mean(axis=2)) > MIN_COHERENCE
    gains = np.log(level[1:] / level[0])
    witnesses = heard.sum(axis=1) >= heard.sum(axis=1).max(initial=0) / 2
    return [
        0,
        *(
            _offset(coherence, gains[witnesses | (np.arange(len(gains)) == index)], reach)
            for index, coherence in enumerate(coherences)
        ),
    ]


def _offset(coherence: Complexes, gains: Floats, reach: int) -> int | None:
    """`coherence` is [bands, bins], and `gains` is [channels, bands], in nepers."""
    lags = np.arange(-reach, reach)
    peak = int(lags[np.abs(np.fft.ifft(coherence.ravel()))[lags].argmax()])
    # A large offset turns the phase within a band, so the correlation's peak is taken out
    # first. A periodic signal has peaks everywhere, and gains nothing by that.
    at_peak, at_zero = (np.sum(np.abs(_bands(coherence, lag)) ** 4) for lag in (peak, 0))
    slopes = list(_slopes(coherence, peak if at_peak > 1.5 * at_zero else 0, gains))
    if not slopes:
        return None
    offset, doubt, _ = min(slopes, key=attrgetter("doubt"))
    if abs(offset) <= SKEW + doubt:
        return 0
    if not any(slope.is_decisive for slope in slopes):
        return None
    # What turn is left within a band biases the slope, so it is measured again without that.
    offset, doubt, _ = min([*_slopes(coherence, offset, gains)] or slopes, key=attrgetter("doubt"))
    # Each emitter's own phases pull the peak aside, but where it agrees it is the more precise.
    return peak if abs(peak - offset) <= min(doubt, 1) else round(offset)


def _bands(coherence: Complexes, removed: float) -> Complexes:
    """Each band's mean, with an offset taken out."""
    count, bins = coherence.shape
    turn = 2j * np.pi * removed / coherence.size
    return (
        coherence @ np.exp(turn * np.arange(bins)) * np.exp(turn * bins * np.arange(count)) / bins
    )


def _slopes(coherence: Complexes, removed: float, gains: Floats) -> Iterator[_Slope]:
    """At distances that double, for as long as each agrees with the one before."""
    bands = _bands(coherence, removed)
    coherent = np.abs(bands) > MIN_COHERENCE
    gaps = np.cumsum(~coherent)
    last = _Slope(removed, np.inf, False)
    for distance in 2 ** np.arange(int(np.log2(len(bands))) - 1):
        unbroken = gaps[distance:] - gaps[:-distance] <= distance // 8
        (low,) = np.nonzero(coherent[:-distance] & coherent[distance:] & unbroken)
        if len(low) < max(MIN_PAIRS, distance // 2):
            return
        radians = 2 * np.pi * distance / len(bands)  # for each sample of offset
        steps = bands[low + distance] * bands[low].conj()
        steps *= np.exp(1j * (last.offset - removed) * radians)  # unwraps them
        mean = np.angle(steps.sum())
        spread = np.angle(steps * np.exp(-1j * mean))
        offset = last.offset - float(mean + np.median(spread)) / radians
        scatter = 1.5 * float(np.median(np.abs(spread - np.median(spread))))
        if scatter > MAX_SCATTER or abs(offset - last.offset) > last.doubt + SKEW:
            return
        fading = np.median(np.abs(gains[:, low + distance] - gains[:, low]), axis=1).max()
        turn = abs(offset) * radians
        is_decisive = turn > max(MIN_TURN, MIN_DOMINANCE * np.hypot(scatter, fading))
        last = _Slope(offset, 4 * scatter / np.sqrt(len(low) / distance) / radians, is_decisive)
        yield last
