"""An array's steering vector at each bearing: its geometry's, times a learned correction."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arraylab._core.array import BearingFit, BearingSearch, SteeringEstimate
from arraylab.arrays import Complexes, Floats
from arraylab.bearings.steering_vectors import SteeringVectors
from arraylab.errors import InputError

LIGHT_SPEED = 299_792_458.0
MAX_WAVELENGTHS = 200  # across an array
WAVELENGTHS_A_DEGREE = 8  # A larger array's lobes are too narrow for steps of one degree.
LINE_THICKNESS = 0.01  # wavelengths


@dataclass(frozen=True, eq=False)
class ArrayManifold:
    """At one tuning. Its rows are for bearings that divide the circle evenly, from 0."""

    positions: Floats  # [antennas, 2], in metres
    gains: Complexes  # [bearings, antennas], of unit length; they multiply the geometry's phases
    scatter: Floats  # [bearings]: the variance of true vectors about it, in each dimension
    covered: NDArray[np.bool_]  # [bearings]
    delays: Floats  # [antennas], in seconds; their phase is zero in the middle of `band`
    band: tuple[float, float]  # the frequencies that it covers
    tuning: float  # the centre frequency at which its phases hold; 0 if at none
    widening: float = 1  # of its intervals, if cross-validation found them too narrow
    reference_scatter: float = 0  # what the last renewal of its phases added
    learned: bool = True

    @classmethod
    def ideal(cls, positions: Floats, tuning: float) -> "ArrayManifold":
        antennas, count = len(positions), len(bearing_grid(positions, tuning))
        gains = np.full((count, antennas), antennas**-0.5, complex)
        everywhere, still = np.ones(count, bool), np.zeros(antennas)
        band = (tuning, tuning)
        return cls(
            positions, gains, np.zeros(count), everywhere, still, band, tuning, learned=False
        )

    @property
    def azimuths(self) -> Floats:
        return np.arange(len(self.gains)) * (360 / len(self.gains))

    @property
    def middle(self) -> float:
        return sum(self.band) / 2

    def spans(self) -> list[tuple[float, float]]:
        """The first and last bearing of each covered sector, going clockwise."""
        firsts, lasts = (
            wrapped(self.azimuths[self.covered & ~np.roll(self.covered, side)]) for side in (1, -1)
        )
        if self.covered[0] and self.covered[-1]:
            lasts = np.roll(lasts, -1)
        return sorted(zip(firsts.tolist(), lasts.tolist(), strict=True)) or [(-180, 180)]

    def locate(self, heard: SteeringEstimate) -> BearingFit:
        return self._search.locate(heard)

    def mirror(self, azimuths: Floats) -> Floats:
        """The bearings that give a line of antennas the same phases. NaN for other arrays."""
        return 2 * self._line - azimuths

    def expected(self, azimuths: Floats, frequencies: Floats) -> Complexes:
        """[signals, antennas]: the unit steering vectors of emitters at these bearings."""
        gains = [np.interp(azimuths, self.azimuths, column, period=360) for column in self.gains.T]
        phases = plane_wave_phases(self.positions, azimuths, frequencies) * self.delay_phases(
            frequencies
        )
        return np.transpose(gains) * phases

    def delay_phases(self, frequencies: Floats) -> Complexes:
        return np.exp(-2j * np.pi * np.outer(frequencies - self.middle, self.delays))

    def rephased(self, heard: SteeringVectors, azimuths: Floats, tuning: float) -> "ArrayManifold":
        """With the channels' phases as they are now, from signals at known bearings."""
        turns = heard.vectors * self.expected(azimuths, heard.frequencies).conj()
        doubt = heard.variances + self.scatter[self._nodes(azimuths)]
        agreed = np.linalg.eigh((turns.T / doubt) @ turns.conj())[1][:, -1]
        gains = self.gains * np.exp(1j * np.angle(agreed))
        return replace(self, gains=gains, tuning=tuning, reference_scatter=float(doubt.min()))

    def _nodes(self, azimuths: Floats) -> NDArray[np.intp]:
        return np.rint(azimuths * len(self.gains) / 360).astype(int) % len(self.gains)

    @cached_property
    def _line(self) -> float:
        """The azimuth along which the antennas lie, if they lie on a line."""
        centred = self.positions - self.positions.mean(axis=0)
        along, across = np.linalg.svd(centred)[2]
        if np.ptp(centred @ across) * self.middle / LIGHT_SPEED > LINE_THICKNESS:
            return math.nan
        return math.degrees(math.atan2(-along[1], along[0]))

    @cached_property
    def _mirrored(self) -> NDArray[np.bool_]:
        """Bearings that a line cannot tell from others, which are reported in their place."""
        if math.isnan(self._line):
            return np.zeros_like(self.covered)
        mirrors = self.mirror(self.azimuths)
        # Boresight's side is the front. A line that points along it has its front to the right.
        own, other = (np.cos(np.radians(each - 1e-3)) for each in (self.azimuths, mirrors))
        behind = own < other - 1e-9
        if not self.learned:
            return behind
        return ~self.covered & (behind | self.covered[self._nodes(mirrors)])

    @cached_property
    def _search(self) -> BearingSearch:
        return BearingSearch(
            positions_s=(self.positions - self.positions.mean(axis=0)) / LIGHT_SPEED,
            delays_s=self.delays,
            delay_frequency=self.middle,
            gains=self.gains,
            scatter=self.scatter + self.reference_scatter,
            covered=self.covered,
            mirrored=self._mirrored,
            learned=self.learned,
            line_deg=self._line,
            widening=self.widening,
        )


def plane_wave_phases(
    positions: Floats, azimuths: Floats, frequencies: Floats | float
) -> Complexes:
    """[signals, antennas]: a plane wave's phases. Azimuth runs from +x towards -y."""
    radians = np.radians(azimuths)
    waves = np.stack([np.cos(radians), -np.sin(radians)]) * frequencies / LIGHT_SPEED
    return np.exp(2j * np.pi * waves.T @ (positions - positions.mean(axis=0)).T)


def bearing_grid(positions: Floats, frequency: float) -> Floats:
    """Azimuths round the circle, as finely as this array needs."""
    wavelengths = math.hypot(*np.ptp(positions, axis=0)) * frequency / LIGHT_SPEED
    if wavelengths > MAX_WAVELENGTHS:
        raise InputError(
            f"the array is {wavelengths:.3g} wavelengths across, over the limit of "
            f"{MAX_WAVELENGTHS}; are its positions in metres, and the frequency in Hz?"
        )
    steps = max(math.ceil(wavelengths / WAVELENGTHS_A_DEGREE), 1)
    return np.arange(360 * steps) / steps


def wrapped(degrees: Floats) -> Floats:
    """Into (-180, 180]."""
    return 180 - (180 - degrees) % 360
