"""The messages that carry signals, and those that other blocks send."""

import reprlib
from typing import Any

import numpy as np
import pmt

from arraylab.errors import InputError
from arraylab.signals import Bearing, Signal

from .arraylearn_python import fields_from_pmt, fields_to_pmt

_REQUIRED = Signal._fields[:6]


def to_message(signal: Signal, time_ns: int | None, **extras: Any) -> pmt.pmt_base:
    fields = signal.to_fields() | extras
    return fields_to_pmt(fields if time_ns is None else {"time_ns": time_ns} | fields)


def read_numbers(message: pmt.pmt_base) -> dict[str, float]:
    """A dictionary of finite numbers, or one (name . number) pair."""
    return _numbers(_fields(message))


def read_signal(message: pmt.pmt_base) -> Signal:
    """A message from `signal_detector`."""
    return _read(message)[0]


def read_fields(message: pmt.pmt_base) -> dict[str, Any]:
    """A signal's fields, then its embedding and any other numbers in its message."""
    signal, numbers = _read(message)
    fields = signal.to_fields()
    return fields | {name: numbers[name] for name in numbers if name not in fields}


def _read(message: pmt.pmt_base) -> tuple[Signal, dict[str, Any]]:
    fields, bearing = _fields(message), None
    label, extras = fields.pop("label", None), _take_embedding(fields)
    if not isinstance(label, str | None):
        raise InputError("a label must be a symbol")
    if parts := _take(fields, "steering_vector", float):
        if len(parts) % 2:
            raise InputError("steering_vector must have a real and an imaginary part an antenna")
        extras["steering_vector"] = parts
    fields.pop("azimuth_ambiguous", None)
    line = fields.pop("line", False) is True
    others, flags = (
        _take(fields, "azimuth_alternatives_deg", float),
        _take(fields, "azimuth_flags", str),
    )
    numbers = _numbers(fields)
    try:
        start, count, lower, upper, confidence, snr_db = (numbers[name] for name in _REQUIRED)
        if "azimuth_deg" in numbers:
            bearing = Bearing(numbers["azimuth_deg"], numbers["azimuth_error_deg"], others, flags)
    except KeyError as name:
        raise InputError(f"a signal needs {name}") from None
    if start < 0 or count < 0 or lower >= upper:
        raise InputError("a signal's samples may not be negative, and its edges must ascend")
    signal = Signal(
        int(start), int(count), lower, upper, confidence, snr_db, numbers.get("power_dbfs"), line
    )
    if label is not None:
        signal = signal._replace(label=label, label_confidence=numbers.get("label_confidence"))
    return signal.with_bearing(bearing) if bearing else signal, numbers | extras


def _take_embedding(fields: dict[str, Any]) -> dict[str, Any]:
    if "embedding" not in fields:
        return {}
    values, encoder = fields.pop("embedding"), fields.pop("encoder_sha256", "")
    if not (isinstance(values, np.ndarray) and np.isfinite(values).all()):
        raise InputError("an embedding must be an f32vector of finite numbers")
    return {"embedding": values, "encoder_sha256": str(encoder)}


def _fields(message: pmt.pmt_base) -> dict[str, Any]:
    if (fields := fields_from_pmt(message)) is None:
        raise InputError(f"expected names and values, not {reprlib.repr(str(message))}")
    return fields


def _numbers(fields: dict[str, Any]) -> dict[str, float]:
    for name, value in fields.items():
        if type(value) not in (int, float):
            raise InputError(f"{reprlib.repr(name)} must be a finite number")
    return fields


def _take(fields: dict[str, Any], name: str, kind: type) -> tuple[Any, ...]:
    items = fields.pop(name, ())
    if type(items) is not tuple or any(type(item) is not kind for item in items):
        raise InputError(f"{name} must be a tuple of {kind.__name__}")
    return items
