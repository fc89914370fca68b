"""Finds the small groups that are only collisions, scraps or splatter of larger ones."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from arraylab.arrays import Complexes
from arraylab.emitters.profiles import Profiles, mismatch
from arraylab.emitters.timing import Train

MAX_SHARE = 0.2  # of its host's bursts
MAX_CONSIDERED, MAX_HOSTS = 1000, 8
SPLATTER_DB, SPLATTER_MISMATCH = 10, 0.02
MIXTURE_MISMATCH = {3: 0.003, 4: 0.02}  # by antennas. On two, any vector is a mixture of any two.


def strays(trains: Sequence[Train], profiles: Profiles) -> list[bool]:
    """For each group, whether others explain it."""
    largest = np.argsort(-profiles.bursts, kind="stable")[:MAX_CONSIDERED]

    def is_stray(own: int) -> bool:
        neighbours = profiles.sharing(own, largest)
        louder = profiles.power[largest] - profiles.power[own]
        # Carriers that keep one clock also start and end together.
        if profiles.vector.shape[1] > 1:
            alike = mismatch(profiles.vector[largest], profiles.vector[own]) < SPLATTER_MISMATCH
        else:
            alike = np.abs(profiles.log_width[largest] - profiles.log_width[own]) > 0.3
            alike |= np.isin(largest, neighbours)
        nearby = (profiles.first[largest] < profiles.last[own]) & (
            profiles.last[largest] > profiles.first[own]
        )
        for host in largest[alike & nearby & (louder > SPLATTER_DB)][:MAX_HOSTS]:
            if trains[own].follows(trains[host]):
                return True
        hosts = neighbours[profiles.bursts[own] <= MAX_SHARE * profiles.bursts[neighbours]]
        for host in (hosts := hosts[:MAX_HOSTS]):
            weaker = profiles.power[own] < profiles.power[host]
            if trains[host].expects(trains[own]) or (
                weaker and trains[own].lies_within(trains[host])
            ):
                return True
        return _is_mixture(profiles.vector[own], profiles.vector[hosts])

    return list(map(is_stray, range(len(trains))))


def _is_mixture(vector: Complexes, others: Complexes) -> bool:
    if len(vector) < 3 or len(others) < 2:
        return False
    planes = np.linalg.qr(np.array(list(combinations(others, 2))).swapaxes(1, 2))[0]
    within = np.sum(np.abs(vector.conj() @ planes) ** 2, axis=1)
    return bool(1 - within.max() < MIXTURE_MISMATCH[min(len(vector), 4)])
