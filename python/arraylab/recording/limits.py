"""What a recording may hold, and the checks that hold its numbers to that."""

import reprlib

import numpy as np

from arraylab.errors import InputError

MAX_METADATA_BYTES = 128 * 2**20
MAX_JSON_CONTAINERS = 2_000_000
MAX_ENTRIES = 500_000  # annotations, captures or File Meta headers of one file
MAX_ARCHIVE_MEMBERS = 20_000
MAX_CHANNELS = 1024
MAX_INDEX = 2**63 - 1  # this and the next are the SigMF schema's
MAX_HERTZ = 1e12
MIN_SAMPLE_RATE = 1e-6

_NUMBERS = (float, int, np.floating, np.integer)


def number(value: object, what: str, low: float = -MAX_HERTZ, high: float = MAX_HERTZ) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, _NUMBERS)
        or value < low
        or not value <= high
    ):
        raise InputError(
            f"{what} must be a number from {low:g} to {high:g}, not {reprlib.repr(value)}"
        )
    return float(value)


def whole_number(value: object, what: str, low: int = 0, high: int = MAX_INDEX) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InputError(
            f"{what} must be a whole number from {low} to {high}, not {reprlib.repr(value)}"
        )
    return value


def sample_rate(value: object, what: str) -> float:
    return number(value, what, MIN_SAMPLE_RATE)


def check_count(count: int, limit: int, what: str, file: object) -> None:
    if count > limit:
        raise InputError(f"{file}: exceeds the limit of {limit:,} {what}")
