"""Samples that are already in memory."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Region, Samples

NAME = Path("the array")


class ArraySamples:
    """Keeps the caller's array, and converts only what is read."""

    spare_bytes = 0

    def __init__(self, rows: NDArray[Any]) -> None:
        self._rows = rows
        self.region = Region(NAME, Path(os.devnull), 0, rows.nbytes)
        self.datatype = parse_datatype("cf32" if rows.dtype.kind == "c" else "rf32", "")
        self.num_channels, self.num_samples = rows.shape

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        for channel, output in zip(channels, outputs, strict=True):
            output[:] = self._rows[channel, start : start + len(output)]


def read_array(samples: NDArray[Any]) -> Source:
    rows = np.atleast_2d(np.asarray(samples))
    if rows.dtype.kind not in "cf":
        raise InputError(f"{NAME}: must be complex or floating-point, not {rows.dtype}")
    if rows.ndim != 2 or rows.size == 0 or len(rows) > min(rows.shape[1], limits.MAX_CHANNELS):
        raise InputError(f"{NAME}: must be [antennas, samples], not {list(samples.shape)}")
    return Source(NAME, "array in memory", [Stream(ArraySamples(rows))])
