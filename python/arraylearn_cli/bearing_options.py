"""What `detect` and `calibrate` are told about an array."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.recording.geometry import read_phase_offsets, read_positions, to_positions
from arraylearn_cli import options

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder


positions = options.positions
in_step = click.option(
    "--in-step", is_flag=True, help="Skip the check that the channels are, which echoes can fail."
)


def known_positions(recording: Recording, typed: list[list[float]] | None) -> Floats | None:
    if typed:
        return to_positions(typed, recording.num_channels, "--positions")
    return read_positions(recording)


def direction_finder(
    recording: Recording,
    calibration: Path | None,
    typed: list[list[float]] | None,
    reference: Path | None,
    in_step: bool,
) -> "DirectionFinder":
    from arraylab.bearings.calibration import Calibration
    from arraylab.bearings.finder import DirectionFinder
    from arraylab.bearings.spatial import require_array
    from arraylab.offsets import require_aligned

    if calibration and typed:
        raise click.UsageError("a calibration has its own positions; leave out --positions")
    require_array(recording)
    array: Calibration | Floats | None
    if calibration:
        array = Calibration.load(calibration)
        array.require(recording.num_channels, recording.options.channels)
    elif (array := known_positions(recording, typed)) is None:
        raise InputError(
            f"{recording.name}: bearings need the antennas' geometry or a calibration; give "
            "--positions or spatial:element_geometry, or make a --calibration with "
            "`arraylearn calibrate`"
        )
    if not in_step:
        require_aligned(recording)
    finder = DirectionFinder(array, read_phase_offsets(recording), in_step)
    if reference:
        from arraylab.bearings.labelled import read_reference

        known = open_recording(reference, ReadOptions(channels=recording.options.channels))
        options.accept([known], need_rate=False)
        if known.num_channels != recording.num_channels:
            raise InputError(
                f"{known.name}: has {known.num_channels} channels, not {recording.num_channels}"
            )
        if not in_step:
            require_aligned(known)
        data = read_reference([known])
        finder.tune(data.tuning)
        finder.refer(data.heard, data.azimuths)
    return finder
