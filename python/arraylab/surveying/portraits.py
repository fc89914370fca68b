"""Each emitter's small pictures: a typical burst's spectrogram, and when it was heard."""

import io
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from arraylab.arrays import Floats, Integers
from arraylab.emitters.timing import without_overlaps
from arraylab.surveying.findings import Survey

COLUMNS, BINS = 96, 48
MIN_FFT, MAX_FFT, MAX_SAMPLES = 16, 1 << 14, 1 << 17
CONTEXT = 0.15  # of the burst's length, on each side
BAND_WIDTHS = 2.5
MIN_RANGE_DB, MAX_RANGE_DB, SHADES = 15, 50, 32
STRIP_STEPS = 240


class Portrait(NamedTuple):
    png: bytes
    seconds: float
    hertz: float


def portrait(survey: Survey, rows: Integers) -> Portrait:
    """Of the surest among these rows of usual length, in a beam towards it."""
    signals = survey.signals
    lengths = np.log(signals["sample_count"][rows])
    row = rows[np.argmax(signals["confidence"][rows] - 0.3 * np.abs(lengths - np.median(lengths)))]
    stretch = survey.places.stretch[row]
    recording, rate = (
        survey.recordings[survey.stretches.recording[stretch]],
        survey.stretches.rate[stretch],
    )
    lower, upper = (signals[name][row] for name in ("freq_lower_edge", "freq_upper_edge"))
    share = min(BAND_WIDTHS * (upper - lower) / rate, 1)
    length = min(signals["sample_count"][row], MAX_SAMPLES)
    fft_size = int(
        np.clip(
            2 ** round(np.log2(min(BINS / share, 1.5 * (length / share) ** 0.5))), MIN_FFT, MAX_FFT
        )
    )
    length = min(length, 3 * COLUMNS * fft_size)  # A long one shows only its start.
    margin = int(CONTEXT * length) + fft_size // 2
    start = max(signals["sample_start"][row] - margin, 0)
    samples = recording.read(start, min(length + 2 * margin, recording.num_samples - start))
    with np.errstate(all="ignore"):
        beam = np.nan_to_num(
            np.einsum("a,an", survey.vector_of(row).conj(), samples), posinf=0, neginf=0
        )
    beam = np.pad(beam, (0, max(fft_size - len(beam), 0)))
    slices = sliding_window_view(beam, fft_size)
    step = min(max(len(slices) // COLUMNS, fft_size // 8), fft_size)
    points = max(fft_size, 2 ** int(np.log2(min(BINS / share, 4 * fft_size))))
    middle = np.clip(
        ((lower + upper) / 2 - survey.stretches.lower[stretch]) / rate, share / 2, 1 - share / 2
    )
    first, end = (round((middle + side * share / 2) * points) for side in (-1, 1))
    bins = np.arange(first, max(end, first + 3)) - points // 2
    power = (
        np.abs(np.fft.fft(slices[::step] * np.hanning(fft_size), points).take(bins, 1, mode="wrap"))
        ** 2
    )
    power = np.add.reduceat(
        power, edges := np.arange(0, len(power), -(-len(power) // (2 * COLUMNS)))
    )
    power /= np.diff([*edges, len(slices[::step])])[:, None]
    decibels = 10 * np.log10(power.T[::-1] + 1e-12 * power.max() + 1e-300)
    floor, peak = np.percentile(decibels, [20, 99.5])
    span = np.clip(peak - floor, MIN_RANGE_DB, MAX_RANGE_DB)
    return Portrait(
        _png(1 + (decibels - peak) / span, "viridis"), len(beam) / rate, len(bins) / points * rate
    )


def activity_strip(survey: Survey, rows: Integers) -> bytes:
    """Its share of each step of the survey's time, against its own busiest."""
    rows = rows[np.argsort(survey.places.start[rows], kind="stable")]
    starts = survey.places.start[rows]
    starts, ends = without_overlaps(starts, starts + survey.places.length[rows])
    done = np.cumsum(ends - starts)
    steps = np.linspace(0, survey.stretches.seconds.sum(), STRIP_STEPS + 1)
    knots = (
        np.column_stack([starts, ends]).ravel(),
        np.column_stack([done - (ends - starts), done]).ravel(),
    )
    busy = np.diff(np.interp(steps, *knots))
    return _png(
        np.where(busy > 1e-9 * busy.max(), 0.4 + 0.5 * busy / busy.max(), 0.05)[None], "Blues"
    )


def _png(shades: Floats, colours: str) -> bytes:
    image = Image.fromarray(np.rint(shades.clip(0, 1) * (SHADES - 1)).astype(np.uint8))
    image.putpalette(colormaps[colours](np.linspace(0, 1, SHADES), bytes=True)[:, :3].tobytes())
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()
