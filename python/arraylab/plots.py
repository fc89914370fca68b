"""A recording's spectrogram, with a box round each signal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file
from arraylab.frontend import spectra
from arraylab.recording import Recording
from arraylab.signals import Signal

FORMATS = (".png", ".svg", ".pdf", ".jpg")
MOST_COLUMNS = 1200
MOST_SLICES_A_COLUMN = 16  # A longer recording is sampled, so that plotting stays quick.
MOST_BEARINGS = 40  # More would hide the signals, so the strongest are labelled.
BOX_COLOUR = "#ff5fa2"


def check_plot_target(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    check_new_file(path, overwrite=overwrite)


def plot_signals(
    recording: Recording, signals: Sequence[Signal], path: Path, overwrite: bool = False
) -> None:
    rate = recording.require_sample_rate()
    starts = [capture.sample_start for capture in recording.captures]
    centres = np.array([capture.frequency or 0.0 for capture in recording.captures])
    retuned = len(set(centres)) > 1
    middle = 0.0 if retuned else centres[0]

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    axes = figure.subplots()
    decibels = _spectrogram(recording)
    floor, peak = np.percentile(decibels, [25, 99.95])
    image = axes.imshow(
        decibels.T,
        extent=(0, recording.num_samples / rate, middle - rate / 2, middle + rate / 2),
        origin="lower",
        aspect="auto",
        vmin=floor - 2,
        vmax=max(peak, floor + 15),
    )
    boxes = []
    for signal in signals:
        centre = centres[np.searchsorted(starts, signal.sample_start, side="right") - 1]
        corner = signal.sample_start / rate, signal.freq_lower_edge - centre + middle
        width = signal.freq_upper_edge - signal.freq_lower_edge
        boxes.append(Rectangle(corner, signal.sample_count / rate, width))
    axes.add_collection(PatchCollection(boxes, facecolor="none", edgecolor=BOX_COLOUR, lw=1.2))
    pointed = [pair for pair in zip(signals, boxes, strict=True) if pair[0].bearing]
    for signal, box in sorted(pointed, key=lambda pair: -pair[0].energy)[:MOST_BEARINGS]:
        assert signal.bearing
        axes.annotate(
            f"{signal.bearing}\N{DEGREE SIGN} {signal.bearing.remarks}".rstrip(),
            (box.get_x(), box.get_y() + box.get_height() / 2),
            (3, 0),
            textcoords="offset points",
            color="white",
            size=8,
            va="center",
            clip_on=True,
            bbox={"facecolor": "black", "alpha": 0.55, "lw": 0, "pad": 1},
        )
    axes.set(xlabel="Time", ylabel="Offset from each capture's centre" if retuned else "Frequency")
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.yaxis.set_major_formatter(lambda hertz, _: _frequency_label(hertz, abs(middle) + rate))
    title = f"{Path(recording.name).name}: {len(signals)} signal{'s' * (len(signals) != 1)}"
    axes.set_title(title, parse_math=False)
    figure.colorbar(image, label="Power in a bin, dB full scale", pad=0.01)
    with new_file(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=110)


def _frequency_label(hertz: float, largest: float) -> str:
    scale, unit = (1e6, "MHz") if largest >= 1e6 else (1e3, "kHz") if largest >= 1e3 else (1, "Hz")
    return f"{hertz / scale:.10g} {unit}"


def _spectrogram(recording: Recording) -> Floats:
    """[columns, bins], in dB"""
    total = recording.num_samples
    bins = 1024 if total >= 1 << 20 else 512 if total >= 1 << 16 else 128
    bounds = np.linspace(0, total, min(max(total // bins, 1), MOST_COLUMNS) + 1).astype(int)
    columns = []
    for start, count in zip(bounds, np.diff(bounds), strict=False):
        samples = recording.read(start, min(count, MOST_SLICES_A_COLUMN * bins))
        with np.errstate(invalid="ignore", over="ignore"):
            columns.append(np.mean(np.abs(spectra(samples, bins)) ** 2, axis=(0, 1)) / bins)
    power = np.nan_to_num(np.array(columns, np.float64), posinf=0)
    decibels: Floats = 10 * np.log10(power + max(power.max() * 1e-14, 1e-300))
    return decibels
