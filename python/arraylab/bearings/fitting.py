"""Learns an array manifold from steering vectors at known bearings.

With the geometry's phases taken out, a steering vector changes slowly with bearing. Its phase is
arbitrary but its outer product is not, so a Gaussian process is fitted to those. Its length scale
and its nugget, the share that is echoes and noise, are chosen by leave-one-out cross-validation.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats
from arraylab.bearings.manifold import ArrayManifold, bearing_grid, plane_wave_phases, wrapped
from arraylab.bearings.steering_vectors import SteeringVectors
from arraylab.bearings.surveying import survey
from arraylab.errors import InputError

MIN_BEARINGS, MIN_WITHOUT_POSITIONS, MIN_TO_DOUBT_POSITIONS = 4, 8, 12
SMOOTHNESS_DEG = (8, 12, 18, 27, 40, 60, 90)
NUGGETS = tuple(10.0 ** np.arange(-7, 2.1, 0.5))  # unexplained over explained variance
MEAN_VARIANCE = 30
SCATTER_SMOOTHNESS_DEG = 12
WORTHWHILE = 0.7  # More parameters must cut the held-out misfit to this share.
HOPELESS = 0.75  # of the misfit of random vectors
NARROWEST_HOLE_DEG, WIDEST_STEP_DEG, WIDEST_MARGIN_DEG = 30, 90, 5
OUTLYING, MAX_OUTLIERS = 20, 8  # times the median misfit; and how many are left out
DELAY_ROUNDS = 5
MAX_FOLDS = 18
ECHOING_NUGGET = 0.1
WRONG_LOBE = 4  # intervals; a wider interval is no cure for that
MIN_HELD = 0.85  # of the held-out errors, by the 90% intervals


class Labelled(NamedTuple):
    """Signals at known bearings, all heard at one tuning."""

    heard: SteeringVectors
    azimuths: Floats
    band: tuple[float, float]
    tuning: float

    @property
    def bearings(self) -> Floats:
        """The distinct ones, to the degree."""
        return np.unique(_whole_degrees(self.azimuths))

    def pick(self, which: NDArray[np.bool_]) -> "Labelled":
        return self._replace(heard=self.heard.pick(which), azimuths=self.azimuths[which])


class Validation(NamedTuple):
    """Each signal's result from a fit that saw nothing at its bearing."""

    errors: Floats  # degrees; a line's front and back count as one
    intervals: Floats  # half of the stated 90% interval


def calibrate(data: Labelled, positions: Floats | None) -> tuple[ArrayManifold, Validation]:
    bearings = data.bearings
    min_count = MIN_WITHOUT_POSITIONS if positions is None else MIN_BEARINGS
    if len(bearings) < min_count:
        raise InputError(
            f"too few bearings at {data.tuning / 1e6:.10g} MHz: {len(bearings)}, where "
            f"{MIN_BEARINGS} different ones are needed with the antennas' positions and "
            f"{MIN_WITHOUT_POSITIONS} without; to renew only the phases, use `update`"
        )
    folds = np.searchsorted(bearings, _whole_degrees(data.azimuths)) % MAX_FOLDS
    result = Validation(np.zeros(len(folds)), np.zeros(len(folds)))
    matches = np.zeros(len(folds))
    for held in (folds == fold for fold in np.unique(folds)):
        manifold = _best_fit(data.pick(~held), positions).manifold(bearings)
        heard, truth = data.heard.pick(held), data.azimuths[held]
        found = list(map(manifold.locate, heard.estimates()))
        azimuths = np.array([each.azimuth_deg for each in found])
        result.intervals[held] = [each.error_deg for each in found]
        expected = manifold.expected(truth, heard.frequencies)
        matches[held] = np.abs(np.sum(heard.vectors * expected.conj(), axis=1)) ** 2
        error, other = wrapped(np.array([azimuths, manifold.mirror(azimuths)]) - truth)
        result.errors[held] = np.where(np.abs(other) < np.abs(error), other, error)
    if 1 - matches.mean() > HOPELESS * (1 - 1 / data.heard.vectors.shape[1]):
        raise InputError(
            "the signals' phases do not follow their bearings; check the labels, and that the "
            "radio was not restarted or retuned between the recordings"
        )
    fit = _best_fit(data, positions)
    widening = _widening(result) if fit.nugget >= ECHOING_NUGGET else 1
    return replace(fit.manifold(bearings), widening=widening), result


