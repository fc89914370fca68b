"""A sheet of small spectrograms, one for each signal."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from arraylab.labelling.boxes import Box
from arraylab.labelling.spectrogram import spectrograms
from arraylab.plots.signals import BOX_COLOUR, caption_text
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.wording import frequencies, quantity

COLUMNS, MAX_PICTURES, PIXELS = 4, 48, (300, 120)
MAX_CYCLES = 4096  # of its bandwidth. A longer signal shows only its start.
MAX_SAMPLES = 1 << 19


def sheet_figure(pictures: Sequence[tuple[str, Recording, Signal]]) -> Figure:
    """Each comes with its heading."""
    pictures = pictures[:MAX_PICTURES]
    rows = max(-(-len(pictures) // COLUMNS), 1)
    figure = Figure(figsize=(3.2 * COLUMNS, 2.3 * rows), layout="constrained")
    for place, (heading, recording, signal) in enumerate(pictures, 1):
        axes, rate = figure.add_subplot(rows, COLUMNS, place), recording.require_sample_rate()
        _draw(axes, recording, signal)
        name = caption_text(Path(recording.name).stem)
        axes.set_title(f"{heading}\n{name}", fontsize=9, loc="left", parse_math=False)
        centre = frequencies([signal.centre], signal.bandwidth)
        axes.set_xlabel(
            f"{quantity(signal.sample_count / rate, 's')} at {signal.sample_start / rate:.4f} s\n"
            f"{quantity(signal.bandwidth, 'Hz')} at {centre}",
            fontsize=8,
        )
    return figure


def _draw(axes: Axes, recording: Recording, signal: Signal) -> None:
    rate, start, width = recording.require_sample_rate(), signal.sample_start, signal.bandwidth
    lower = signal.freq_lower_edge - (recording.capture_at(start).frequency or 0)
    length = min(signal.sample_count, MAX_CYCLES * rate / width, MAX_SAMPLES)
    margin = 0.1 * length + 16
    view = Box(
        max(start - margin, 0),
        min(start + length + margin, recording.num_samples),
        max(lower - width / 2, -rate / 2),
        min(lower + 1.5 * width, rate / 2),
    )
    picture = next(spectrograms(recording, view, *PIXELS))
    axes.imshow(picture.shades(), extent=picture.extent, aspect="auto", vmin=0, vmax=255)
    axes.add_patch(Rectangle((start, lower), signal.sample_count, width, fill=False, ec=BOX_COLOUR))
    axes.set(xlim=view[:2], ylim=view[2:], xticks=[], yticks=[])
