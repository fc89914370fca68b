"""The tuning that SDR programs put in the names of their files."""

import re
from typing import NamedTuple

_NUMBER = r"\d+(?:\.\d+)?"
_SCALES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_PROGRAMS = (
    r"gqrx_\d{8}_\d{6}_(?P<frequency>\d+)_(?P<rate>\d+)_fc",
    r"sigdigger_\d{8}_\d{6}Z_(?P<rate>\d+)_(?P<frequency>\d+)_float32_iq",
    rf"-f(?P<frequency>{_NUMBER}e\+\d+)-s(?P<rate>{_NUMBER}e\+\d+)",  # osmocom_fft
    r"-(?P<frequency>\d+(?:[_,.]\d+)?[kMG]?)Hz-(?P<rate>\d+(?:[_,.]\d+)?[kMG]?)Sps",  # URH
    rf"_(?P<frequency>{_NUMBER}M)_(?P<rate>{_NUMBER}k)(?![a-zA-Z0-9])",  # rtl_433
)
# A short number just before it may be its whole part, as in 433_92MHz.
_QUANTITY = re.compile(
    rf"(?P<doubt>(?<![a-z0-9.-])\d{{1,4}}[_,])?(?<![a-z0-9.])({_NUMBER}[kmg]?)(hz|sps)(?![a-z])",
    re.IGNORECASE,
)


class Tuning(NamedTuple):
    sample_rate: float | None = None
    frequency: float | None = None


def tuning_in_name(name: str) -> Tuning:
    """A program's own pattern, or else one frequency and one rate that each carry their unit."""
    for pattern in _PROGRAMS:
        if match := re.search(pattern, name):
            return Tuning(_value(match["rate"]) or None, _value(match["frequency"]))
    found = _QUANTITY.findall(name)

    def only(unit: str) -> float | None:
        values = {None if doubt else _value(text) for doubt, text, u in found if u.lower() == unit}
        return values.pop() or None if len(values) == 1 else None

    return Tuning(only("sps"), only("hz"))


def _value(text: str) -> float:
    number = text.rstrip("kKmMgG")
    return round(float(re.sub("[_,]", ".", number)) * _SCALES[text[len(number) :].lower()], 6)
