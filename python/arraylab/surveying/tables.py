"""A survey's CSV files, whose values read as in JSON."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from arraylab.emitters.description import Emitter
from arraylab.surveying.findings import Change

ROWS_AT_A_TIME = 1 << 14
FORMULA_STARTS = (
    "=",
    "+",
    "-",
    "@",
    "\N{FULLWIDTH EQUALS SIGN}",
    "\N{FULLWIDTH PLUS SIGN}",
    "\N{FULLWIDTH HYPHEN-MINUS}",
    "\N{FULLWIDTH COMMERCIAL AT}",
)


def write_columns(columns: Mapping[str, Any], path: Path) -> None:
    """The csv module cannot quote only the text, and takes twice as long."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(",".join(columns) + "\n")
        for first in range(0, len(next(iter(columns.values()))), ROWS_AT_A_TIME):
            cells = [_cells(each[first : first + ROWS_AT_A_TIME]) for each in columns.values()]
            file.writelines([",".join(row) + "\n" for row in zip(*cells, strict=True)])


def emitter_columns(emitters: Sequence[Emitter]) -> dict[str, Sequence[Any]]:
    return {name: [_rounded(getattr(each, name)) for each in emitters] for name in Emitter._fields}


def change_columns(changes: Sequence[Change]) -> dict[str, Sequence[Any]]:
    """Each emitter is described as it was last heard."""
    return {
        "change": [each.change for each in changes],
        "baseline_emitter": [each.before and each.before.emitter for each in changes],
        **emitter_columns([each.emitter for each in changes]),
        "emitter": [each.now and each.now.emitter for each in changes],
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    return (
        (round(value, 1) if abs(value) > 1e5 else float(f"{value:.6g}"))
        if isinstance(value, float)
        else value
    )


def _cells(values: Any) -> list[str]:
    if not isinstance(values, np.ndarray):
        return list(map(_cell, values))
    if values.dtype.kind in "if" and not np.isnan(values).any():
        return list(map(repr, values.tolist()))
    return list(map(_cell, values.tolist()))


@lru_cache(1024, typed=True)
def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if not isinstance(value, str | tuple):
        return json.dumps(value)
    text = value if isinstance(value, str) else json.dumps(value)
    # A spreadsheet runs a cell that starts so, even in quotes, but not after an apostrophe.
    if text.lstrip().startswith(FORMULA_STARTS) or text[:1].isspace():
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"'
