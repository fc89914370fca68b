"""`survey.json`, which lets a later survey use this one as its baseline."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from arraylab.arrays import Floats
from arraylab.emitters.description import Emitter
from arraylab.emitters.profiles import Profiles
from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.recording import limits
from arraylab.recording.storage import whole_file
from arraylab.spectral.frame import MAX_ANTENNAS
from arraylab.surveying.coverage import Tunings
from arraylab.surveying.findings import Array

NAME, FORMAT, FORMAT_VERSION = "survey.json", "arraylearn survey", 1
MAX_BYTES = 1 << 29
_KEPT = [name for name in Profiles._fields if name != "embedding"]  # It depends on the encoder.


def write_arrays(arrays: Sequence[Array], path: Path) -> None:
    document = {"format": FORMAT, "format_version": FORMAT_VERSION}
    path.write_text(json.dumps(document | {"arrays": list(map(_to_fields, arrays))}) + "\n")


def read_arrays(earlier: str | Path) -> list[Array]:
    """From a survey's folder, or any file in it."""
    given = Path(earlier)
    path = (
        given / NAME
        if given.is_dir()
        else given
        if given.suffix == ".json"
        else given.parent / NAME
    )
    if not (given.exists() and path.exists()):
        raise InputError(f"{given}: holds no {NAME}; `baseline` takes an earlier survey's folder")
    limits.check_count(whole_file(path).size, MAX_BYTES, "bytes", path)
    with reporting_os_errors(path, "read"):
        text = path.read_bytes()
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError("it has another format")
        if (version := document["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path}: its format version is {version:g}, and this release reads up to "
                f"{FORMAT_VERSION}; update gr-arraylearn"
            )
        if not (arrays := list(map(_from_fields, document["arrays"]))):
            raise ValueError("it has no arrays")
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a survey's, or is damaged: {cause}") from None
    return arrays


def _to_fields(array: Array) -> dict[str, Any]:
    vector = array.profiles.vector
    profiles = array.profiles._replace(vector=np.stack([vector.real, vector.imag], axis=-1))
    return {
        "name": array.name,
        "antennas": vector.shape[1],
        "tunings": {name: own.tolist() for name, own in array.tunings._asdict().items()},
        "emitters": [emitter._asdict() for emitter in array.emitters],
        "profiles": {
            name: own.tolist() for name, own in profiles._asdict().items() if name in _KEPT
        },
    }


def _from_fields(fields: dict[str, Any]) -> Array:
    emitters = list(map(_emitter, fields["emitters"]))
    if not 1 <= (antennas := fields["antennas"]) <= MAX_ANTENNAS:
        raise ValueError(f"it has {antennas} antennas")
    shapes = dict.fromkeys(_KEPT, (len(emitters),)) | {"vector": (len(emitters), antennas, 2)}
    profiles = Profiles(
        **{name: _numbers(fields["profiles"][name], shape) for name, shape in shapes.items()},
        embedding=np.zeros((len(emitters), 0)),
    )
    bands = (len(fields["tunings"]["lower"]),)
    tunings = Tunings(*(_numbers(fields["tunings"][name], bands) for name in Tunings._fields))
    return Array(
        str(fields["name"]), tunings, emitters, profiles._replace(vector=profiles.vector @ [1, 1j])
    )


def _numbers(values: Any, shape: tuple[int, ...]) -> Any:
    numbers: Floats = np.array(values, float).reshape(shape)
    if not np.isfinite(numbers).all():
        raise ValueError("a number is not finite")
    return numbers


def _emitter(fields: dict[str, Any]) -> Emitter:
    emitter = Emitter(**{name: _typed(fields[name], kind) for name, kind in _KINDS.items()})
    if not (emitter.channels and emitter.bandwidth > 0):
        raise ValueError(f"emitter {emitter.emitter} has no band")
    return emitter


def _typed(value: Any, kind: Any) -> Any:
    if type(None) in (parts := get_args(kind)):
        return None if value is None else _typed(value, parts[0])
    if get_origin(kind) is tuple:
        return tuple(_typed(each, parts[0]) for each in value)
    return float(_numbers(value, ())) if kind is float else (str if parts else kind)(value)


_KINDS = get_type_hints(Emitter)
