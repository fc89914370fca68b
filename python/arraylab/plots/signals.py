"""A recording's spectrogram, with a box round each signal."""

import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arraylab.arrays import Floats
from arraylab.detection.labels import signal_boxes
from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file
from arraylab.frontend import spectra
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.wording import plural

FORMATS = (".png", ".svg", ".pdf", ".jpg")
MAX_COLUMNS, MIN_BINS_SHOWN, MAX_BINS = 1400, 300, 65536
MAX_SAMPLES = 1 << 24  # A longer view is sampled, so that plotting stays quick.
MAX_CAPTIONS = 40  # More would hide the signals, so the strongest get them.
MAX_CAPTION_LENGTH = 32
BOX_COLOUR, LINE_COLOUR = "#ff5fa2", "white"

Span = tuple[float, float]


class _NotebookFigure(Figure):
    """Jupyter shows a plain one only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def check_plot_target(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    check_new_file(path, overwrite=overwrite)


def caption_text(text: str) -> str:
    """A user's words, short and on one line."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= MAX_CAPTION_LENGTH else text[: MAX_CAPTION_LENGTH - 3] + "..."


def save_figure(figure: Figure, path: Path, overwrite: bool = False, dpi: int = 120) -> None:
    with new_file(path, overwrite=overwrite) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(partial, dpi=dpi)


def set_title(axes: Axes, file: Path, remark: str) -> None:
    # A name that is not UTF-8 holds surrogates, which no font can draw.
    axes.set_title(f"{file.name.encode(errors='replace').decode()}: {remark}", parse_math=False)


def plot_limits(
    recording: Recording, time_ms: Span | None, band: Span | None
) -> tuple[Span, Span, float | None]:
    """The samples and the cycles a sample to show, and the one centre frequency if there is one."""
    rate = recording.require_sample_rate()
    samples = np.clip(np.multiply(time_ms or (0, np.inf), rate / 1e3), 0, recording.num_samples)
    if not samples[0] + 1 <= samples[1]:
        length = recording.num_samples / rate * 1e3
        raise InputError(f"`time_ms` must ascend, and lie within the recording's {length:.9g} ms")
    centres = {
        capture.frequency or 0.0
        for capture in recording.captures
        if -capture.sample_count < capture.sample_start - samples[0]
        and capture.sample_start < samples[1]
    }
    centre = centres.pop() if len(centres) == 1 else None
    if band and centre is None:
        raise InputError("`band` needs one tuning in view; choose one with `time_ms`")
    cycles = np.clip(np.subtract(band or (-np.inf, np.inf), centre or 0) / rate, -0.5, 0.5)
    if not cycles[0] < cycles[1]:
        lowest, highest = (centre or 0) - rate / 2, (centre or 0) + rate / 2
        raise InputError(f"`band` must ascend, and lie within {lowest:.12g} to {highest:.12g} Hz")
    return (samples[0], samples[1]), (cycles[0], cycles[1]), centre


def signals_figure(
    recording: Recording,
    signals: Sequence[Signal],
    time_ms: Span | None = None,
    band: Span | None = None,
    colour: Literal["plain", "bearing"] = "plain",
) -> Figure:
    """Each caption is the signal's place among `signals`, from 1."""
    rate = recording.require_sample_rate()
    samples, cycles, centre = plot_limits(recording, time_ms, band)
    scale, offset = (
        np.array([1 / rate, 1 / rate, rate, rate]),
        np.array([0, 0, 1, 1]) * (centre or 0),
    )
    limits = np.array([*samples, *cycles]) * scale + offset

    figure = _NotebookFigure(figsize=(13, 7), layout="constrained")
    axes = figure.subplots()
    decibels, shown = _spectrogram(recording, samples, cycles)
    floor, peak = np.percentile(decibels, [25, 99.95])
    image = axes.imshow(
        decibels.T,
        "gray" if colour == "bearing" else "viridis",
        extent=tuple(np.array([*samples, *shown]) * scale + offset),
        origin="lower",
        aspect="auto",
        vmin=max(floor, peak - 90) - 2,
        vmax=max(peak, floor + 15),
    )
    figure.colorbar(image, label="Power in a bin, dB full scale", pad=0.01)
    boxes = signal_boxes(recording, signals) * scale + offset
    in_view = np.all((boxes[:, 1::2] > limits[::2]) & (boxes[:, ::2] < limits[1::2]), axis=1)
    numbers = np.flatnonzero(in_view).tolist()
    _draw_boxes(axes, [signals[n] for n in numbers], boxes[numbers], colour == "bearing")
    axes.set(xlim=limits[:2], ylim=limits[2:], xlabel="Time")
    axes.set_ylabel("Offset from each capture's centre" if centre is None else "Frequency")
    _caption(axes, signals, boxes, numbers, limits)
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.yaxis.set_major_formatter(lambda hertz, _: _frequency_label(hertz, abs(limits[2:]).max()))
    lines = sum(signals[n].line for n in numbers)
    counts = plural(len(numbers) - lines, "signal") + f", {plural(lines, 'steady line')}" * bool(
        lines
    )
    set_title(axes, Path(recording.name), counts)
    return figure


