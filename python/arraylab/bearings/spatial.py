"""What a recording says in SigMF's spatial extension."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.recording import Recording, limits
from arraylab.recording.metadata import PHASES
from arraylab.recording.source import Stream

GEOMETRY = "spatial:element_geometry"
MOST_METRES = 1e6


def require_array(recording: Recording) -> None:
    if recording.num_channels < 2:
        raise InputError(f"{recording.name}: has one channel; bearings need two antennas or more")
    if recording.is_real:
        raise InputError(f"{recording.name}: is real-valued; bearings need complex samples")
    if not all((capture.frequency or 0) > 0 for capture in recording.captures):
        raise InputError(f"{recording.name}: bearings need the centre frequency; pass `frequency`")


def to_positions(points: Sequence[Sequence[float]], antennas: int, what: str) -> Floats:
    """[antennas, 2]. Heights are dropped, since emitters are taken to be on the horizon."""
    try:
        positions = np.array(points, float)
    except (TypeError, ValueError, OverflowError):
        positions = np.empty(0)
    if positions.shape[1:] not in ((2,), (3,)) or not np.all(np.abs(positions) <= MOST_METRES):
        raise InputError(f"{what} must be x, y and perhaps z for each antenna, in metres")
    if len(positions) != antennas:
        raise InputError(f"{what} are for {len(positions)} antennas, not {antennas}")
    if not np.ptp(positions[:, :2], axis=0).any():
        raise InputError(f"{what} are all at one x and y, which gives no bearing")
    return positions[:, :2]


def read_positions(recording: Recording) -> Floats | None:
    """Of the channels in use; None unless each is known."""
    points: list[Any] = []
    for stream in recording.source.streams:
        count, fields = stream.samples.num_channels, stream.metadata.get("global", {})
        places = (*_captures(stream), fields, recording.source.collection_fields)
        geometry = next((place[GEOMETRY] for place in places if place.get(GEOMETRY)), None)
        if geometry is None:
            return None
        what = f"{recording.name}: spatial:channel_index"
        first = limits.whole_number(fields.get("spatial:channel_index", len(points)), what)
        if not isinstance(geometry, list) or count != len(geometry) < first + count:
            raise InputError(f"{recording.name}: {GEOMETRY} must list a point for each antenna")
        points += geometry if len(geometry) == count else geometry[first : first + count]
    points = [p.get("point") if isinstance(p, dict) else p for p in _in_use(recording, points)]
    if None in points:
        return None
    return to_positions(points, len(points), f"{recording.name}: the points of {GEOMETRY}")


def read_phase_offsets(recording: Recording, sample: int | None = None) -> Floats:
    """Radians: each channel's declared lead at a sample, or else throughout."""
    degrees: list[float] = []
    for stream in recording.source.streams:
        what, captures = f"{recording.name}: spatial:phase_offset", _captures(stream)
        if sample is not None:
            begun = (each for each in captures if _start(stream, each) <= sample)
            captures = [max(begun, key=lambda each: _start(stream, each), default={})]
        offsets = {limits.number(each.get("spatial:phase_offset") or 0, what) for each in captures}
        if len(offsets) > 1:
            raise InputError(f"{what} changes between captures; split the recording there")
        count, listed = stream.samples.num_channels, stream.metadata.get("global", {}).get(PHASES)
        if isinstance(listed, list) and len(listed) == count:
            degrees += [limits.number(offset, what) for offset in listed]
        else:
            degrees += [max(offsets, default=0)] * count
    return np.radians(_in_use(recording, degrees))


def label_azimuth(recording: Recording, fields: Mapping[str, Any]) -> float | None:
    azimuth = _azimuth(recording, fields.get("spatial:signal_bearing"))
    if azimuth is None:
        return _azimuth(recording, {"azimuth": fields.get("spatial:signal_azimuth")})
    return azimuth


def capture_azimuths(recording: Recording) -> list[tuple[int, float | None]]:
    """Each declared capture's first sample, and the bearing that all its signals have."""
    stream = recording.source.streams[0]
    found = []
    for capture in _captures(stream):
        marked = capture.get("spatial:calibration")
        bearing = capture.get("spatial:emitter_bearing")
        bearing = bearing or (marked.get("bearing") if isinstance(marked, dict) else None)
        found.append((_start(stream, capture), _azimuth(recording, bearing)))
    return sorted(found, key=lambda entry: entry[0])


def _azimuth(recording: Recording, bearing: object) -> float | None:
    if not isinstance(bearing, dict | None):
        raise InputError(
            f'{recording.name}: a bearing must be like {{"azimuth": 30}}, '
            f"not {reprlib.repr(bearing)}"
        )
    azimuth = (bearing or {}).get("azimuth")
    return None if azimuth is None else limits.number(azimuth, f"{recording.name}: an azimuth")


def _captures(stream: Stream) -> list[dict[str, Any]]:
    return stream.metadata.get("captures") or []


def _start(stream: Stream, capture: dict[str, Any]) -> int:
    return max(capture["core:sample_start"] - stream.annotation_origin, 0)


def _in_use(recording: Recording, values: list[Any]) -> list[Any]:
    return [values[channel] for channel in recording.options.channels or range(len(values))]
