"""Reading the messages that other blocks send."""

import math
import reprlib

import pmt

from arraylab.errors import InputError
from arraylab.signals import Signal


def read_numbers(message: pmt.pmt_base) -> dict[str, float]:
    """A dictionary of finite numbers, or one (name . number) pair."""
    if pmt.is_dict(message):
        pairs = [pmt.nth(index, message) for index in range(pmt.length(message))]
    else:
        pairs = [message]
    return dict(map(_named_number, pairs))


def read_signal(message: pmt.pmt_base) -> Signal:
    """A message from `bandwidth_regression`."""
    return to_signal(read_numbers(message))


def to_signal(numbers: dict[str, float]) -> Signal:
    try:
        start, count, lower, upper, *rest = (numbers[name] for name in Signal._fields)
    except KeyError as name:
        raise InputError(f"a signal needs {name}") from None
    if start < 0 or count < 0 or lower >= upper:
        raise InputError("a signal's samples may not be negative, and its edges must ascend")
    return Signal(int(start), int(count), lower, upper, *rest)


def _named_number(pair: pmt.pmt_base) -> tuple[str, float]:
    if pmt.is_pair(pair) and pmt.is_symbol(name := pmt.car(pair)):
        value = pmt.cdr(pair)
        if pmt.is_uint64(value):
            return pmt.symbol_to_string(name), pmt.to_uint64(value)
        if (pmt.is_real(value) or pmt.is_integer(value)) and math.isfinite(pmt.to_double(value)):
            return pmt.symbol_to_string(name), pmt.to_double(value)
    raise InputError(f"expected a name and a finite number, not {reprlib.repr(str(pair))}")