def _draw_boxes(axes: Axes, signals: Sequence[Signal], boxes: Floats, by_bearing: bool) -> None:
    """A line gets a mark in the margin, since a box would cover the whole picture's width."""
    lines = np.array([signal.line for signal in signals], bool)
    corners = boxes[~lines][:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
    colours: Floats | str = BOX_COLOUR
    if by_bearing:
        wheel = ScalarMappable(Normalize(-180, 180), colormaps["hsv"])
        colours = wheel.to_rgba(np.array([signal.azimuth_deg for signal in signals], float)[~lines])
        axes.figure.colorbar(
            wheel, ax=axes, label="Bearing, degrees", ticks=range(-180, 181, 45), pad=0.01
        )
    thickness = np.interp(len(corners), [30, 600], [1.3, 0.5]) * (1.4 if by_bearing else 1)
    axes.add_collection(
        PolyCollection(list(corners), facecolor="none", edgecolor=colours, lw=thickness)
    )
    places = np.full(lines.sum(), 0.994), boxes[lines, 2:].mean(axis=1)
    axes.plot(*places, "<", color=LINE_COLOUR, ms=6, transform=axes.get_yaxis_transform())


def _caption(
    axes: Axes, signals: Sequence[Signal], boxes: Floats, numbers: list[int], limits: Floats
) -> None:
    """Strongest first, and none where it would cover another."""
    taken: list[Floats] = []
    outline = [patheffects.withStroke(linewidth=2, foreground="black")]
    for number in sorted(numbers, key=lambda n: -signals[n].energy)[: 10 * MAX_CAPTIONS]:
        signal = signals[number]
        bearing = (
            f"  {signal.bearing}\N{DEGREE SIGN} {signal.bearing.remarks}" if signal.bearing else ""
        )
        text = f"{number + 1} {caption_text(signal.label or '')}".rstrip() + bearing.rstrip()
        corner = max(boxes[number, 0], limits[0]), min(boxes[number, 3], limits[3])
        x, y = (corner - limits[::2]) / (limits[1::2] - limits[::2])
        width = 0.0062 * (len(text) + 1)
        x, y = min(x, 1 - width), min(y + 0.004, 0.975)
        room = np.array([x, x + width, y, y + 0.026])
        covers = any(
            np.all((room[1::2] > other[::2]) & (room[::2] < other[1::2])) for other in taken
        )
        if not (signal.line or covers) and len(taken) < MAX_CAPTIONS:
            taken.append(room)
            style = {"color": "white", "size": 8, "va": "bottom", "parse_math": False}
            axes.text(x, y, text, style, transform=axes.transAxes, path_effects=outline)


def _frequency_label(hertz: float, largest: float) -> str:
    scale, unit = (1e6, "MHz") if largest >= 1e6 else (1e3, "kHz") if largest >= 1e3 else (1, "Hz")
    return f"{hertz / scale:.10g} {unit}"


def _spectrogram(recording: Recording, samples: Span, cycles: Span) -> tuple[Floats, Span]:
    """[columns, bins] in dB, and the band that they cover."""
    first, total, share = int(samples[0]), int(samples[1] - samples[0]), cycles[1] - cycles[0]
    # As many cells along time as the picture's shape asks for, if there are samples enough.
    wanted = min(2 * MIN_BINS_SHOWN / share, (total / share / 2) ** 0.5, total)
    bins = int(np.clip(2 ** round(np.log2(wanted)), 16, MAX_BINS))
    lowest, highest = np.clip(np.add(cycles, 0.5) * bins + [0.5, 1.5], 0, bins).astype(int)
    lowest = min(lowest, highest - 1)
    bounds = first + np.linspace(0, total, min(max(2 * total // bins, 1), MAX_COLUMNS) + 1).astype(
        int
    )
    most = max(MAX_SAMPLES // recording.num_channels // len(bounds), bins)
    columns = []
    for start, count in zip(bounds, np.diff(bounds), strict=False):
        start = max(min(start - bins // 4, recording.num_samples - count - bins // 2), 0)
        part = recording.read(start, min(count + bins // 2, most, recording.num_samples - start))
        # Slices overlap by half, so that no pulse falls between two.
        parts = [part, part[:, bins // 2 :]][: 1 + (part.shape[1] >= 1.5 * bins)]
        with np.errstate(invalid="ignore", over="ignore"):
            power = np.hstack(
                [np.abs(spectra(each, bins)[..., lowest:highest]) ** 2 for each in parts]
            )
            columns.append(power.mean(axis=(0, 1)) / bins)
    power = np.nan_to_num(np.array(columns, np.float64), posinf=0)
    decibels: Floats = 10 * np.log10(power + max(power.max() * 1e-14, 1e-300))
    return decibels, ((lowest - 0.5) / bins - 0.5, (highest - 0.5) / bins - 0.5)
