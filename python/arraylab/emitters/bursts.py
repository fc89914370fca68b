"""Signals as columns, of which there may be millions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.signals import UNKNOWN, Signal

if TYPE_CHECKING:
    from arraylab.detection.stream import Heard

Columns = dict[str, NDArray[Any]]

_NUMBERS = {
    "sample_start": np.int64,
    "sample_count": np.int64,
    "line": bool,
} | dict.fromkeys(
    (
        *("freq_lower_edge", "freq_upper_edge", "confidence", "snr_db", "power_dbfs"),
        *("azimuth_deg", "azimuth_error_deg", "label_confidence"),
    ),
    float,
)


def to_columns(rows: Sequence[Iterable[Any]]) -> Columns:
    """One for each field of a `Signal`. A missing number is NaN, and anything else None."""
    values = zip(*rows, strict=True) if rows else [()] * len(Signal._fields)
    return {
        name: np.array(own, _NUMBERS[name]) if name in _NUMBERS else np.fromiter(own, object)
        for name, own in zip(Signal._fields, values, strict=True)
    }


def steering_of(heard: "Heard", antennas: int) -> tuple[Complexes, float]:
    """Its steering vector, and the variance of that, which is 1 if it could not be measured."""
    if heard.steering and heard.steering.measurements:
        estimate = heard.steering.resolve()
        return estimate.vector, estimate.variance
    return np.full(antennas, antennas**-0.5, complex), float(antennas > 1)


def heard_columns(heard: Sequence["Heard"], antennas: int, embedding_size: int = 0) -> Columns:
    """The same, with each one's steering `vector`, the `variance` of that, and its `embedding`."""
    embeddings = np.zeros((len(heard), embedding_size), np.float16)
    vectors = np.empty((len(heard), antennas), np.complex64)
    variances = np.empty(len(heard), np.float32)
    for row, each in enumerate(heard):
        vectors[row], variances[row] = steering_of(each, antennas)
        if embedding_size:
            embeddings[row] = each.embedding
    measured: Columns = {"vector": vectors, "variance": variances, "embedding": embeddings}
    return to_columns([each.signal for each in heard]) | measured


def concatenated(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def taken(table: Columns, rows: NDArray[Any] | slice) -> Columns:
    return {name: column[rows] for name, column in table.items()}


@dataclass(frozen=True)
class Bursts:
    """What one array heard, in order of start."""

    start: Floats  # seconds, on a clock that runs only while something is recorded
    length: Floats
    lower: Floats  # Hz
    upper: Floats
    power: Floats  # dB, without the receiver's gain where that is known
    vector: Complexes  # [bursts, antennas]: steering vectors, of unit length
    variance: Floats  # of a vector's error, in each complex dimension
    embedding: Floats  # [bursts, size], of unit length. Without embeddings, the size is 0.
    run: Integers  # alike between two retunes or gaps
    label: Integers  # a code for each kind, or -1

    @classmethod
    def of(
        cls, rows: Columns, start: Floats, length: Floats, run: Integers, gain: Floats | float = 0
    ) -> "Bursts":
        """From `heard_columns`."""
        edges, power = (rows["freq_lower_edge"], rows["freq_upper_edge"]), rows["power_dbfs"] - gain
        measured = rows["vector"], rows["variance"], rows["embedding"]
        return cls(start, length, *edges, power, *measured, run, _label_codes(rows["label"]))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: NDArray[Any]) -> "Bursts":
        return Bursts(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def antennas(self) -> int:
        return self.vector.shape[1]


def _label_codes(labels: NDArray[np.object_]) -> Integers:
    """The same in every survey, so that two can be compared."""
    listed = labels.tolist()
    codes = {
        label: crc32(label.encode(errors="replace")) if label and label != UNKNOWN else -1
        for label in set(listed)
    }
    return np.fromiter(map(codes.__getitem__, listed), np.int64, len(listed))


def split_by(groups: Integers) -> list[Integers]:
    """The rows of each group from 0 on, in their own order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.cumsum(np.bincount(groups))[:-1]) if len(groups) else []
