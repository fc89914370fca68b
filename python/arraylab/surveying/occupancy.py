"""How much of the time each frequency was in use."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats
from arraylab.emitters.timing import without_overlaps
from arraylab.surveying.coverage import Stretches
from arraylab.surveying.findings import Survey

COLUMNS, ROWS = 800, 240
MAX_BANDS = 16


class Occupancy(NamedTuple):
    """A column is in use while any signal covers its middle, or lies within it.

    Each column has its own clock, which runs while it is recorded. So a sweep fills the picture.
    """

    lower: float
    upper: float
    seconds: float  # of the longest clock
    over_time: Floats  # [ROWS, COLUMNS]: shares of the time, and NaN where nothing was recorded
    overall: Floats  # [COLUMNS]


def recorded_bands(stretches: Stretches) -> list[tuple[float, float]]:
    """The tunings, joined except across their widest gaps."""
    order = np.argsort(stretches.lower)
    lower, upper = stretches.lower[order], np.maximum.accumulate(stretches.upper[order])
    rates = stretches.rate[order]
    gaps = (lower[1:] - upper[:-1]) / np.minimum(rates[1:], rates[:-1])
    widest = np.argsort(-gaps)[: MAX_BANDS - 1]
    cuts = np.sort(widest[gaps[widest] > 2])
    return list(zip(lower[[0, *(cuts + 1)]].tolist(), upper[[*cuts, -1]].tolist(), strict=True))


def occupancy(survey: Survey, lower: float, upper: float) -> Occupancy:
    stretches, places, signals = survey.stretches, survey.places, survey.signals

    def columns(lowers: Floats, uppers: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        low, high = ((each - lower) * (COLUMNS / (upper - lower)) for each in (lowers, uppers))
        middle = np.floor((low + high) / 2)
        return np.minimum(np.rint(low), middle), np.maximum(np.rint(high), middle + 1)

    opens, closes = columns(stretches.lower, stretches.upper)
    firsts, ends = columns(signals["freq_lower_edge"], signals["freq_upper_edge"])
    firsts, ends = (
        np.maximum(firsts, opens[places.stretch]),
        np.minimum(ends, closes[places.stretch]),
    )
    rows = np.flatnonzero((ends > 0) & (firsts < COLUMNS))
    rows = rows[np.argsort(places.start[rows], kind="stable")]
    firsts, ends = (each[rows].clip(0, COLUMNS).astype(np.int16) for each in (firsts, ends))
    stretch, lengths = places.stretch[rows], places.length[rows]
    elapsed = places.start[rows] - stretches.clock[stretch]

    steps = np.zeros(COLUMNS + 1)
    for edges, sign in ((opens, 1), (closes, -1)):
        np.add.at(steps, edges.clip(0, COLUMNS).astype(int), sign * stretches.seconds)
    watched = np.cumsum(steps)[:-1]
    watched[watched < 1e-9 * watched.max()] = 0
    times = np.minimum(np.linspace(0, watched.max(), ROWS + 1)[:, None], watched)
    busy = np.zeros_like(times)  # by each time
    changes = np.unique(
        np.concatenate([[0, COLUMNS], firsts, ends, opens, closes]).clip(0, COLUMNS)
    )
    for column, end in pairwise(changes.astype(int)):
        if len(own := np.flatnonzero((firsts <= column) & (column < ends))):
            seconds = stretches.seconds * ((opens <= column) & (column < closes))
            starts = (np.cumsum(seconds) - seconds)[stretch[own]] + elapsed[own]
            starts, stops = without_overlaps(starts, starts + lengths[own])
            last = np.maximum(np.searchsorted(starts, times[:, column], "right") - 1, 0)
            unspent = stops[last] - times[:, column].clip(starts[last], stops[last])
            busy[:, column:end] = (np.cumsum(stops - starts)[last] - unspent)[:, None]
    with np.errstate(invalid="ignore"):
        shares = np.diff(busy, axis=0) / np.diff(times, axis=0), busy[-1] / watched
    return Occupancy(lower, upper, watched.max(), *(each.clip(0, 1) for each in shares))
