"""When an emitter sends: its repetition interval, and how its bursts fall among another's."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats
from arraylab.emitters.bursts import Bursts

MAX_EXAMINED = 2000  # bursts of a train
MAX_MISSED = 3  # bursts in a row
JITTER = 0.03  # of the interval
MIN_REGULAR_SHARE, MIN_REGULAR_INTERVALS = 0.7, 3
LENGTH_JITTER, MIN_USUAL_SHARE = 0.12, 0.6
MAX_CLASHING_SHARE = 0.08  # Bad rows explain this many.


class Repetition(NamedTuple):
    interval: float | None  # from one start to the next
    regular: bool  # If not, the interval is the median.


class Train:
    """Some bursts' times."""

    def __init__(self, times: Floats) -> None:
        self.times = times  # [(start, end, run), bursts], in order of start
        self.starts, self.ends, self.runs = times

    @classmethod
    def of(cls, bursts: Bursts) -> "Train":
        return cls(np.stack([bursts.start, bursts.start + bursts.length, bursts.run]))

    def __len__(self) -> int:
        return len(self.starts)

    def __add__(self, other: "Train") -> "Train":
        both = np.hstack([self.times, other.times])
        return Train(both[:, np.argsort(both[0], kind="stable")])

    @cached_property
    def repetition(self) -> Repetition:
        """A regular train's intervals are multiples of one, since some bursts are missed."""
        found = self._repetition(slice(None))
        if not (found.regular or self.of_usual_length.all()):  # Collisions may have broken some.
            return max(found, self._repetition(self.of_usual_length), key=lambda r: r.regular)
        return found

    def _repetition(self, rows: slice | NDArray[np.bool_]) -> Repetition:
        intervals = np.diff(self.starts[rows])[np.diff(self.runs[rows]) == 0]
        if not len(intervals := np.sort(_thinned(intervals[intervals > 0]))):
            return Repetition(None, False)
        trials = intervals[(np.array([0.5, 0.35, 0.2, 0.1]) * len(intervals)).astype(int), None]
        multiples = np.clip(np.rint(intervals / trials), 1, MAX_MISSED + 1)
        fits = np.abs(intervals / trials - multiples) < JITTER * np.sqrt(multiples)
        counts = fits.sum(axis=1)
        if counts.max() < max(MIN_REGULAR_SHARE * len(intervals), MIN_REGULAR_INTERVALS):
            return Repetition(float(np.median(intervals)), False)
        best = np.argmax(counts > 0.8 * counts.max())  # A fraction of it also fits a few strays.
        periods = multiples[best, fits[best]].sum()
        return Repetition(float(intervals[fits[best]].sum() / periods), True)

    @cached_property
    def length(self) -> float:
        return float(np.median(_thinned(self.ends - self.starts)))

    @cached_property
    def of_usual_length(self) -> NDArray[np.bool_]:
        """For each burst. If they have no one length, any is usual."""
        usual = np.abs(self.ends - self.starts - self.length) < LENGTH_JITTER * self.length
        return usual | (usual.mean() < MIN_USUAL_SHARE)

    @property
    def seconds(self) -> float:
        starts, ends = without_overlaps(self.starts, self.ends)
        return float(np.sum(ends - starts))

    def clashes_with(self, other: "Train") -> bool:
        """Whether the two send at once, which one transmitter does not."""
        few, many = sorted((self, other), key=len)
        shared, own, theirs = few._overlaps(many)
        excused = max(MAX_CLASHING_SHARE * len(own), min(len(own) // 3, 2))
        return np.count_nonzero(shared > 0.2 * np.minimum(own, theirs)) > excused

    def lies_within(self, other: "Train") -> bool:
        """Whether nearly all of its bursts come during the other's."""
        shared, own, _ = self._overlaps(other)
        return _mostly(shared > 0.7 * own)

    def follows(self, other: "Train") -> bool:
        """Whether its bursts start and end with the other's, as an image's or a harmonic's do."""
        shared, own, theirs = self._overlaps(other)
        # Steady signals all start and end with the recording.
        return _mostly(shared > 0.8 * np.maximum(own, theirs)) and len(self) > len(
            set(self.runs[:99])
        )

    def _overlaps(self, other: "Train") -> tuple[Floats, Floats, Floats]:
        """For each burst: the time that it shares with one of the other's, and the two lengths."""
        starts, ends, _ = _thinned(self.times)
        before = np.searchsorted(other.starts, 0.2 * starts + 0.8 * ends) - 1
        their_starts, their_ends, _ = other.times[:, np.maximum(before, 0)]
        shared = np.minimum(their_ends, ends) - np.maximum(their_starts, starts)
        return shared, ends - starts, their_ends - their_starts

    def expects(self, other: "Train") -> bool:
        """Whether this one is regular, and the other's bursts come just when its own are due."""
        if len(self) <= MIN_REGULAR_INTERVALS or not self.repetition.regular:
            return False
        period = self.repetition.interval or 0
        if other.repetition.regular and (other.repetition.interval or 0) > 1.5 * period:
            return False  # It has a slot of its own.
        starts, ends, runs = _thinned(other.times)
        before = np.maximum(np.searchsorted(self.starts, starts) - 1, 0)
        before = np.minimum(before + (self.runs[before] != runs), len(self) - 1)
        late = starts - self.starts[before]
        periods = np.rint((late + (ends - starts - self.length) / 2) / period)
        late -= periods * period
        shared = np.minimum(late + ends - starts, self.length) - np.maximum(late, 0)
        due = (shared > 0.65 * (ends - starts)) & (np.abs(periods) <= 3 * MAX_MISSED)
        return _mostly(due & (self.runs[before] == runs))


def without_overlaps(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """The same time covered, by spans that follow each other. `starts` must ascend."""
    ends = np.maximum.accumulate(ends)
    return np.maximum(starts, np.append(-np.inf, ends[:-1])), ends


def _mostly(holds: NDArray[np.bool_]) -> bool:
    return np.count_nonzero(holds) > MIN_REGULAR_SHARE * len(holds)


def _thinned(values: Floats) -> Floats:
    return values[..., :: values.shape[-1] // MAX_EXAMINED + 1]
