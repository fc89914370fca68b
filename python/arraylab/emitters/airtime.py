"""How long an emitter was on the air, with those of its regular bursts that other signals hid.

The hidden ones are censored data: how often it sends when its band is clear tells how often it did
when it was not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats
from arraylab.emitters.timing import Train

MAX_GAP = 8  # bursts in a row. After more, it was probably off.
MIN_CLEAR = 3  # bursts
COVERED = 0.2  # of a burst's length


class Airtime(NamedTuple):
    seconds: float
    hidden_bursts: int = 0  # wholly or partly


def airtime(own: Train, others: Sequence[Train]) -> Airtime:
    """`others` are the emitters that may cover it."""
    period, regular = own.repetition
    if not (others and regular and period):
        return Airtime(own.seconds)
    covered = _covered(own.times, others)
    broken = covered & ~own.of_usual_length
    whole, heard = Train(own.times[:, ~broken]), np.count_nonzero(covered & ~broken)
    between = _unheard(whole, period)
    glimpsed = _covered(between, [Train(own.times[:, broken])] if broken.any() else [], 0)
    missed = _covered(between, others) | glimpsed
    hidden = np.count_nonzero(glimpsed)
    if (clear := np.count_nonzero(~covered)) >= MIN_CLEAR:
        due = heard + np.count_nonzero(missed)
        hidden = max(hidden, round(due * clear / (clear + np.count_nonzero(~missed))) - heard)
    return Airtime(whole.seconds + hidden * own.length, int(hidden))


def _unheard(own: Train, period: float) -> Floats:
    """The times of bursts that were due between its own."""
    gaps, same_run = np.diff(own.starts), np.diff(own.runs) == 0
    counts = np.rint(gaps / period).astype(int) - 1
    counts *= same_run & (counts > 0) & (counts <= MAX_GAP)
    before = np.repeat(np.arange(len(gaps)), counts)
    steps = np.arange(len(before)) - (np.cumsum(counts) - counts)[before] + 1
    starts = own.starts[before] + steps * period
    return np.stack([starts, starts + own.length, own.runs[before]])


def _covered(times: Floats, others: Sequence[Train], share: float = COVERED) -> NDArray[np.bool_]:
    starts, ends, runs = times
    covered, margin = np.zeros(len(starts), bool), share * (ends - starts)
    for other in others:
        last = np.maximum(np.searchsorted(other.starts, ends - margin) - 1, 0)
        their_starts, their_ends, their_runs = other.times[:, last]
        shared = np.minimum(their_ends, ends) - np.maximum(their_starts, starts)
        # One that just fills the slot has been given it, and hides nothing.
        fills = np.abs(their_starts - starts) + np.abs(their_ends - ends) < 2 * margin
        covered |= (shared > margin) & (their_runs == runs) & ~fills
    return covered
