"""Sets up a DirectionFinder from what a recording says of its own array."""

from collections.abc import Sequence
from pathlib import Path

from arraylab.arrays import Floats
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.finder import DirectionFinder
from arraylab.bearings.offsets import require_aligned
from arraylab.bearings.spatial import require_array
from arraylab.errors import InputError
from arraylab.recording import Recording, RecordingLike, open_recording
from arraylab.recording.geometry import read_phase_offsets, read_positions, to_positions

Positions = Sequence[Sequence[float]] | Floats


def known_positions(recording: Recording, given: Positions | None) -> Floats | None:
    if given is not None and len(given):
        return to_positions(given, recording.num_channels, "`positions`")
    return read_positions(recording)


def direction_finder(
    source: RecordingLike,
    positions: Positions | None = None,
    calibration: str | Path | None = None,
    reference: RecordingLike | None = None,
    in_step: bool = False,
) -> DirectionFinder:
    """A recording's own geometry and phase offsets, to pass to a block as its `calibration`.

    `arraylab.detect` describes the arguments.
    """
    recording = open_recording(source)
    if calibration and positions is not None and len(positions):
        raise InputError("a calibration has its own positions; leave out `positions`")
    require_array(recording)
    array: Calibration | Floats | None
    if calibration:
        array = Calibration.load(calibration)
        array.require(recording.num_channels, recording.options.channels)
    elif (array := known_positions(recording, positions)) is None:
        raise InputError(
            f"{recording.name}: bearings need the antennas' geometry or a calibration; give "
            "`positions` or spatial:element_geometry, or make a `calibration` with "
            "`arraylearn calibrate`"
        )
    if not in_step:
        require_aligned(recording)
    finder = DirectionFinder(array, read_phase_offsets(recording), in_step)
    if reference is not None:
        from arraylab.bearings.labelled import read_reference

        known = open_recording(reference, channels=recording.options.channels)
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