def _widening(result: Validation) -> float:
    """Echoes are alike at neighbouring antennas, so they mislead more than their size suggests."""
    strain = np.abs(result.errors) / np.maximum(result.intervals, 1e-9)
    strain = strain[strain < WRONG_LOBE]
    if len(strain) == 0 or np.mean(strain <= 1) >= MIN_HELD:
        return 1
    return max(float(np.quantile(strain, 0.9)), 1)


@dataclass(frozen=True)
class _Fit:
    data: Labelled
    positions: Floats
    delays: Floats
    nodes: Floats  # the distinct bearings
    outers: Complexes  # [nodes, antennas, antennas]
    smoothness: float
    nugget: float
    inverse: Floats  # of the nodes' covariance
    residuals: Complexes  # [signals, antennas]: each times the conjugate of its held-out fit
    leverage: Floats  # [signals]: the variance that the process expects of that

    @property
    def misfits(self) -> Floats:
        return np.maximum(1 - np.abs(self.residuals.sum(axis=1)) ** 2, 1e-14)

    def manifold(self, known_bearings: Floats) -> ArrayManifold:
        grid = bearing_grid(self.positions, sum(self.data.band) / 2)
        cross = _kernel(grid, self.nodes, self.smoothness)
        weights = cross @ self.inverse
        gains = _principal(np.tensordot(weights, self.outers, 1))
        # Each row's phase follows its neighbour's, so that rows can be interpolated.
        steps = np.angle(np.sum(gains * np.roll(gains, 1, axis=0).conj(), axis=1))
        steps -= np.angle(np.exp(1j * steps.sum())) / len(grid)
        gains *= np.exp(-1j * np.cumsum(steps))[:, None]

        # Echoes are worse at some bearings than at others.
        surprise = self.misfits / (len(self.positions) - 1) / self.leverage
        near = _kernel(grid, self.data.azimuths, SCATTER_SMOOTHNESS_DEG) - MEAN_VARIANCE
        scale = (near @ surprise + 2 * surprise.mean()) / (near.sum(axis=1) + 2)
        unknown = np.maximum(1 + MEAN_VARIANCE - np.sum(weights * cross, axis=1), 0)
        echoes = np.maximum(scale * self.nugget - self.data.heard.variances.mean(), 0)
        scatter = np.minimum(scale * unknown + echoes, 1)
        covered = coverage(grid, known_bearings)
        return ArrayManifold(
            self.positions, gains, scatter, covered, self.delays, self.data.band, self.data.tuning
        )


