"""The report's charts, as SVG. No text of a user's reaches them."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from arraylab.arrays import Integers
from arraylab.emitters.description import Emitter
from arraylab.surveying.findings import Survey
from arraylab.surveying.occupancy import COLUMNS, Occupancy

INK, BLUE, UNRECORDED = "#33404d", "#2171b5", "#d5d9de"
PALETTE = (
    "#1f77b4",
    "#e6740e",
    "#2a9d3a",
    "#d62728",
    "#8a5cc2",
    "#8c564b",
    "#d457b0",
    "#11a3b5",
    "#9a9b12",
    "#4d5966",
)
MAX_MARKED, MAX_DOTS = 60, 20_000
STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "survey",
    "svg.image_inline": True,
    "text.usetex": False,
    "axes.edgecolor": "#aab2bb",
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e8ec",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


def colour_of(emitter: Emitter) -> str:
    return PALETTE[(emitter.emitter - 1) % len(PALETTE)]


@rc_context(STYLE)
def occupancy_figure(band: Occupancy, emitters: Sequence[Emitter]) -> bytes:
    figure = Figure(figsize=(12, 5.4))
    top, bottom = (
        figure.add_axes((0.07, 0.685, 0.85, 0.22)),
        figure.add_axes((0.07, 0.085, 0.85, 0.56)),
    )
    scale, unit = (1e6, "MHz") if max(-band.lower, band.upper) >= 1e6 else (1e3, "kHz")
    limits = band.lower / scale, band.upper / scale
    top.stairs(band.overall, np.linspace(*limits, COLUMNS + 1), fill=True, color=BLUE)
    tallest = np.nanmax(band.overall, initial=1e-4)
    top.set(
        xlim=limits, ylim=(0, min(1.1 * tallest, 1)), ylabel="In use", xticks=[], axisbelow=True
    )
    top.yaxis.set_major_formatter(PercentFormatter(1))
    top.locator_params("y", nbins=4)
    top.grid(axis="y")
    _mark(top, [each for each in emitters if band.lower <= each.centre <= band.upper], scale)
    image = bottom.imshow(
        band.over_time,
        colormaps["Blues"].with_extremes(bad=UNRECORDED, under="white"),
        PowerNorm(0.5, 1e-9, 1),
        aspect="auto",
        interpolation="none",
        extent=(*limits, band.seconds, 0),
    )
    bottom.set(xlabel=f"Frequency ({unit})", ylabel="Time recorded at that frequency")
    bottom.yaxis.set_major_formatter(EngFormatter("s"))
    bar = figure.add_axes((0.93, 0.085, 0.012, 0.56))
    figure.colorbar(image, bar, ticks=[0.01, 0.1, 0.25, 0.5, 1], format=PercentFormatter(1, 0))
    return _svg(figure)


def _mark(axes: Axes, emitters: Sequence[Emitter], scale: float) -> None:
    """Each channel's emitters' numbers, above it, in as many of three lines as have room."""
    left, right = axes.get_xlim()
    channels: list[list[Emitter]] = []
    for each in emitters:
        if each.kind != "hopper":
            shared = channels and abs(each.centre - channels[-1][0].centre) < each.bandwidth / 4
            channels[-1].append(each) if shared else channels.append([each])
    free = [-np.inf] * 3
    for own in channels[:MAX_MARKED]:
        text = f"{own[0].emitter}" + f"\N{EN DASH}{own[-1].emitter}" * (len(own) > 1)
        place, reach = (own[0].centre / scale - left) / (right - left), 0.004 * len(text) + 0.002
        if (
            line := next((n for n, end in enumerate(free) if end < place - reach), None)
        ) is not None:
            free[line] = place + reach
            axes.text(
                place, 1.03 + 0.115 * line, text, ha="center", size=8, transform=axes.transAxes
            )


@rc_context(STYLE)
def bearings_figure(survey: Survey, emitters: Sequence[Emitter], rows: Sequence[Integers]) -> bytes:
    """Of one array. `rows` are those of every emitter of the survey, by number."""
    figure = Figure(figsize=(12, 4.4))
    compass = figure.add_axes(
        (0.04, 0.08, 0.3, 0.84), polar=True, theta_offset=np.pi / 2, theta_direction=-1
    )
    history = figure.add_axes((0.44, 0.11, 0.535, 0.84))
    compass.set(ylim=(0, 1), yticks=[], xticks=np.radians(range(0, 360, 45)))
    compass.set_xticklabels(
        [f"{angle}\N{DEGREE SIGN}" for angle in (0, 45, 90, 135, 180, -135, -90, -45)]
    )
    marked = sorted(emitters, key=lambda each: -each.airtime_s)[:MAX_MARKED]
    marked.sort(key=lambda each: each.azimuth_deg or 0)
    for turn, each in enumerate(marked):
        bearing = each.bearing
        assert bearing
        angle, colour = np.radians(bearing.azimuth_deg), colour_of(each)
        reach = 0.9 - 0.13 * (
            turn % min(len(marked) // 6 + 2, 5)
        )  # Neighbours' numbers stay apart.
        compass.plot(
            [angle, angle], [0, reach], ":" if bearing.flags else "-", color=colour, lw=1.2
        )
        arc = angle + np.radians(bearing.error_deg) * np.linspace(-1, 1, 25)
        compass.plot(arc, np.full(len(arc), reach), color=colour, lw=3, alpha=0.4)
        box = {"boxstyle": "round,pad=0.25", "facecolor": colour, "linewidth": 0}
        compass.text(
            angle,
            reach,
            str(each.emitter),
            color="white",
            size=8,
            ha="center",
            va="center",
            bbox=box,
        )
    flags = survey.signals["azimuth_flags"]
    for colour in PALETTE:
        own = [rows[each.emitter] for each in emitters if colour_of(each) == colour]
        dots = np.concatenate(
            [each[:: len(each) * len(emitters) // MAX_DOTS + 1] for each in own]
            or [np.zeros(0, int)]
        )
        starts, azimuths = survey.places.start[dots], survey.signals["azimuth_deg"][dots]
        azimuths[flags[dots].astype(bool)] = np.nan
        times = np.column_stack([starts, starts + survey.places.length[dots], starts * np.nan])
        history.plot(
            times.ravel(),
            azimuths.repeat(3),
            color=colour,
            lw=3,
            solid_capstyle="round",
            rasterized=True,
        )
    history.set(
        xlim=(0, survey.stretches.seconds.sum()), ylim=(-180, 180), yticks=range(-180, 181, 90)
    )
    history.set(xlabel="Time recorded", ylabel="Bearing (\N{DEGREE SIGN})")
    history.xaxis.set_major_formatter(EngFormatter("s"))
    history.grid()
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="svg", dpi=140, metadata={"Date": None})
    return file.getvalue()
