"""The emitters of a stream's last few seconds, which keep their numbers as it goes on."""

from collections import deque
from itertools import count
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.emitters.bursts import Bursts, Columns, concatenated, split_by, taken, to_columns
from arraylab.emitters.description import INTERVAL_90, Emitter, describe_all, listing_order
from arraylab.emitters.grouping import group
from arraylab.emitters.profiles import profiles_of
from arraylab.signals import Signal
from arraylab.spectral.bands import iou

MAX_BURSTS, MAX_ON_AIR = 10_000, 512
RECENT_FRAMES = 4  # A steady signal that is weak may be missing from some.
SAME_BAND_IOU = 0.5
STAND_IN_ANTENNAS = 4


class Row(NamedTuple):
    signal: Signal
    vector: Complexes  # its steering vector, of unit length
    variance: float

    @classmethod
    def without_vector(cls, signal: Signal) -> "Row":
        """A bearing can stand in for one, as a phase that turns once round the compass."""
        if not (bearing := signal.bearing):
            return cls(signal, np.ones(1, complex), 0)
        phases = np.radians(bearing.azimuth_deg) * np.arange(STAND_IN_ANTENNAS)
        variance = min(np.radians(bearing.error_deg / INTERVAL_90) ** 2 / 2, 1)
        return cls(signal, np.exp(1j * phases) / STAND_IN_ANTENNAS**0.5, variance)


class Track(NamedTuple):
    """An emitter, and its bursts' times before now, in seconds, and their unflagged bearings."""

    emitter: Emitter
    starts: Floats
    ends: Floats
    azimuths: Floats  # NaN where there is none


class LiveEmitters:
    """Any thread may add rows. One calls `tracks`."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._ended, self._on_air = deque[Row](maxlen=MAX_BURSTS), deque[Row](maxlen=MAX_ON_AIR)
        self._were_on_air: list[Row] = []
        self._table: Columns | None = None
        self._numbers = count(1)

    def add_ended(self, row: Row) -> None:
        with self._lock:
            self._ended.append(row)

    def add_on_air(self, row: Row) -> None:
        """One frame's. These show a steady signal, which has no row of its own until it ends."""
        with self._lock:
            self._on_air.append(row)

    def tracks(self, since: int, now: int, rate: float) -> list[Track]:
        """Of the emitters heard from sample `since` on, by frequency. None is doubtful."""
        with self._lock:
            ended, on_air = list(self._ended), list(self._on_air)
            self._ended.clear()
            self._on_air.clear()
        self._append(ended, steady=False)
        self._append(self._steady(on_air), steady=True)
        if not (table := self._table):
            return []
        rows = np.flatnonzero(table["sample_start"] + table["sample_count"] > since)
        rows = rows[np.argsort(table["sample_start"][rows], kind="stable")][-MAX_BURSTS:]
        self._table = table = taken(table, rows)
        if not len(rows):
            return []
        starts = (table["sample_start"] - now) / rate
        seconds = -starts[0] if len(rows) == MAX_BURSTS else (now - since) / rate
        bursts = Bursts.of(table, starts, table["sample_count"] / rate, np.zeros(len(rows), int))
        groups = group(bursts, rate)
        emitters = describe_all(
            bursts, table, groups, profiles_of(bursts, groups), lambda *_: seconds
        )
        azimuths = np.where(table["azimuth_flags"].astype(bool), np.nan, table["azimuth_deg"])
        tracks, used = [], {0}
        for emitter, own in sorted(
            zip(emitters, split_by(groups), strict=True), key=lambda pair: -pair[0].bursts
        ):
            if emitter.doubtful:
                continue
            table["emitter"][own] = number = self._number(table["emitter"][own], used)
            steady = emitter.kind != "line" and table["steady"][own].mean() > 0.5
            emitter = emitter._replace(emitter=number, kind="steady" if steady else emitter.kind)
            tracks.append(
                Track(emitter, starts[own], starts[own] + bursts.length[own], azimuths[own])
            )
        return sorted(tracks, key=lambda track: listing_order(track.emitter))

    def _number(self, earlier: Integers, used: set[int]) -> int:
        """The one that most of its bursts had, unless a larger emitter has kept that."""
        numbers, votes = np.unique(earlier, return_counts=True)
        free = (each for each in numbers[np.argsort(-votes)].tolist() if each not in used)
        used.add(number := next(free, 0) or next(self._numbers))
        return number

    def _steady(self, on_air: list[Row]) -> list[Row]:
        """A row since the last call, for each band that was on then and now, and has not ended."""
        if not on_air:
            return []
        before, self._were_on_air = self._were_on_air, _latest(on_air)
        steady = []
        for row in self._were_on_air if before else ():
            band = np.array([row.signal[2:4]])
            overlaps = iou(band, np.array([each.signal[2:4] for each in before]))[0]
            start = before[overlaps.argmax()].signal.sample_start
            length = row.signal.sample_start - start
            if overlaps.max() > SAME_BAND_IOU and length > 0 and not self._has_ended(band, start):
                signal = row.signal._replace(sample_start=start, sample_count=length)
                steady.append(row._replace(signal=signal))
        return steady

    def _has_ended(self, band: Floats, since: int) -> bool:
        if not (table := self._table):
            return False
        late = (table["sample_start"] + table["sample_count"] > since) & ~table["steady"]
        edges = np.column_stack([table["freq_lower_edge"][late], table["freq_upper_edge"][late]])
        return bool(np.any(iou(band, edges) > SAME_BAND_IOU))

    def _append(self, rows: list[Row], steady: bool) -> None:
        if not rows:
            return
        antennas = len(rows[-1].vector)
        signals, vectors, variances = zip(
            *(r for r in rows if len(r.vector) == antennas), strict=True
        )
        table: Columns = {
            **to_columns(signals),
            "vector": np.array(vectors, np.complex64),
            "variance": np.array(variances, np.float32),
            "embedding": np.zeros((len(signals), 0)),
            "emitter": np.zeros(len(signals), int),
            "steady": np.full(len(signals), steady),
        }
        table["sample_count"] = np.maximum(table["sample_count"], 1)
        power = table["power_dbfs"]
        table["power_dbfs"] = np.where(np.isnan(power), table["snr_db"], power)
        old = [self._table] if self._table and self._table["vector"].shape[1] == antennas else []
        self._table = concatenated([*old, table])


def _latest(rows: list[Row]) -> list[Row]:
    """Each band's last, among those of the last few frames."""
    last = rows[-1].signal
    oldest = last.sample_start - RECENT_FRAMES * last.sample_count
    rows = [row for row in rows if row.signal.sample_start > oldest]
    return [rows[index] for index in np.flatnonzero(are_latest([row.signal for row in rows]))]


def are_latest(signals: list[Signal]) -> NDArray[np.bool_]:
    """Every frame reports a steady signal anew. Which are the last reports of their bands?"""
    edges = np.array([signal[2:4] for signal in signals]).reshape(-1, 2)
    starts = np.array([signal.sample_start for signal in signals])
    later = starts[None] > starts[:, None]
    return ~(later & (iou(edges, edges) >= SAME_BAND_IOU)).any(axis=1)