def _best_fit(data: Labelled, positions: Floats | None) -> _Fit:
    no_delays = np.zeros(data.heard.vectors.shape[1])
    best = None if positions is None else _smooth(data, positions, no_delays)
    if best is None or len(best.nodes) >= MIN_TO_DOUBT_POSITIONS:
        surveyed = _smooth(data, survey(data.heard, data.azimuths), no_delays)
        best = _better(best, surveyed) if best else surveyed
    spare = min(len(best.nodes) // MIN_WITHOUT_POSITIONS, MAX_OUTLIERS)
    min_count = len(data.azimuths) - spare
    best = delayed = _without_outliers(best, min_count)
    for _ in range(DELAY_ROUNDS):
        delays = delayed.delays + _delays_left(delayed)
        delayed = _without_outliers(_smooth(delayed.data, best.positions, delays), min_count)
    return _better(best, delayed)


def _without_outliers(fit: _Fit, min_count: int) -> _Fit:
    """A wrong label spoils its neighbours' fits too, so they go one at a time."""
    while len(surprise := fit.misfits / fit.leverage) > min_count:
        if surprise.max() < OUTLYING * np.median(surprise):
            break
        others = np.arange(len(surprise)) != surprise.argmax()
        fit = _smooth(fit.data.pick(others), fit.positions, fit.delays)
    return fit


def _better(plain: _Fit, richer: _Fit) -> _Fit:
    return richer if richer.misfits.mean() < WORTHWHILE * plain.misfits.mean() else plain


def _smooth(data: Labelled, positions: Floats, delays: Floats) -> _Fit:
    heard, middle = data.heard, sum(data.band) / 2
    phases = plane_wave_phases(positions, data.azimuths, heard.frequencies)
    phases *= np.exp(-2j * np.pi * np.outer(heard.frequencies - middle, delays))
    corrections = heard.vectors * phases.conj()
    whole, groups, counts = np.unique(
        _whole_degrees(data.azimuths), return_inverse=True, return_counts=True
    )
    nodes = whole + np.bincount(groups, wrapped(data.azimuths - whole[groups])) / counts
    outers = np.zeros((len(nodes), len(positions), len(positions)), complex)
    np.add.at(outers, groups, corrections[:, :, None] * corrections[:, None].conj())
    outers /= counts[:, None, None]

    flat, root = outers.reshape(len(nodes), -1).view(float), np.sqrt(counts)
    parts = {
        smoothness: np.linalg.eigh(_kernel(nodes, nodes, smoothness) * np.outer(root, root))
        for smoothness in SMOOTHNESS_DEG
    }

    def inverse_for(smoothness: int, nugget: float) -> Floats:
        values, vectors = parts[smoothness]
        scaled = vectors * root[:, None]
        return (scaled / (values + nugget)) @ scaled.T

    def held_out(inverse: Floats) -> Floats:
        """What each node's outer product differs by from a fit to the others."""
        return inverse @ flat / np.diag(inverse)[:, None]

    smoothness, nugget = min(
        product(SMOOTHNESS_DEG, NUGGETS),
        key=lambda choice: counts @ np.linalg.norm(held_out(inverse_for(*choice)), axis=1),
    )
    inverse = inverse_for(smoothness, nugget)
    predicted = _principal((flat - held_out(inverse)).view(complex).reshape(outers.shape))
    leverage = 1 / np.diag(inverse) + nugget * (1 - 1 / counts)
    residuals = corrections * predicted[groups].conj()
    process = (nodes, outers, smoothness, nugget, inverse)
    return _Fit(data, positions, delays, *process, residuals, leverage[groups])


def _delays_left(fit: _Fit) -> Floats:
    """The slope of each channel's leftover phase along frequency, as unequal cables give."""
    phases = np.angle(fit.residuals * fit.residuals.sum(axis=1, keepdims=True).conj())
    offsets = fit.data.heard.frequencies - fit.data.heard.frequencies.mean()
    # Signals that all lie at one frequency say nothing of it.
    spread = offsets @ offsets + len(offsets) * (np.ptp(fit.data.band) / 50) ** 2
    return offsets @ phases / spread / (-2 * np.pi)


def coverage(grid: Floats, bearings: Floats) -> NDArray[np.bool_]:
    """All but the holes among ascending bearings that are much wider than their usual step."""
    gaps = np.diff(bearings, append=bearings[0] + 360)
    usual = float(np.median(gaps))
    hole = gaps > np.clip(2.5 * usual, NARROWEST_HOLE_DEG, WIDEST_STEP_DEG)
    before = np.searchsorted(bearings, grid, side="right") - 1
    into = (grid - bearings[before]) % 360
    margin = min(usual / 2, WIDEST_MARGIN_DEG)
    return ~hole[before] | (np.minimum(into, gaps[before] - into) <= margin)


def _kernel(first: Floats, second: Floats, smoothness: float) -> Floats:
    cosine = np.cos(np.radians(first[:, None] - second))
    return MEAN_VARIANCE + np.exp((cosine - 1) / np.radians(smoothness) ** 2)


def _principal(matrices: Complexes) -> Complexes:
    return np.linalg.eigh(matrices)[1][..., -1]


def _whole_degrees(azimuths: Floats) -> Floats:
    return np.rint(azimuths) % 360
