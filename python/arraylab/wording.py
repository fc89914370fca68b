"""Phrases that the library and the command share."""

import math
from collections.abc import Sequence

_PREFIXES = ("n", "\N{MICRO SIGN}", "m", "", "k", "M", "G")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_dropped_frames(count: int) -> str:
    return f"{plural(count, 'frame')} held non-finite samples (NaN or infinity); skipped"


def quantity(value: float, unit: str, figures: int = 3) -> str:
    """With an SI prefix. Seconds get none above one, but may become hours."""
    if unit == "s" and value > 7200:
        value, unit = value / 3600, "h"
    value = float(f"{value:.{figures}g}")
    step = math.floor(math.log10(abs(value) or 1) / 3)
    step = min(max(step, -3), 0 if unit in "sh" else 3)
    return f"{value / 1000**step:g} {_PREFIXES[step + 3]}{unit}"


def frequencies(values: Sequence[float], width: float, joiner: str = " to ") -> str:
    """As finely as a signal of this width can be placed."""
    scale, unit = (1e6, "MHz") if max(map(abs, values)) >= 1e6 else (1e3, "kHz")
    places = min(max(math.ceil(1.4 + math.log10(scale / width)), 0), 7)
    return f"{joiner.join(f'{value / scale:.{places}f}' for value in values)} {unit}"
