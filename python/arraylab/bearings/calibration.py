"""An array's learned manifolds, one for each tuning, and the JSON file that keeps them."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings.manifold import ArrayManifold, bearing_grid
from arraylab.errors import InputError
from arraylab.files import new_file, reporting_os_errors
from arraylab.recording import limits
from arraylab.recording.storage import whole_file
from arraylab.spectral.frame import MAX_ANTENNAS

FORMAT, FORMAT_VERSION = "gr-arraylearn calibration", 1
MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Calibration:
    manifolds: tuple[ArrayManifold, ...]
    channels: tuple[int, ...] | None = None  # those that were picked from its recordings
    name: str = "the calibration"

    def require(self, antennas: int, channels: tuple[int, ...] | None = None) -> None:
        """Refuses another array's samples."""
        if (own := len(self.manifolds[0].positions)) != antennas:
            picked = f"; it used `channels` {_listed(self.channels)}" if self.channels else ""
            raise InputError(f"{self.name}: is for {own} antennas, not {antennas}{picked}")
        if channels and self.channels and channels != self.channels:
            raise InputError(
                f"{self.name}: is for channels {_listed(self.channels)}, not {_listed(channels)}"
            )

    def nearest(self, tuning: float) -> ArrayManifold:
        return min(self.manifolds, key=lambda r: (r.tuning != tuning, abs(r.middle - tuning)))

    def renewed(self, old: ArrayManifold, new: ArrayManifold) -> "Calibration":
        """A radio that changed its phases at one tuning has changed them at the others."""
        manifolds = (new if each is old else replace(each, tuning=0) for each in self.manifolds)
        return replace(self, manifolds=tuple(manifolds))

    def save(self, path: Path, overwrite: bool = False) -> None:
        document = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "channels": self.channels,
            "responses": list(map(_to_fields, self.manifolds)),
        }
        text = json.dumps(document, separators=(",", ":")) + "\n"
        limits.check_count(len(text), MAX_BYTES, "bytes", path)
        with new_file(path, overwrite=overwrite) as partial:
            partial.write_text(text)

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        path = Path(path)
        limits.check_count(whole_file(path).size, MAX_BYTES, "bytes", path)
        with reporting_os_errors(path, "read"):
            text = path.read_bytes()
        try:
            manifolds, channels = _parse(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls(manifolds, channels, str(path))


def _parse(text: bytes) -> tuple[tuple[ArrayManifold, ...], tuple[int, ...] | None]:
    advice = "make one with `arraylearn calibrate`"
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"is not JSON, or is cut off or broken at {place}; {advice}") from None
    except (ValueError, RecursionError):
        raise InputError(f"is not a calibration, which is JSON text; {advice}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'is JSON, but its "format" is not "{FORMAT}"; {advice}')
    if (version := _numbers(document, "format_version", low=1)) > FORMAT_VERSION:
        raise InputError(
            f"its format version is {version:g}, and this release reads up to {FORMAT_VERSION}; "
            "update gr-arraylearn"
        )
    manifolds = tuple(map(_from_fields, _entries(document, "responses")))
    if len({len(manifold.positions) for manifold in manifolds}) > 1:
        raise InputError('its "responses" are for different numbers of antennas')
    if not document.get("channels"):
        return manifolds, None
    channels = _numbers(document, "channels", len(manifolds[0].positions), low=0)
    return manifolds, tuple(map(int, channels))


def _to_fields(manifold: ArrayManifold) -> dict[str, Any]:
    return {
        "tuning_hz": manifold.tuning,
        "band_hz": manifold.band,
        "positions_m": manifold.positions.tolist(),
        "delays_s": manifold.delays.tolist(),
        "widening": manifold.widening,
        "reference_scatter": manifold.reference_scatter,
        "covered": manifold.covered.astype(int).tolist(),
        "scatter": [float(f"{value:.3g}") for value in manifold.scatter],
        "gains": np.stack([manifold.gains.real, manifold.gains.imag], axis=2).round(6).tolist(),
    }


def _from_fields(fields: Any) -> ArrayManifold:
    antennas, count = len(_entries(fields, "positions_m")), len(_entries(fields, "covered"))
    if not 2 <= antennas <= MAX_ANTENNAS:
        raise InputError(f'"positions_m" must list 2 to {MAX_ANTENNAS} antennas, not {antennas}')
    positions = _numbers(fields, "positions_m", antennas, 2)
    lower, upper = _numbers(fields, "band_hz", 2).tolist()
    gains = _numbers(fields, "gains", count, antennas, 2) @ [1, 1j]
    if not (lengths := np.linalg.norm(gains, axis=1, keepdims=True)).all():
        raise InputError('"gains" are all zero at some bearing')
    if not (covered := _numbers(fields, "covered", count) > 0).any():
        raise InputError('"covered" marks no bearing')
    if count < (needed := len(bearing_grid(positions, (lower + upper) / 2))):
        raise InputError(f"has {count} bearings, where an array of its size needs {needed}")
    return ArrayManifold(
        positions,
        gains / lengths,
        _numbers(fields, "scatter", count, low=0),
        covered,
        _numbers(fields, "delays_s", antennas),
        (lower, upper),
        float(_numbers(fields, "tuning_hz")),
        float(_numbers(fields, "widening", low=1)),
        float(_numbers(fields, "reference_scatter", low=0)),
    )


def _field(fields: Any, key: str) -> Any:
    if not isinstance(fields, dict) or key not in fields:
        raise InputError(f'"{key}" is missing')
    return fields[key]


def _entries(fields: Any, key: str) -> list[Any]:
    if not isinstance(entries := _field(fields, key), list) or not entries:
        raise InputError(f'"{key}" must be a list, and not empty')
    return entries


def _numbers(fields: Any, key: str, *shape: int, low: float = -limits.MAX_HERTZ) -> Floats:
    with suppress(ValueError, TypeError, OverflowError):
        values = np.array(_field(fields, key), float)
        if values.shape == shape and np.all((low <= values) & (values <= limits.MAX_HERTZ)):
            return values
    amount = f"{' by '.join(map(str, shape))} numbers" if shape else "a number"
    raise InputError(f'"{key}" must be {amount}, from {low:g} to {limits.MAX_HERTZ:g}')


def _listed(channels: tuple[int, ...]) -> str:
    return ",".join(map(str, channels))
