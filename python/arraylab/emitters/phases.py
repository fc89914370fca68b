"""Most radios give their channels new phases at each start and retune. This undoes that.

Such a change turns every emitter's steering vector alike, which emitters that move do not.
"""

from dataclasses import replace

import numpy as np

from arraylab.arrays import Complexes, Integers
from arraylab.emitters.bursts import Bursts, split_by
from arraylab.emitters.evidence import same_use
from arraylab.emitters.profiles import Profiles, mismatch, profiles_of

MIN_WITNESSES, MAX_WITNESSES = 3, 24
AGREEMENT, MAX_WITNESS_ERROR = 0.01, 0.003  # mismatches
DISTINCT = 0.1  # Witnesses in one direction might be one mast that has moved.
MAX_LOOK_BACK = 1000  # sessions


def phase_change(before: Profiles, after: Profiles) -> Complexes | None:
    """The phasors that turn vectors from `after` into those from `before`, if enough agree."""
    before, after = _witnesses(before), _witnesses(after)
    if before.vector.shape[1] < 2 or min(len(before.bursts), len(after.bursts)) < MIN_WITNESSES:
        return None
    old, new = np.nonzero(same_use(before.take(np.arange(len(before.bursts))[:, None]), after) > 0)
    then, now = before.vector[old], after.vector[new]
    turns = np.exp(1j * np.angle(np.vstack([np.ones(then.shape[1]), then * now.conj()])))
    agrees = mismatch(turns[:, None] * now, then) < AGREEMENT
    best = agrees.sum(axis=1).argmax()
    directions: list[Complexes] = []
    for vector in now[agrees[best]]:
        directions += [vector] * all(mismatch(vector, other) > DISTINCT for other in directions)
    # By chance, some turn always suits a few of many pairs.
    needed = max(MIN_WITNESSES, 2 * agrees[0].sum() + 1, min(len(set(old)), len(set(new))) / 2)
    if len(directions) < MIN_WITNESSES or agrees[best].sum() < needed:
        return None
    products = (then * now.conj())[agrees[best]]
    products *= np.exp(-1j * np.angle(products @ turns[best].conj()))[:, None]
    return np.exp(1j * np.angle(products.sum(axis=0)))


def with_one_phase(bursts: Bursts, groups: Integers, sessions: Integers) -> Bursts | None:
    """Turns each session's vectors to those of the last before it that shares its band.

    A session lasts from one start or retune to the next. Returns None if none was turned.
    """
    if bursts.antennas < 2 or (sessions == sessions[:1]).all():
        return None
    vectors, turned = bursts.vector.copy(), False
    earlier: list[tuple[float, float, Profiles]] = []
    for rows in filter(len, split_by(sessions)):
        own = bursts[rows]
        profiles = profiles_of(own, np.unique(groups[rows], return_inverse=True)[1])
        if len((profiles := _witnesses(profiles)).bursts) < MIN_WITNESSES:
            continue
        lowest, highest = own.lower.min(), own.upper.max()
        recent = earlier[: -MAX_LOOK_BACK - 1 : -1]
        shared = [min(highest, upper) - max(lowest, lower) for lower, upper, _ in recent]
        if recent and (turn := phase_change(recent[np.argmax(shared)][2], profiles)) is not None:
            vectors[rows] *= turn
            profiles, turned = profiles._replace(vector=profiles.vector * turn), True
        earlier.append((lowest, highest, profiles))
    return replace(bursts, vector=vectors) if turned else None


def _witnesses(profiles: Profiles) -> Profiles:
    order = np.argsort(profiles.vector_error)[:MAX_WITNESSES]
    return profiles.take(order[profiles.vector_error[order] < MAX_WITNESS_ERROR])
