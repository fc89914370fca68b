"""`arraylearn calibrate`"""

from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings import fitting
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.labelled import read_labelled, read_reference
from arraylab.bearings.manifold import ArrayManifold
from arraylab.bearings.offsets import require_aligned
from arraylab.bearings.recorded import known_positions
from arraylab.bearings.spatial import require_array
from arraylab.errors import InputError
from arraylab.files import check_new_file
from arraylab.recording import ReadOptions, Recording, find_recordings
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import note, printable, tracked

SAME_PLACE = 1e-3  # metres


@click.command()
@options.data
@click.option("--out", type=options.PATH, metavar="CAL", required=True, help="The file to write.")
@click.option(
    "--update",
    type=options.PATH,
    metavar="CAL",
    help="Keep this calibration, and renew only its phases. One signal is enough.",
)
@options.positions
@options.in_step
@click.option("--plot", type=options.PATH, metavar="PNG", help="[default: CAL's name plus .png]")
@options.overwrite
@options.reading
def calibrate(
    paths: list[Path],
    out: Path,
    update: Path | None,
    positions: list[list[float]] | None,
    in_step: bool,
    plot: Path | None,
    overwrite: bool,
    reading: ReadOptions,
) -> None:
    """Learn an array's manifold from signals at known bearings.

    DATA is SigMF recordings, or folders of them, whose annotations have spatial:signal_azimuth.
    The radio must not have been restarted between them.
    """
    if update and (positions or plot):
        raise click.UsageError(
            "--update keeps the calibration, so it takes no --positions or --plot"
        )
    check_new_file(out, overwrite=overwrite)
    recordings = find_recordings(paths, reading)
    options.accept(recordings)
    first = recordings[0]
    for recording in recordings:
        recording.check_apart([out])
        require_array(recording)
        if recording.num_channels != first.num_channels:
            raise InputError(
                f"{recording.name}: has {plural(recording.num_channels, 'antenna')}, "
                f"but {first.name} has {first.num_channels}"
            )
        if not in_step:
            require_aligned(recording)
    if update:
        _renewed(Calibration.load(update), recordings).save(out, overwrite)
        print(f"Wrote {printable(str(out))}")
        return

    from arraylab.bearings.plot import plot_manifolds
    from arraylab.plots import signals as plots

    if plot is None and (plot := out.with_name(f"{out.name}.png")).exists() and not overwrite:
        note(f"{plot}: already exists, so the calibration is not drawn")
        plot = None
    if plot:
        plots.check_plot_target(plot, overwrite)
        if plot.resolve() == out.resolve():
            raise InputError(f"{out}: cannot be both the calibration and its plot")
    known = _common_positions(recordings, positions)
    tunings, unusable = read_labelled(tracked("Reading", recordings))
    fits = [(data, *fitting.calibrate(data, known)) for data in tunings]
    Calibration(tuple(manifold for _, manifold, _ in fits), reading.channels).save(out, overwrite)
    if unusable:
        note(f"left out {plural(unusable, 'signal')}: too weak, or mixed with another")
    for fit in fits:
        print(*_summary(*fit), sep="\n", end="\n\n")
    print(f"Wrote {printable(str(out))}")
    if plot:
        plot_manifolds(fits, plot, overwrite)
        print(f"Wrote {printable(str(plot))}")


def _renewed(calibration: Calibration, recordings: list[Recording]) -> Calibration:
    calibration.require(recordings[0].num_channels, recordings[0].options.channels)
    data = read_reference(recordings)
    old = calibration.nearest(data.tuning)
    new = old.rephased(data.heard, data.azimuths, data.tuning)
    turns = np.angle(new.gains[0] / old.gains[0] * old.gains[0, 0] / new.gains[0, 0], deg=True)
    print(f"Phases turned by {', '.join(f'{turn:.0f}' for turn in turns)} degrees")
    return calibration.renewed(old, new)


def _common_positions(
    recordings: list[Recording], typed: list[list[float]] | None
) -> Floats | None:
    common = None
    for recording in recordings:
        own = known_positions(recording, typed)
        common = own if common is None else common
        if own is not None and common is not None and np.abs(own - common).max() > SAME_PLACE:
            raise InputError(f"{recording.name}: its antennas are not where the others' are")
    return common


def _summary(
    data: fitting.Labelled, manifold: ArrayManifold, validation: fitting.Validation
) -> Iterable[str]:
    errors = np.abs(validation.errors)
    spans = ", ".join(f"{first:g} to {last:g}" for first, last in manifold.spans())
    band = " to ".join(f"{edge / 1e6:.6f}" for edge in data.band)
    yield f"Tuned to         {data.tuning / 1e6:.10g} MHz, {len(manifold.positions)} antennas"
    yield f"Signals          {len(errors)}, at {len(data.bearings)} bearings"
    yield f"Covers           {spans} degrees, {band} MHz"
    yield (
        f"Cross-validated  median error {np.median(errors):.2f} degrees, "
        f"RMSE {np.sqrt(np.mean(errors**2)):.2f}, worst {errors.max():.2f}"
    )
    widened = f", so they are widened by {manifold.widening:.2f}" * (manifold.widening > 1)
    yield f"90% intervals    held {np.mean(errors <= validation.intervals):.0%}{widened}"
    if np.isfinite(manifold.mirror(np.zeros(1))):
        yield "Ambiguous        the antennas lie on a line, so its front and back count as one"
