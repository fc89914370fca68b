"""Noticing, from a few glances at a file, that it is silent, or text, or of another type."""

import codecs
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arraylab.errors import InputError
from arraylab.recording.datatypes import Datatype, parse_datatype
from arraylab.recording.source import SampleStore, Stream
from arraylab.recording.storage import SampleFile

GLANCES, GLANCE_BYTES = 8, 2048
MAX_SILENCE_READ = 2**25  # samples, over all channels

_FLOATS = ("cf32_le", "cf64_le", "cf32_be", "cf64_be")
_INTEGERS = ("ci8", "cu8", "ci16_le", "ci16_be", "ci32_le")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_MIN_BYTES = 1024  # for any statistic


@np.errstate(invalid="ignore", over="ignore")  # Misread bytes are such floats.
def check_samples(stream: Stream, is_type_given: bool) -> list[str]:
    """Refuse samples that cannot be what they are said to be, and return notes on the rest.

    A type that is only unlikely is read if the user gave it and the file names no other.
    """
    samples, name = stream.samples, stream.samples.region.name
    first, silence = _first_change(samples)
    notes = [f"{name}: {silence}"] if silence else []
    glances = _glances(samples, first) if isinstance(samples, SampleFile) else []
    if glances and all(map(_is_text, glances)):
        raise InputError(f"{name}: is text, not samples; it starts {glances[0][:24]!r}")
    datatype = samples.datatype
    if _is_impossible(datatype, glances):
        guess = _guess(glances, _FLOATS + _INTEGERS)
        seems = f"they seem to be {guess}. If so, pass `datatype` {guess}"
        raise InputError(
            f"{name}: its samples cannot be {_in_words(datatype)}; "
            + (seems if guess else "pass their type as `datatype`")
        )
    if guess := _guess(glances, _rivals(datatype, glances)):
        notes.append(f"{name}: its samples seem to be {guess}, not {_in_words(datatype)}")
        if not is_type_given or stream.overruled:
            raise InputError(f"{notes[-1]}; say which with `datatype`")
    elif declared := stream.overruled:
        notes.append(f"{name}: read as {datatype.name}, not as the {declared.name} it declares")
    return notes


def tells_of_silence(note: str) -> bool:
    return bool(re.search(r": (is|seems) silent: [\w ,]+$", note))


