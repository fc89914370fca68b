"""Groups bursts into emitters, with no calibration, in time that grows as their number.

Nearly equal bursts are put in cells. Cells on one channel merge into stations, and stations that
never send at once merge into hoppers. Merging is agglomerative, in rounds as in Boruvka's method.
"""

from collections.abc import Callable, Iterator

import numpy as np

from arraylab.arrays import Floats, Integers
from arraylab.emitters.bursts import Bursts, split_by
from arraylab.emitters.evidence import same_hopper, same_station
from arraylab.emitters.profiles import Profiles, mismatch, profiles_of, unlikeness
from arraylab.emitters.timing import Train

Evidence = Callable[[Profiles, Profiles], Floats]

CELL_MISMATCH, CELL_UNLIKENESS, TIGHT_LEADERS = 0.002, 0.25, 12
NEIGHBOURS = 16  # on each side, among the groups of each size
MAX_PAIRS = 1 << 17  # at a time
MAX_ROUNDS = 30
STATION_ODDS, HOPPER_ODDS, SURE_HOPPER_ODDS = 0.5, 1.0, 7.0
RHYTHM_ODDS = -4.0
MAX_SLOTS, CYCLE_MISMATCH = 8, 0.02
MAX_LOOSE = 4  # bursts
MIN_HOP_SHARE = 0.2  # of its bursts
MIN_HOP_CHANNELS = 4  # With fewer, it may well be separate emitters that look alike.


def group(bursts: Bursts, max_hop: float) -> Integers:
    """Each burst's emitter, numbered from 0. No hop is longer than `max_hop`, in Hz."""
    if not len(bursts):
        return np.zeros(0, int)

    def hopping(a: Profiles, b: Profiles) -> Floats:
        apart = np.abs(a.centre - b.centre)
        shared = apart < 0.3 * np.exp(np.minimum(a.log_width, b.log_width))
        settled = shared & (a.centre_spread + b.centre_spread < np.exp(2 * a.log_width))
        odds = np.where(
            settled, np.minimum(same_hopper(a, b), same_station(a, b)), same_hopper(a, b)
        )
        return np.where(apart < max_hop, odds, -np.inf)

    stations = _merged(bursts, _cells(bursts), same_station, STATION_ODDS)
    hoppers = _merged(bursts, stations, hopping, HOPPER_ODDS, timed=True)
    kept = np.array(
        [
            len(rows) >= MIN_HOP_CHANNELS and _is_hopper(bursts[rows], stations[rows])
            for rows in split_by(hoppers)
        ]
    )
    groups = _numbered(np.where(kept[hoppers], hoppers, len(kept) + stations))
    groups = _merged(bursts, groups, hopping, SURE_HOPPER_ODDS, timed=True)
    if not (kept.any() and (loose := np.bincount(groups)[groups] <= MAX_LOOSE).any()):
        return groups
    # Two hoppers' visits to one channel may have made a station. Each burst tries again alone.
    alone = _numbered(np.where(loose, len(bursts) + np.arange(len(bursts)), groups))
    again = _merged(bursts, alone, hopping, SURE_HOPPER_ODDS, timed=True)
    return _numbered(np.where(np.isin(again, again[~loose]), again, len(bursts) + groups))


