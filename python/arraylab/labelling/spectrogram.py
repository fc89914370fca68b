"""A picture of any part of a recording, in a time that does not grow with its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arraylab.arrays import Floats, Integers
from arraylab.labelling.boxes import Box
from arraylab.recording import Recording

MIN_BINS, MAX_BINS, MIN_COLUMNS = 16, 65536, 100
# Samples over all antennas: transformed at once, read for a first picture, and read in all.
CHUNK_SAMPLES, PASS_SAMPLES, MAX_SAMPLES = 1 << 19, 1 << 22, 1 << 28
MAX_SLICES = 8  # A mean of more would hide short bursts.
MIN_RANGE_DB, MAX_RANGE_DB = 18, 80


class Spectrogram(NamedTuple):
    decibels: Floats  # [columns, bins]
    extent: Box
    share: float  # of the view's samples that it shows

    def shades(self, contrast: float = 1) -> NDArray[np.uint8]:
        """[bins, columns], highest first, from just under the noise to the strongest signal."""
        floor, peak = np.percentile(
            self.decibels.ravel()[:: self.decibels.size >> 16 | 1], [25, 99.9]
        )
        floor = max(floor, peak - MAX_RANGE_DB) - 2
        scale = 255 * contrast / max(peak - floor, MIN_RANGE_DB)
        return ((self.decibels.T[::-1] - floor) * scale).clip(0, 255).astype(np.uint8, order="C")


def spectrograms(recording: Recording, view: Box, width: int, height: int) -> Iterator[Spectrogram]:
    """Ever fuller pictures. Each pass reads another piece of every column, and holds the peaks."""
    rate, antennas = recording.require_sample_rate(), recording.num_channels
    total, share = view.end - view.start, (view.upper - view.lower) / rate
    # A bin for each pixel, or else cells that are square on the screen.
    wanted = min(height / share, (total * height / width / share) ** 0.5)
    bins = int(np.clip(2 ** round(np.log2(wanted)), MIN_BINS, MAX_BINS))
    bins = min(bins, max(recording.num_samples // 2 * 2, 1))
    columns = min(width, max(PASS_SAMPLES // antennas // bins, MIN_COLUMNS), 4 * total // bins + 1)
    columns, hop = int(columns), max(bins // 2, 1)
    step = total / columns
    hops = int(np.ceil(step / hop))  # that span a column
    slices = int(np.clip(PASS_SAMPLES // (antennas * bins * columns), 1, min(hops, MAX_SLICES)))
    length = min(bins + (slices - 1) * hop, recording.num_samples)
    pieces = -(-hops // slices)
    passes = min(pieces, MAX_SAMPLES // (antennas * bins * columns * slices) + 1)

    edges = (np.array(view[2:]) / rate + 0.5) * bins + [0.5, 1.5]
    lowest, highest = np.clip(edges.astype(int), [0, 1], [bins - 1, bins]).tolist()
    band = ((np.array([lowest, highest]) - 0.5) / bins - 0.5) * rate
    peaks = np.full((columns, highest - lowest), np.finfo(np.float32).tiny)
    for done in range(passes):
        middles = view.start + (np.arange(columns) + (done + 0.5) / passes) * step
        starts = (middles - length / 2).clip(0, recording.num_samples - length).astype(int)
        for part in np.array_split(
            np.arange(columns), 1 + columns * slices * bins * antennas // CHUNK_SAMPLES
        ):
            power = _power(recording, starts[part], length, bins, slice(lowest, highest))
            peaks[part] = np.fmax(peaks[part], np.nan_to_num(power, posinf=0))
        yield Spectrogram(10 * np.log10(peaks), Box(*view[:2], *band), (done + 1) / pieces)


@np.errstate(invalid="ignore", over="ignore")
def _power(recording: Recording, starts: Integers, length: int, bins: int, kept: slice) -> Floats:
    """[starts, kept]: Welch's method, averaged over the antennas too."""
    samples = np.empty((len(starts), recording.num_channels, length), np.complex64)
    for start, rows in zip(starts.tolist(), samples, strict=True):
        recording.read_into(start, list(rows))
    slices = np.lib.stride_tricks.sliding_window_view(samples, bins, axis=2)
    n = np.arange(bins)
    window = np.sin(np.pi * (n + 0.5) / bins) ** 2 * (-1) ** n  # The signs centre DC.
    windowed = slices[:, :, :: max(bins // 2, 1)] * window.astype(np.complex64)
    spectra = scipy.fft.fft(windowed, overwrite_x=True)[..., kept]
    return (spectra.real**2 + spectra.imag**2).mean(axis=(1, 2))
