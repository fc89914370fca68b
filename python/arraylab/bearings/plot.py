"""A calibration's manifold beside the signals that it was learned from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from arraylab.arrays import Complexes, Floats
from arraylab.bearings.fitting import Labelled, Validation
from arraylab.bearings.manifold import ArrayManifold, plane_wave_phases, wrapped
from arraylab.files import new_file

MAX_TUNINGS = 8


def plot_manifolds(
    fits: Sequence[tuple[Labelled, ArrayManifold, Validation]], path: Path, overwrite: bool
) -> None:
    fits = fits[:MAX_TUNINGS]
    figure = Figure(figsize=(13, 4.2 * len(fits)), layout="constrained")
    for row, fit in zip(figure.subfigures(len(fits), squeeze=False)[:, 0], fits, strict=True):
        _draw(row, *fit)
    with new_file(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=100)


def _draw(row: SubFigure, data: Labelled, manifold: ArrayManifold, validation: Validation) -> None:
    gain, phase, error = row.subplots(1, 3, sharex=True)
    order = np.argsort(wrapped(manifold.azimuths))
    grid, known = wrapped(manifold.azimuths[order]), wrapped(data.azimuths)
    fitted = np.where(manifold.covered[order, None], manifold.gains[order], np.nan)
    frequencies = data.heard.frequencies
    phases = plane_wave_phases(manifold.positions, known, frequencies) * manifold.delay_phases(
        frequencies
    )
    usual = manifold.gains[manifold.covered].sum(axis=0)
    for angles, values, style in ((grid, fitted, "-"), (known, data.heard.vectors / phases, ".")):
        for axes, curves in zip((gain, phase), _polar(values, usual), strict=True):
            axes.set_prop_cycle(None)
            lines = axes.plot(angles, curves, style, markersize=3)
    gain.set(title="Gain", ylabel="dB")
    phase.set(title="Phase, beyond the geometry's", ylabel="Degrees")
    error.errorbar(known, validation.errors, validation.intervals, fmt="k.", ecolor="silver")
    error.axhline(0, color="grey", lw=0.5)
    error.set(title="Held-out errors and intervals", ylabel="Degrees")
    names = map(str, range(len(lines)))
    gain.legend(lines, names, title="Antenna", loc="center right", bbox_to_anchor=(-0.2, 0.5))
    row.supxlabel("Azimuth, degrees", size="medium")
    row.suptitle(f"Tuned to {data.tuning / 1e6:.10g} MHz")


def _polar(values: Complexes, usual: Complexes) -> tuple[Floats, Floats]:
    relative = values * usual.conj()
    decibels = 10 * np.log10(np.maximum(np.abs(values) ** 2 * len(usual), 1e-4))
    return decibels, np.angle(relative * relative.sum(axis=1, keepdims=True).conj(), deg=True)
