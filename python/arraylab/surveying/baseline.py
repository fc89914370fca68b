"""What is new, gone or moved since an earlier survey."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats, Integers
from arraylab.bearings.manifold import wrapped
from arraylab.emitters.description import Emitter
from arraylab.emitters.evidence import (
    HOP_ECHOES,
    STILL_ECHOES,
    same_direction,
    same_hopper,
    same_power,
    same_shape,
    same_use,
)
from arraylab.emitters.phases import phase_change
from arraylab.surveying.findings import Array, Change

SAME_ODDS, SAME_USE_ODDS, SAME_DIRECTION_ODDS, RETUNED_ODDS = -1.5, -0.7, -2.5, 4.0
OTHER_RHYTHM, SAME_INTERVAL = -3, 0.05
MIN_MOVE_DEG, MAX_RETUNE = 5, 0.1  # the second as a share of the frequency
FRAGMENT_SHARE = 0.3  # of an emitter's airtime, which a second group of its rows may have
SPLIT_DUTY = 1.2  # of a hopper's, which its parts may add up to
MIN_EXPECTED_BURSTS = 0.5  # With fewer due, silence does not show that an emitter has gone.
ORDER = ("new", "moved", "gone", "uncharted")


def compare(arrays: Sequence[Array], earlier: Sequence[Array], notes: list[str]) -> list[Change]:
    """Doubtful emitters can be recognised, but are never reported."""
    changes, heard, due = list[Change](), set[Emitter](), set[Emitter]()
    for now in arrays:
        before = max(earlier, key=lambda array: (array.name == now.name, _shared(array, now)))
        same_phases = False
        if before.name != now.name:
            notes.append(f"the baseline lacks the array of {now.name}; directions are not compared")
            now, before = map(_without_directions, (now, before))
        elif (turn := phase_change(before.profiles, now.profiles)) is not None:
            notes.append(
                "the channels' phases have changed since the baseline; that is allowed for"
            )
            now = now._replace(profiles=now.profiles._replace(vector=now.profiles.vector * turn))
        else:
            same_phases = True
        pairing = _Pairing(now, before)
        for place, emitter in enumerate(now.emitters):
            if (partner := pairing.partners.get(place)) is None:
                charted = before.tunings.watched(emitter.freq_lower_edge, emitter.freq_upper_edge)
                changes.append(Change("new" if charted else "uncharted", emitter, None))
                continue
            heard.add(old := before.emitters[partner])
            if place in pairing.moved or (same_phases and _bearings_differ(emitter, old)):
                changes.append(Change("moved", emitter, old))
        due.update(each for each in before.emitters if _was_due(each, before, now))
    changes += [Change("gone", None, each) for each in due - heard]
    sure = (each for each in changes if not each.emitter.doubtful)
    return sorted(sure, key=lambda each: (ORDER.index(each.change), each.emitter.emitter))


class _Side:
    """One survey's emitters, with what the pairing needs as arrays."""

    def __init__(self, array: Array) -> None:
        def column(name: str) -> Floats:
            return np.array([getattr(each, name) for each in array.emitters], float)

        self.profiles = array.profiles
        self.lower, self.upper = column("freq_lower_edge"), column("freq_upper_edge")
        self.width, self.airtime = column("bandwidth"), column("airtime_s")
        self.duty = column("duty")
        self.period = np.where(column("regular"), column("interval_s"), np.nan)
        self.sure = column("doubtful") == 0
        self.hops = np.array([each.kind == "hopper" for each in array.emitters], bool)


