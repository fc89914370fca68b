"""What bearings need of a recording, and the known bearings that it declares."""

import reprlib
from collections.abc import Mapping
from typing import Any

from arraylab.errors import InputError
from arraylab.recording import Recording, limits


def require_array(recording: Recording) -> None:
    if recording.num_channels < 2:
        raise InputError(f"{recording.name}: has one channel; bearings need two antennas or more")
    if recording.is_real:
        raise InputError(f"{recording.name}: is real-valued; bearings need complex samples")
    if not all((capture.frequency or 0) > 0 for capture in recording.captures):
        raise InputError(f"{recording.name}: bearings need the centre frequency; pass `frequency`")


def label_azimuth(recording: Recording, fields: Mapping[str, Any]) -> float | None:
    azimuth = _azimuth(recording, fields.get("spatial:signal_bearing"))
    if azimuth is None:
        return _azimuth(recording, {"azimuth": fields.get("spatial:signal_azimuth")})
    return azimuth


def capture_azimuths(recording: Recording) -> list[tuple[int, float | None]]:
    """Each declared capture's first sample, and the bearing that all its signals have."""
    stream = recording.source.streams[0]
    found = []
    for capture in stream.declared_captures:
        marked = capture.get("spatial:calibration")
        bearing = capture.get("spatial:emitter_bearing")
        bearing = bearing or (marked.get("bearing") if isinstance(marked, dict) else None)
        found.append((stream.declared_start(capture), _azimuth(recording, bearing)))
    return found


def _azimuth(recording: Recording, bearing: object) -> float | None:
    if not isinstance(bearing, dict | None):
        raise InputError(
            f'{recording.name}: a bearing must be like {{"azimuth": 30}}, '
            f"not {reprlib.repr(bearing)}"
        )
    azimuth = (bearing or {}).get("azimuth")
    return None if azimuth is None else limits.number(azimuth, f"{recording.name}: an azimuth")
