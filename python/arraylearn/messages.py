"""The messages that carry signals, and those that other blocks send."""

import math
import reprlib
from collections.abc import Callable
from typing import Any

import pmt

from arraylab.errors import InputError
from arraylab.signals import MEASURES, Bearing, Signal

_TIME_NS = pmt.intern("time_ns")
_MEASURES = [
    (pmt.intern(name), pmt.from_uint64 if name.startswith("sample") else pmt.from_double)
    for name in MEASURES
]
_AZIMUTH, _ERROR, _AMBIGUOUS, _OTHERS, _FLAGS = map(pmt.intern, Bearing(0, 0).to_fields())
_NOT_NUMBERS = set(map(str, (_AMBIGUOUS, _OTHERS, _FLAGS)))


def to_message(signal: Signal, time_ns: int | None) -> pmt.pmt_base:
    message = pmt.make_dict()
    if time_ns is not None:
        message = pmt.dict_add(message, _TIME_NS, pmt.from_uint64(time_ns))
    for (key, convert), value in zip(_MEASURES, signal, strict=False):
        message = pmt.dict_add(message, key, convert(value))
    if signal.bearing:
        azimuth, error, others, flags = signal.bearing
        message = pmt.dict_add(message, _AZIMUTH, pmt.from_double(azimuth))
        message = pmt.dict_add(message, _ERROR, pmt.from_double(error))
        message = pmt.dict_add(message, _AMBIGUOUS, pmt.from_bool(bool(others)))
        message = pmt.dict_add(message, _OTHERS, pmt.make_tuple(*map(pmt.from_double, others)))
        message = pmt.dict_add(message, _FLAGS, pmt.make_tuple(*map(pmt.intern, flags)))
    return message


def read_numbers(message: pmt.pmt_base) -> dict[str, float]:
    """A dictionary of finite numbers, or one (name . number) pair."""
    return dict(map(_named_number, _pairs(message)))


def read_signal(message: pmt.pmt_base) -> Signal:
    """A message from `bandwidth_regression`."""
    return _read(message)[0]


def read_fields(message: pmt.pmt_base) -> dict[str, Any]:
    """A signal's fields, then any other numbers in its message."""
    signal, numbers = _read(message)
    fields = signal.to_fields()
    return fields | {name: numbers[name] for name in numbers.keys() - fields}


def _read(message: pmt.pmt_base) -> tuple[Signal, dict[str, float]]:
    lists, pairs = {}, []
    for pair in _pairs(message):
        if pmt.is_pair(pair) and (key := str(pmt.car(pair))) in _NOT_NUMBERS:
            lists[key] = pmt.cdr(pair)
        else:
            pairs.append(pair)
    numbers, bearing = dict(map(_named_number, pairs)), None
    try:
        start, count, lower, upper, confidence, snr_db = (numbers[name] for name in MEASURES)
        if "azimuth_deg" in numbers:
            others = _items(lists.get(str(_OTHERS)), pmt.is_real, pmt.to_double)
            flags = _items(lists.get(str(_FLAGS)), pmt.is_symbol, pmt.symbol_to_string)
            angles = numbers["azimuth_deg"], numbers["azimuth_error_deg"]
            bearing = Bearing(*angles, tuple(filter(math.isfinite, others)), flags)
    except KeyError as name:
        raise InputError(f"a signal needs {name}") from None
    if start < 0 or count < 0 or lower >= upper:
        raise InputError("a signal's samples may not be negative, and its edges must ascend")
    return Signal(int(start), int(count), lower, upper, confidence, snr_db, bearing), numbers


def _pairs(message: pmt.pmt_base) -> list[pmt.pmt_base]:
    if pmt.is_dict(message):
        return [pmt.nth(index, message) for index in range(pmt.length(message))]
    return [message]


def _items(
    values: pmt.pmt_base | None, fits: Callable[..., bool], convert: Callable[..., Any]
) -> tuple[Any, ...]:
    if values is not None and pmt.is_tuple(values):
        items = [pmt.tuple_ref(values, index) for index in range(pmt.length(values))]
        if all(map(fits, items)):
            return tuple(map(convert, items))
    raise InputError("a bearing needs its alternatives and its flags, as tuples")


def _named_number(pair: pmt.pmt_base) -> tuple[str, float]:
    if pmt.is_pair(pair) and pmt.is_symbol(name := pmt.car(pair)):
        value = pmt.cdr(pair)
        if pmt.is_uint64(value):
            return pmt.symbol_to_string(name), pmt.to_uint64(value)
        if (pmt.is_real(value) or pmt.is_integer(value)) and math.isfinite(pmt.to_double(value)):
            return pmt.symbol_to_string(name), pmt.to_double(value)
    raise InputError(f"expected a name and a finite number, not {reprlib.repr(str(pair))}")
