"""An array's positions and phase offsets: as typed, and in SigMF's spatial extension."""

import re
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.metadata import GEOMETRY, UNKNOWN_POINT, Fields, uses_extension
from arraylab.recording.reader import Recording
from arraylab.recording.source import Stream

Points = Sequence[Sequence[float]] | Floats  # x, y and perhaps z for each antenna, in metres

PHASE = "spatial:phase_offset"  # one number for a whole file
PHASES = "arraylearn:phase_offsets"  # one for each of its channels
MAX_METRES = 1e6


def parse_points(text: str) -> list[list[float]]:
    """From "0,0.1; 0,-0.1". Spaces may stand for the semicolons, or for the commas."""
    text = re.sub(r"\s*,\s*", ",", text.strip())
    points = re.split(r"[;\n]" if re.search(r"[;\n]", text) else r"\s", text)
    try:
        return [[float(x) for x in re.split(r",|\s+", p.strip())] for p in points if p.strip()]
    except ValueError:
        raise InputError(
            f"`positions` must be metres like '0,0.1; 0,0; 0,-0.1', not {reprlib.repr(text)}"
        ) from None


def to_points(points: Points, antennas: int, what: str) -> Floats:
    """[antennas, 3]. A missing height is zero."""
    try:
        array = np.array([[*point, 0] if len(point) == 2 else point for point in points], float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.shape[1:] != (3,) or not np.all(np.abs(array) <= MAX_METRES):
        raise InputError(f"{what} must be x, y and perhaps z for each antenna, in metres")
    if len(array) != antennas:
        raise InputError(f"{what} are for {len(array)} antennas, not {antennas}")
    return array


def to_positions(points: Points, antennas: int, what: str) -> Floats:
    """[antennas, 2]. Heights are dropped, since emitters are taken to be on the horizon."""
    positions = to_points(points, antennas, what)[:, :2]
    if not np.ptp(positions, axis=0).any():
        raise InputError(f"{what} are all at one x and y, which gives no bearing")
    return positions


def geometry_fields(points: Points, antennas: int) -> Fields:
    """For each capture of a new recording."""
    return {GEOMETRY: [{"point": p} for p in to_points(points, antennas, "`positions`").tolist()]}


def read_positions(recording: Recording) -> Floats | None:
    """Of the channels in use; None unless each is known."""
    points = [element.get("point") for element in _in_use(recording, _elements(recording))]
    if None in points:
        return None
    return to_positions(points, len(points), f"{recording.name}: the points of {GEOMETRY}")


def read_phase_offsets(recording: Recording, sample: int | None = None) -> Floats:
    """Radians: each channel's declared lead at a sample, or else throughout."""
    return np.radians(_phase_offsets(recording, sample))


def regroup(recording: Recording, fields: Fields, captures: list[Fields], origin: int) -> None:
    """Make one file's metadata fit the recording's channels in use, once they are interleaved."""
    try:
        elements = _in_use(recording, _elements(recording))
    except InputError:  # which matters only to bearings
        elements = [UNKNOWN_POINT] * recording.num_channels
    places = [place for place in (fields, *captures) if place.pop(GEOMETRY, None)]
    if places or any("point" in element for element in elements):
        for capture in captures:
            capture[GEOMETRY] = elements
    with suppress(InputError):  # Then the fields stay, and bearings are still refused.
        phases = [_phase_offsets(recording, c["core:sample_start"] - origin) for c in captures]
        for place in (fields, *captures):
            place.pop(PHASE, None)
            place.pop(PHASES, None)
        for capture, degrees in zip(captures, phases, strict=True):
            if any(degrees):
                capture[PHASES] = degrees
    for key, value in (("spatial:num_elements", len(elements)), ("spatial:channel_index", 0)):
        if key in fields:
            fields[key] = value


def declare(recording: Recording, documents: list[Fields], points: Points | None) -> Fields:
    """Add what the spatial extension requires to each stream's metadata, if any of them uses it.

    `points`, of the channels in use, fill in those that are unknown. Returns the same for a
    collection.
    """
    if points is None and not any(uses_extension(each, "spatial") for each in documents):
        return {}
    try:
        elements = _elements(recording)
    except InputError:
        return {}
    if points is not None:
        given = geometry_fields(points, recording.num_channels)[GEOMETRY]
        for channel, element in zip(_in_use(recording, range(len(elements))), given, strict=True):
            elements[channel] = elements[channel] if "point" in elements[channel] else element
    first = 0
    for stream, document in zip(recording.source.streams, documents, strict=True):
        own = elements[first : first + stream.samples.num_channels]
        document["global"].setdefault("spatial:num_elements", len(elements))
        document["global"].setdefault("spatial:channel_index", first)
        for capture in document["captures"]:
            if any("point" in element for element in own) and not _has_points(capture):
                capture[GEOMETRY] = own
        first += len(own)
    return {GEOMETRY: elements}


def _elements(recording: Recording) -> list[Fields]:
    """Each stored channel's point, from the first capture that has any, or the collection."""
    elements: list[Any] = []
    for stream in recording.source.streams:
        count, fields = stream.samples.num_channels, stream.metadata.get("global", {})
        places = (*stream.declared_captures, fields, recording.source.collection_fields)
        listed = next((p[GEOMETRY] for p in places if _has_points(p)), [UNKNOWN_POINT] * count)
        what = f"{recording.name}: spatial:channel_index"
        first = limits.whole_number(fields.get("spatial:channel_index", len(elements)), what)
        if not isinstance(listed, list) or count != len(listed) < first + count:
            raise InputError(f"{recording.name}: {GEOMETRY} must list a point for each antenna")
        elements += listed if len(listed) == count else listed[first : first + count]
    return [each if isinstance(each, dict) else {"point": each} for each in elements]


def _has_points(place: Any) -> bool:
    listed = place.get(GEOMETRY) or []
    return not isinstance(listed, list) or any(each != UNKNOWN_POINT for each in listed)


def _phase_offsets(recording: Recording, sample: int | None) -> list[float]:
    degrees: list[float] = []
    for stream in recording.source.streams:
        captures = stream.declared_captures or [{}]
        if sample is not None:
            captures = [stream.declared_capture_at(sample)]
        offsets = {_stream_phases(recording, stream, capture) for capture in captures}
        if len(offsets) > 1:
            raise InputError(
                f"{recording.name}: the phase offsets change between captures; split it there"
            )
        degrees += offsets.pop()
    return _in_use(recording, degrees)


def _stream_phases(recording: Recording, stream: Stream, capture: Fields) -> tuple[float, ...]:
    count, name = stream.samples.num_channels, recording.name
    fields = {**stream.metadata.get("global", {}), **capture}
    if (listed := fields.get(PHASES)) is not None:
        if not isinstance(listed, list) or len(listed) != count:
            raise InputError(f"{name}: {PHASES} must list degrees for each of {count} channels")
        return tuple(limits.number(offset, f"{name}: each of {PHASES}") for offset in listed)
    if fields.get(PHASE) and count > 1 and len(recording.source.streams) == 1:
        raise InputError(
            f"{name}: {PHASE} turns all of a file's channels alike, so it cannot align them; "
            f"list each channel's degrees in {PHASES}"
        )
    return (limits.number(fields.get(PHASE) or 0, f"{name}: {PHASE}"),) * count


def _in_use(recording: Recording, values: Sequence[Any]) -> list[Any]:
    return [values[channel] for channel in recording.options.channels or range(len(values))]
