"""An array's learned manifolds, one for each tuning, and the JSON file that keeps them."""

import json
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
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise ValueError
            if (version := int(document["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: its format version is {version}, and this release reads up to "
                    f"{FORMAT_VERSION}; update gr-arraylearn"
                )
            manifolds = tuple(map(_from_fields, document["responses"]))
            if len({len(manifold.positions) for manifold in manifolds}) != 1:
                raise ValueError
            channels = tuple(map(int, document["channels"] or ())) or None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise InputError(
                f"{path}: is not a whole calibration; make one with `arraylearn calibrate`"
            ) from None
        return cls(manifolds, channels, str(path))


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


def _from_fields(fields: dict[str, Any]) -> ArrayManifold:
    antennas, count = len(fields["positions_m"]), len(fields["covered"])

    def numbers(key: str, *shape: int, low: float = -limits.MAX_HERTZ) -> Floats:
        values = np.array(fields[key], float)
        if values.shape != shape or not np.all((low <= values) & (values <= limits.MAX_HERTZ)):
            raise ValueError
        return values

    gains, covered = numbers("gains", count, antennas, 2) @ [1, 1j], numbers("covered", count) > 0
    lengths = np.linalg.norm(gains, axis=1, keepdims=True)
    positions, (lower, upper) = numbers("positions_m", antennas, 2), numbers("band_hz", 2).tolist()
    if antennas < 2 or not (lengths.all() and covered.any()):
        raise ValueError
    if count < len(bearing_grid(positions, (lower + upper) / 2)):
        raise ValueError
    return ArrayManifold(
        positions,
        gains / lengths,
        numbers("scatter", count, low=0),
        covered,
        numbers("delays_s", antennas),
        (lower, upper),
        float(numbers("tuning_hz")),
        float(numbers("widening", low=1)),
        float(numbers("reference_scatter", low=0)),
    )


def _listed(channels: tuple[int, ...]) -> str:
    return ",".join(map(str, channels))
