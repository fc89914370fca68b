"""What each group of bursts is like: robust centres and spreads, which false rows barely move."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.emitters.bursts import Bursts

SAMPLED_BURSTS = 64  # of a group, about
MAD_TO_DEVIATION = 1.4826
MIN_VARIANCE = 3e-4  # No steering vector weighs more than one with this error.


class Profiles(NamedTuple):
    """One entry for each group. A `_spread` is a variance from burst to burst."""

    bursts: Integers
    first: Floats
    last: Floats
    centre: Floats
    centre_spread: Floats
    log_width: Floats
    log_width_spread: Floats
    log_length: Floats
    log_length_spread: Floats
    power: Floats
    power_spread: Floats
    vector: Complexes  # [groups, antennas]
    vector_spread: Floats  # the bursts' median `mismatch` with it
    vector_error: Floats  # the mismatch that noise is expected to give it
    label: Integers
    embedding: Floats  # [groups, size]: the mean, at unit length

    def take(self, groups: NDArray[Any]) -> "Profiles":
        return Profiles(*(column[groups] for column in self))

    def span(self, groups: Any) -> Floats:
        """About how wide a band each one's bursts range over."""
        return np.exp(self.log_width[groups]) + 4 * np.sqrt(self.centre_spread[groups])

    def sharing(self, own: int, among: Integers) -> Integers:
        """Those of the others whose bands, or spans of hops, overlap one group's."""
        near = 2 * np.abs(self.centre[among] - self.centre[own]) < self.span(own) + self.span(among)
        return among[near & (among != own)]


def mismatch(first: Complexes, second: Complexes) -> Floats:
    """The squared sine of the angle between two steering vectors: 0 if alike, 1 if orthogonal."""
    return np.maximum(1 - np.abs(np.einsum("...a,...a", first, second.conj())) ** 2, 0)


def unlikeness(first: Floats, second: Floats) -> Floats:
    """The cosine distance between two embeddings."""
    return 1 - np.einsum("...e,...e", first, second, dtype=np.float32)


def profiles_of(bursts: Bursts, groups: Integers) -> Profiles:
    """`groups` numbers the bursts' groups from 0, and leaves no number out."""
    counts = np.bincount(groups)
    first, last = np.empty((2, len(counts)))
    first[groups[::-1]], last[groups] = bursts.start[::-1], bursts.start + bursts.length
    chosen = np.random.default_rng(0).random(len(groups)) * counts[groups] < SAMPLED_BURSTS
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    some, own = bursts[rows], groups[rows]
    sizes = np.bincount(own)
    starts = np.cumsum(sizes) - sizes

    def middle_pair(values: NDArray[Any]) -> NDArray[Any]:
        return values[np.lexsort((values, own))[[starts + (sizes - 1) // 2, starts + sizes // 2]]]

    def median(values: Floats) -> Floats:
        return middle_pair(values).mean(axis=0)

    def centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
        centre = median(values)
        return centre, (MAD_TO_DEVIATION * median(np.abs(values - centre[own]))) ** 2

    weights = 1 / (some.variance + MIN_VARIANCE)
    outer = np.einsum("n,na,nb->nab", weights.astype(np.float32), some.vector, some.vector.conj())
    vector = np.linalg.eigh(np.add.reduceat(outer, starts))[1][..., -1]
    sums = np.add.reduceat(some.embedding, starts, dtype=np.float32)
    return Profiles(
        counts,
        first,
        last,
        *centre_and_spread((some.lower + some.upper) / 2),
        *centre_and_spread(np.log(some.upper - some.lower)),
        *centre_and_spread(np.log(some.length)),
        *centre_and_spread(some.power),
        vector,
        median(mismatch(some.vector, vector[own])),
        (bursts.antennas - 1) / np.add.reduceat(1 / (some.variance + 1e-9), starts),
        middle_pair(some.label)[1],
        sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9),
    )