def _first_change(samples: SampleStore) -> tuple[int, str | None]:
    """Where the samples start to vary, or else a description of their silence."""
    channels, total = samples.num_channels, samples.num_samples

    def read(start: int, count: int) -> NDArray[np.complex64]:
        block = np.empty((channels, min(count, total - start)), np.complex64)
        samples.read_into(start, range(channels), list(block))
        return block

    level, step = read(0, 1), 2**18 // channels
    end = min(total, MAX_SILENCE_READ // channels)
    quick = [(total * n // GLANCES, 64) for n in range(GLANCES)]
    for start, count in quick + [(start, step) for start in range(0, end, step)]:
        if (differs := (read(start, count) != level).any(axis=0)).any():
            first = start + int(differs.argmax())
            return first if first >= 64 else 0, None
    what = "the same" if level.any() else "zero"
    if end < total:
        return 0, f"seems silent: its first {end:,} samples are all {what}"
    return 0, f"is silent: every sample is {what}" if total > 1 else None


def _glances(samples: SampleFile, first: int) -> list[bytes]:
    """Evenly spread, each aligned for any type, and with runs of zeros left out."""
    start, unit = first * samples.row_bytes, math.lcm(samples.row_bytes, 16)
    step = max((samples.num_bytes - start) // GLANCES, GLANCE_BYTES)
    places = sorted({place - place % unit for place in range(start, samples.num_bytes, step)})
    glances = (samples.stored_bytes(place, GLANCE_BYTES) for place in places[:GLANCES])
    words = (np.frombuffer(glance, np.uint64, len(glance) // 8) for glance in glances)
    return [each[each != 0].tobytes() for each in words if np.count_nonzero(each) > 1]


def _is_text(data: bytes) -> bool:
    if data.startswith(codecs.BOM_UTF16_LE) or data[1:64:2] == bytes(32):
        data = data.removeprefix(codecs.BOM_UTF16_LE)[::2]
        if not data.isascii() or b"\n" not in data:  # as small 16-bit samples are
            return False
    text = data.decode(errors="replace")
    is_garbled = text.count("\ufffd") > len(text) / 10 or _CONTROL_CHARACTERS.search(text)
    return not is_garbled and any(mark in text for mark in " \n,")


def _in_words(datatype: Datatype) -> str:
    return f"{_dtype(datatype).name} ({datatype.name})"


def _dtype(datatype: Datatype) -> np.dtype[np.generic]:
    order = ">" if datatype.name.endswith("_be") else "<"
    return np.dtype(f"{order}{datatype.component[0]}{int(datatype.component[1:]) // 8}")


def _parts(data: bytes, name: str) -> NDArray[np.float64]:
    """[samples, 2] of I and Q. Integers' full scale is 1."""
    dtype = _dtype(parse_datatype(name, ""))
    parts = np.frombuffer(data[: len(data) // 16 * 16], dtype).reshape(-1, 2).astype(float)
    return parts if dtype.kind == "f" else parts / 256**dtype.itemsize * 2 - (dtype.kind == "u")


def _is_impossible(datatype: Datatype, glances: list[bytes]) -> bool:
    """Other types, read as floats, often have huge exponents or odd NaNs. Damage is local."""
    if datatype.component[0] != "f":
        return False
    dtype, wild_glances = _dtype(datatype), 0
    for glance in glances:
        values = np.frombuffer(glance, dtype)
        is_plain_nan = (values.view(dtype.str.replace("f", "u")) & 0xFFFF == 0) & ~np.isfinite(
            values
        )
        wild = np.count_nonzero(~(np.abs(values) < 1e19) & ~is_plain_nan)
        is_tiny = np.abs(values).max() < 1e-34 and len(np.unique(values)) > 32  # small integers
        wild_glances += is_tiny or wild > max(0.03 * len(values), 4)
    is_wild = wild_glances > len(glances) / 2
    return is_wild and not _has_float_exponents(_parts(b"".join(glances), datatype.name))


def _rivals(datatype: Datatype, glances: list[bytes]) -> Sequence[str]:
    """The types that could pass for this one."""
    if datatype.component in ("f32", "i24"):
        return ()
    if datatype.component == "f64":
        return ["cf32" + datatype.name[-3:]]
    if not datatype.is_complex or any(
        _is_tenable(_parts(g, datatype.name), datatype) for g in glances
    ):
        return _FLOATS[:2]
    return [*_FLOATS[:2], *(name for name in _INTEGERS if name != datatype.name)]


def _guess(glances: list[bytes], names: Sequence[str]) -> str | None:
    """The first convincing type. Integers show theirs best between strong bursts."""
    glances = [glance for glance in glances if len(glance) >= _MIN_BYTES]
    for name in names if glances else ():
        if "f" in name and _looks_like_floats(b"".join(glances), name):
            return name
        if (
            "f" not in name
            and sum(_looks_like_integers(g, name) for g in glances) > len(glances) // 5
        ):
            return name
    return None


def _looks_like_floats(data: bytes, name: str) -> bool:
    """Integers of a steady amplitude can mimic exponents, but then in every place alike."""
    parts = _parts(data, name)
    return (
        _has_float_exponents(parts[:, 0])
        and 1e-12 < np.nanmedian(np.abs(parts[parts != 0])) < 1e12
        and _has_float_exponents(parts)
        and not _has_float_exponents(_parts(data[2:], name))
    )


def _has_float_exponents(parts: NDArray[np.float64]) -> bool:
    """Whether values of both signs are varied, and most lie within 140 dB of one another."""
    values = parts[parts != 0]
    if len(values) < max(parts.size / 4, 8) or not 0.1 < np.mean(values > 0) < 0.9:
        return False
    sizes = np.sort(np.abs(values))
    low, high = sizes[len(sizes) // 10], sizes[-len(sizes) // 10]
    return bool(high / 1e7 < low) and np.count_nonzero(sizes[1:] != sizes[:-1]) >= 8


def _is_tenable(parts: NDArray[np.float64], datatype: Datatype) -> bool:
    """The wrong sign, order or width makes integers loud, or leaves a half out of character."""
    bits = 4 * datatype.sample_bytes
    steps = (parts * 2 ** (bits - 1)).astype(np.int64)
    if _level(parts[(steps != 0) & (steps != -1)]) > 0.5:  # Those two may be misread clipping.
        return False
    if bits == 8:
        weak, strong = sorted(map(_level, parts.T))
        return strong <= 4 * weak and strong < 0.5
    lower_halves = steps.astype(f"i{bits // 16}")
    is_uniform = 0.53 < _level(lower_halves / 2 ** (bits // 2 - 1)) < 0.62
    return is_uniform or bool(np.mean((lower_halves < 0) == (steps < 0)) > 0.8)


def _looks_like_integers(data: bytes, name: str) -> bool:
    """Whether it is well inside full scale, and noise-like, with I and Q alike but unrelated."""
    parts = _parts(data, name)
    weak, strong = sorted(map(_level, parts.T))
    return bool(
        strong < min(0.3, 2 * weak)
        and _is_tenable(parts, parse_datatype(name, ""))
        and 0.02 < np.mean(parts < 0) < 0.98
        and np.mean(parts**4) > 1.4 * _level(parts) ** 4
        and abs(np.cov(parts.T)[0, 1]) < np.prod(parts.std(axis=0)) / 2
        and len(np.unique(parts)) >= 3
    )


def _level(values: NDArray[np.float64]) -> float:
    return math.sqrt(np.vdot(values, values) / max(values.size, 1))
