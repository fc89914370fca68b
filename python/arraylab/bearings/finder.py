"""Gives signals their bearings, and keeps track of whether the array's phases still hold."""

from itertools import compress

import numpy as np

from arraylab._core.array import SteeringEstimate, SteeringEvidence
from arraylab.arrays import Floats
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.manifold import ArrayManifold
from arraylab.bearings.steering_vectors import SteeringVectors, is_clear
from arraylab.errors import InputError
from arraylab.signals import Bearing

MIXED_IMPURITY = 0.025  # 16 dB down


class DirectionFinder:
    """`array` is a calibration, or the positions of antennas whose phases are aligned.

    `phases` are known leads of the channels, in radians, which are taken out. `in_step` vouches
    that the channels are, so that nobody need check.
    """

    def __init__(
        self, array: Calibration | Floats, phases: Floats | None = None, in_step: bool = False
    ) -> None:
        self.array, self.vouched_in_step = array, in_step
        self._phases = phases if phases is not None and phases.any() else None
        self._manifold: ArrayManifold | None = None
        self.tuning: float | None = None
        self.stale = self.out_of_step = False

    def tune(self, frequency: float) -> None:
        """Any change but the first loses the channels' phases, as most radios do."""
        if frequency <= 0:
            raise InputError(
                "bearings need the centre frequency; set it, or tag the stream rx_freq"
            )
        if frequency != self.tuning:
            retuned, self.tuning = self.tuning is not None, frequency
            if isinstance(self.array, Calibration) or self._manifold is None:
                self._manifold = self._known_manifold(frequency)
            self.stale = retuned or self._manifold.tuning != frequency

    def refer(self, heard: SteeringVectors, azimuths: Floats) -> None:
        """Renews the phases from signals at known bearings, heard at the present tuning."""
        assert self.tuning
        known = self._known_manifold(self.tuning)
        self._manifold, self.stale = known.rephased(heard, azimuths, self.tuning), False
        if isinstance(self.array, Calibration):
            self.array = self.array.renewed(known, self._manifold)

    def refer_to(self, evidence: SteeringEvidence | None, azimuth: float) -> bool:
        """The same from one signal. False if that is too weak, or mixed with another."""
        heard = self.resolve(evidence)
        if clear := is_clear(heard):
            self.refer(SteeringVectors.of([heard]), np.array([azimuth]))
        return clear

    def bearing(self, evidence: SteeringEvidence | None) -> Bearing:
        """Of a signal that was heard at the present tuning."""
        return self.locate(self.resolve(evidence))

    def locate(self, heard: SteeringEstimate) -> Bearing:
        assert self._manifold
        fit, (lower, upper) = self._manifold.locate(heard), self._manifold.band
        flags = {
            "out_of_step": self.out_of_step,
            "stale": self.stale,
            "outside_frequencies": self._manifold.learned and not lower <= heard.frequency <= upper,
            "outside_angles": fit.outside_angles,
            "poor_fit": fit.poor_fit,
            "mixed": heard.impurity > MIXED_IMPURITY,
        }
        return Bearing(
            fit.azimuth_deg,
            180.0 if self.out_of_step else fit.error_deg,
            tuple(fit.alternatives_deg),
            tuple(compress(flags, flags.values())),
        )

    def resolve(self, evidence: SteeringEvidence | None) -> SteeringEstimate:
        assert evidence
        return (evidence if self._phases is None else evidence.rotated(-self._phases)).resolve()

    def _known_manifold(self, tuning: float) -> ArrayManifold:
        if isinstance(self.array, Calibration):
            return self.array.nearest(tuning)
        return ArrayManifold.ideal(self.array, tuning)