def channels_of(lower: Floats, upper: Floats) -> Floats:
    """The centres of the channels that one emitter's bursts use. Strays are left out."""
    centres, width = np.sort(lower + upper) / 2, np.median(upper - lower)
    channels, first = [], 0
    while first < len(centres):
        end = max(np.searchsorted(centres, centres[first] + 0.5 * width), first + 1)
        channels.append((centres[(first + end) // 2], end - first))
        first = int(end)
    found, counts = np.transpose(channels)
    return found[counts > 0.1 * counts.max()]


def is_hopping(bursts: Bursts) -> bool:
    """Whether they are seen to change channel often, as those of different recordings are not."""
    steps = np.abs(np.diff(bursts.lower + bursts.upper)) / 2
    hops = (steps > 0.7 * np.median(bursts.upper - bursts.lower)) & (np.diff(bursts.run) == 0)
    return np.count_nonzero(hops) > MIN_HOP_SHARE * len(bursts)


def _numbered(keys: Integers) -> Integers:
    return np.unique(keys, return_inverse=True)[1]


def _cells(bursts: Bursts) -> Integers:
    """A grid over band, length and power; then leader clustering within each square."""
    octaves = np.rint(2 * np.log2(bursts.upper - bursts.lower)) / 2
    squares = np.zeros(len(bursts), int)
    for place in (
        2 * octaves,
        2 * (bursts.lower + bursts.upper) / 2**octaves,
        np.log2(bursts.length),
        bursts.power,
        bursts.label,
    ):
        steps = _numbered(np.rint(place))
        squares = _numbered(squares * (steps.max() + 1) + steps)
    noise = np.minimum(3 * (bursts.antennas - 1) * bursts.variance, 0.02)
    cells, left = np.empty_like(squares), np.lexsort((bursts.variance, squares))
    turn = 0
    while len(left):
        leads = np.append(True, np.diff(squares[left]) > 0)
        leaders = left[leads][np.cumsum(leads) - 1]
        # The reach grows, which bounds the number of cells where there is no structure.
        growth = 1.3 ** max(turn - TIGHT_LEADERS, 0)
        near = mismatch(bursts.vector[left], bursts.vector[leaders]) < (
            CELL_MISMATCH * growth + noise[left]
        )
        if bursts.embedding.size:
            near &= unlikeness(*bursts.embedding[[left, leaders]]) < CELL_UNLIKENESS * growth
        near |= leads
        cells[left[near]] = leaders[near]
        left, turn = left[~near], turn + 1
    return _numbered(cells)


def _merged(
    bursts: Bursts, groups: Integers, evidence: Evidence, min_odds: float, timed: bool = False
) -> Integers:
    """In each round a group joins its likeliest partner, unless that is the smaller.

    So a few mixed rows, which resemble two emitters, cannot join the two. If `timed`, groups that
    send at once stay apart, and one that keeps another's rhythm needs little other evidence.
    """
    times = Train.of(bursts).times
    for _ in range(MAX_ROUNDS):
        profiles = profiles_of(bursts, groups)
        sizes, roots = profiles.bursts.tolist(), list(range(len(profiles.bursts)))
        trains = {
            n: Train(times[:, rows]) for n, rows in enumerate(split_by(groups) if timed else ())
        }
        decided = set()
        for odds, small, large in _links(profiles, evidence, RHYTHM_ODDS if timed else min_odds):
            if small in decided:
                continue
            a, b = _root(roots, small), _root(roots, large)
            if timed and a != b:
                likely = odds > min_odds or trains[b].expects(trains[a])
                if not likely or trains[a].clashes_with(trains[b]):
                    continue
            decided.add(small)
            if a != b and sizes[small] <= sizes[large]:
                roots[a] = b
                if timed:
                    trains[b] += trains.pop(a)
        joined = _numbered(np.array([_root(roots, each) for each in range(len(roots))]))
        if joined.max() + 1 == len(roots):
            break
        groups = joined[groups]
    return groups


def _root(roots: list[int], group: int) -> int:
    while (parent := roots[group]) != group:
        roots[group], group = roots[parent], parent
    return group


def _links(
    profiles: Profiles, evidence: Evidence, min_odds: float
) -> Iterator[tuple[float, int, int]]:
    """Each group with its few likeliest partners, best first."""
    found = []
    for own, others in _candidates(profiles):
        odds = evidence(profiles.take(own[:, None]), profiles.take(others))
        odds[(others == own[:, None]) | (np.diff(others, prepend=-1) == 0)] = -np.inf
        best = np.argsort(-odds, kind="stable")[:, :4]
        odds, others = np.take_along_axis(odds, best, 1), np.take_along_axis(others, best, 1)
        row, column = np.nonzero(odds > min_odds)
        found.append((odds[row, column], own[row], others[row, column]))
    columns = list(map(np.concatenate, zip(*found, strict=True)))
    order = np.argsort(-columns[0], kind="stable")
    return zip(*(column[order].tolist() for column in columns), strict=True)


def _candidates(profiles: Profiles) -> Iterator[tuple[Integers, Integers]]:
    """Groups, and for each its neighbours in frequency among those of about its width."""
    count = len(profiles.bursts)
    everyone = np.arange(count)
    if count <= 8 * NEIGHBOURS:
        yield everyone, np.tile(everyone, (count, 1))
        return
    windows = []
    for shift in (0, 0.5):  # Two widths that one grid parts, the other keeps together.
        order = np.lexsort((profiles.centre, np.floor(profiles.log_width + shift)))
        for min_bursts in (1, 8, 512):  # A swarm of strays must not hide the large groups.
            if len(among := np.flatnonzero(profiles.bursts[order] >= min_bursts)):
                windows.append((order[among], np.searchsorted(among, np.argsort(order))))
    steps = np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    pairs = count * len(steps) * len(windows) * (1 + profiles.embedding.shape[1] // 32)
    for own in np.array_split(everyone, pairs // MAX_PAIRS + 1):
        others = [among.take(places[own, None] + steps, mode="clip") for among, places in windows]
        yield own, np.sort(np.hstack(others))


def _is_hopper(bursts: Bursts, stations: Integers) -> bool:
    """Whether these stations are one, and not each an emitter with a rhythm of its own."""
    channels = len(channels_of(bursts.lower, bursts.upper))
    if channels < MIN_HOP_CHANNELS or not is_hopping(bursts):
        return False
    regular = sum(
        len(rows)
        for rows in split_by(_numbered(stations))
        if len(rows) > 3 and Train.of(bursts[rows]).repetition.regular
    )
    if regular < len(bursts) / 2:
        return True
    # A short cycle of hops is also how stations in successive time slots look.
    whole = profiles_of(bursts, np.zeros(len(bursts), int))
    alike = np.quantile(mismatch(bursts.vector, whole.vector), 0.8) < CYCLE_MISMATCH
    return (channels > MAX_SLOTS or bool(alike)) and Train.of(bursts).repetition.regular
