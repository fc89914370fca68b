"""Measures how far the channels of an array are out of step, from what they all hear."""

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats
from arraylab.errors import InputError
from arraylab.recording import Recording

BANDS = 256
MOST_SAMPLES = 1 << 17
GLANCE_SAMPLES = 1 << 15
BAND_BINS = 8  # of a covariance
FEWEST_SAMPLES = 32 * BANDS
LEAST_PEAK_OVER_NOISE = 6
LEAST_COHERENCE = 0.4
FEWEST_SLOPES = 4
MOST_DISAGREEMENT = 0.5  # among parts of the spectrum, as a share of the offset
MOST_FADING = 0.4  # nepers, for each radian that the phase turns
SKEW = 0.9  # samples; filters and cables delay channels that are in step by up to this


def channel_offsets(recording: Recording, most_samples: int = MOST_SAMPLES) -> list[int | None]:
    """How many samples early each channel is against the first; None if it cannot be told.

    It reads the start of the longest capture, and finds offsets from two samples up to half of
    what it reads.
    """
    capture = max(recording.captures, key=lambda capture: capture.sample_count)
    count = min(capture.sample_count, most_samples) // BANDS * BANDS
    if count < FEWEST_SAMPLES:
        return [0, *[None] * (recording.num_channels - 1)]
    (first, base), *others = map(_whitened, recording.read(capture.sample_start, count))
    return [
        0,
        *(_offset(first * other.conj(), level / base, count // 2) for other, level in others),
    ]


def covariance_offsets(packed: Floats) -> list[int | None]:
    """The same from one frame's covariance, for offsets of up to about a third of a slice."""
    bins = packed.shape[2]
    power = np.einsum("iik->ik", packed).reshape(len(packed), -1, BAND_BINS).mean(axis=2)
    level = np.sqrt(np.where(power > 0, power, 1), dtype=float)
    coherence = (packed[0] + 1j * packed[:, 0]) / (level[0] * level).repeat(BAND_BINS, axis=1)
    rows, gains = (np.fft.ifftshift(each[1:], axes=1) for each in (coherence, level / level[0]))
    return [0, *(_offset(row, gain, bins // 2) for row, gain in zip(rows, gains, strict=True))]


def checked_offsets(recording: Recording) -> list[int | None]:
    """From a glance, unless that leaves a doubt."""
    offsets = channel_offsets(recording, GLANCE_SAMPLES)
    if offsets != [0] * len(offsets) and recording.num_samples > GLANCE_SAMPLES:
        return channel_offsets(recording)
    return offsets


def require_in_step(recording: Recording) -> None:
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


def _whitened(samples: Complexes) -> tuple[Complexes, Floats]:
    """A flattened spectrum, in which a carrier counts for little, and each band's level."""
    samples = np.nan_to_num(samples, posinf=0, neginf=0).astype(np.complex128)
    # Without a taper, a strong carrier's leakage would cohere in every band.
    taper = np.minimum(np.hanning(len(samples)) * 10, 1)
    bands = np.fft.fft((samples - samples.mean()) * taper, 2 * len(samples)).reshape(BANDS, -1)
    level = np.sqrt(np.mean(np.abs(bands) ** 2, axis=1, keepdims=True))
    level = np.where(level > 0, level, 1)
    return (bands / level).ravel(), level[:, 0]


def _offset(cross_spectrum: Complexes, gains: Floats, reach: int) -> int | None:
    """`gains` are the channel's level over the first's, in each band of the spectrum."""
    size, band_count = len(cross_spectrum), len(gains)
    lags = np.arange(-reach, reach)
    correlation = np.abs(np.fft.ifft(cross_spectrum))[lags]
    if not correlation.max() > LEAST_PEAK_OVER_NOISE * np.median(correlation):
        return None
    # Each emitter reaches the antennas with phases of its own, which pulls the peak aside.
    # The slope of the phase within each emitter's band is free of that.
    peak = lags[correlation.argmax()]
    turned = cross_spectrum * np.exp(2j * np.pi * peak * np.fft.fftfreq(size))
    bands = turned.reshape(band_count, -1).mean(axis=1)
    steps = bands * np.roll(bands, 1).conj()
    coherent = np.abs(steps) > LEAST_COHERENCE**2
    slopes = np.angle(steps[coherent])
    delays = peak - slopes * band_count / (2 * np.pi)
    if len(delays) < FEWEST_SLOPES:
        return None
    low, middle, high = np.percentile(delays, [25, 50, 75])
    doubt = 3 * (high - low) / np.sqrt(len(delays))  # about three standard errors
    if abs(middle) <= SKEW + doubt:
        return 0
    # Echoes tilt the phase too, but differently from one part of the spectrum to the next.
    parts = [np.median(part) for part in np.array_split(delays, FEWEST_SLOPES)]
    jitter = 3 * np.median(np.abs(np.diff(delays))) / np.sqrt(len(delays))
    if np.ptp(parts) > MOST_DISAGREEMENT * abs(middle) + jitter:
        return None
    # They also fade a channel about as much as they turn it, which an offset does not, and
    # their turns may come to nothing, which leaves the peak where it was.
    turns = abs(middle) * coherent.mean()
    if _fading(gains, coherent) > MOST_FADING * 2 * np.pi * turns or (peak == 0 and turns > 1):
        return None
    return int(peak) if abs(peak - middle) <= doubt else round(middle)


def _fading(gains: Floats, coherent: NDArray[np.bool_]) -> float:
    """Nepers: the range of the gain along each run of coherent steps, summed."""
    runs = np.split(np.log(gains), np.flatnonzero(~coherent))
    return sum(float(np.ptp(run)) for run in runs if len(run))