class _Pairing:
    """Pairs emitters off, likeliest first. `partners` maps places now to places before."""

    def __init__(self, now: Array, before: Array) -> None:
        self._now, self._before = _Side(now), _Side(before)
        self.partners: dict[int, int] = {}
        self._taken: dict[int, int] = {}
        self.moved = self._on_their_channels() | self._retuned()

    def _on_their_channels(self) -> set[int]:
        """Returns those that now arrive another way."""
        now, before = self._now, self._before
        pairs = new, old = self._candidates(range(len(now.sure)), reach=0)
        a, b = now.profiles.take(new), before.profiles.take(old)
        hops, sure = now.hops[new] | before.hops[old], now.sure[new] & before.sure[old]
        rhythm = self._rhythm(new, old)
        use = np.where(hops, same_shape(a, b) - 1, same_use(a, b)) + rhythm
        direction = same_direction(a, b, echoes=np.where(hops, HOP_ECHOES, STILL_ECHOES))
        odds = use + direction + same_power(a, b)
        alike = (odds > SAME_ODDS) & (direction > SAME_DIRECTION_ODDS)
        self._pair_off(pairs, odds, alike & sure)
        self._pair_off(pairs, odds, alike)
        for each, partner in pairs[:, alike & np.isnan(now.period[new])].T:
            if now.airtime[each] < FRAGMENT_SHARE * now.airtime[self._taken.get(partner, each)]:
                self.partners.setdefault(each, partner)
        self._gather_hops(pairs[:, before.hops[old] & (odds - rhythm > SAME_ODDS)])
        return self._pair_off(pairs, use, sure & (use > SAME_USE_ODDS))

    def _gather_hops(self, pairs: Integers) -> None:
        """Echoes can split a hopper by channel. Its parts have no more airtime than it had."""
        now, room = self._now, SPLIT_DUTY * self._before.duty
        for each, partner in self.partners.items():
            room[partner] -= now.duty[each]
        for each, partner in pairs.T.tolist():
            if each not in self.partners and now.duty[each] < room[partner]:
                self.partners[each] = partner
                self._taken.setdefault(partner, each)
                room[partner] -= now.duty[each]

    def _retuned(self) -> set[int]:
        """Those that arrive as before, on another channel."""
        left = [each for each in np.flatnonzero(self._now.sure) if each not in self.partners]
        pairs = new, old = self._candidates(left, MAX_RETUNE)
        odds = same_hopper(self._now.profiles.take(new), self._before.profiles.take(old))
        odds += self._rhythm(new, old)
        return self._pair_off(pairs, odds, (odds > RETUNED_ODDS) & self._before.sure[old])

    def _candidates(self, chosen: Iterable[int], reach: float) -> Integers:
        """[(now, before), pairs]: of about one width, and within a share of their frequency."""
        now, before, pairs = self._now, self._before, [np.empty((2, 0), int)]
        for own in chosen:
            gaps = np.maximum(before.lower - now.upper[own], now.lower[own] - before.upper)
            near = np.flatnonzero(gaps < reach * abs(now.upper[own]))
            near = near[np.abs(np.log(before.width[near] / now.width[own])) < 1]
            pairs.append(np.stack([np.full(len(near), own), near]))
        return np.hstack(pairs)

    def _pair_off(self, pairs: Integers, odds: Floats, allowed: NDArray[np.bool_]) -> set[int]:
        paired = set()
        for new, old in pairs.T[allowed][np.argsort(-odds[allowed])].tolist():
            if new not in self.partners and old not in self._taken:
                self.partners[new], self._taken[old] = old, new
                paired.add(new)
        return paired

    def _rhythm(self, new: Integers, old: Integers) -> Floats:
        ratio = self._now.period[new] / self._before.period[old]
        return OTHER_RHYTHM * (np.abs(ratio - 1) > SAME_INTERVAL)


def _shared(before: Array, now: Array) -> int:
    return sum(now.tunings.watched(each.centre, each.centre) > 0 for each in before.emitters)


def _without_directions(array: Array) -> Array:
    vector = np.ones((len(array.emitters), 1), complex)
    return array._replace(profiles=array.profiles._replace(vector=vector))


def _bearings_differ(now: Emitter, before: Emitter) -> bool:
    a, b = now.bearing, before.bearing
    if not (a and b) or a.flags or b.flags:
        return False
    options = [[each.azimuth_deg, *each.alternatives_deg] for each in (a, b)]
    return np.abs(wrapped(np.subtract.outer(*options))).min() > MIN_MOVE_DEG + 2 * (
        a.error_deg + b.error_deg
    )


def _was_due(emitter: Emitter, before: Array, now: Array) -> bool:
    band = emitter.freq_lower_edge, emitter.freq_upper_edge
    if not (watched := now.tunings.watched(emitter.centre, emitter.centre)):
        return False
    return (
        emitter.duty > 0.5
        or emitter.bursts * watched >= MIN_EXPECTED_BURSTS * before.tunings.watched(*band)
    )
