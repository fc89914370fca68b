"""Gives signals their bearings, and keeps track of whether the array's phases still hold."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.response import Response
from arraylab.bearings.signatures import MIXED_IMPURITY, Signatures
from arraylab.errors import InputError
from arraylab.signals import Bearing, Signal

FLAGS = ("out_of_step", "stale", "outside_frequencies", "outside_angles", "poor_fit", "mixed")


class DirectionFinder:
    """`array` is a calibration, or the positions of antennas whose phases are aligned.

    `phases` are known leads of the channels, in radians, which are taken out. `in_step` vouches
    that the channels are, so that nobody need check.
    """

    def __init__(
        self, array: Calibration | Floats, phases: Floats | None = None, in_step: bool = False
    ) -> None:
        self.array, self._phases, self.vouched_in_step = array, phases, in_step
        self._response: Response | None = None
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
            if isinstance(self.array, Calibration) or self._response is None:
                self._response = self._known_response(frequency)
            self.stale = retuned or self._response.tuning != frequency

    def refer(self, heard: Signatures, azimuths: Floats) -> None:
        """Renews the phases from signals at known bearings, heard at the present tuning."""
        assert self.tuning
        known = self._known_response(self.tuning)
        self._response, self.stale = known.rephased(heard, azimuths, self.tuning), False
        if isinstance(self.array, Calibration):
            self.array = self.array.renewed(known, self._response)

    def refer_to_strongest(
        self, signals: Sequence[Signal], azimuth: float, frequency: float | None
    ) -> bool:
        """Of those that hold `frequency`, if it is given. False if that one is not clear."""
        held = [signal for signal in signals if frequency is None or signal.holds(frequency)]
        if not held:
            return False
        heard = self._signatures([max(held, key=lambda signal: signal.energy)])
        if clear := bool(heard.clear[0]):
            self.refer(heard, np.array([azimuth]))
        return clear

    def _signatures(self, signals: Sequence[Signal]) -> Signatures:
        rows = [signal.signature for signal in signals if signal.signature is not None]
        heard = Signatures.from_rows(rows)
        return heard if self._phases is None else heard.turned(-self._phases)

    def locate(self, signals: Sequence[Signal]) -> list[Signal]:
        """The same signals, with a bearing in place of each signature."""
        assert self._response
        heard, response = self._signatures(signals), self._response
        lower, upper = response.band if response.learned else (-math.inf, math.inf)
        parts = response.locate(heard), heard.frequencies, heard.impurity
        located = []
        for signal, fix, frequency, impurity in zip(
            signals, *(part.tolist() for part in parts), strict=True
        ):
            azimuth, error, uncovered, poor_fit, *others = fix
            elsewhere, mixed = not lower <= frequency <= upper, impurity > MIXED_IMPURITY
            raised = self.out_of_step, self.stale, elsewhere, uncovered, poor_fit, mixed
            bearing = Bearing(
                azimuth,
                180.0 if self.out_of_step else error,
                tuple(dict.fromkeys(filter(math.isfinite, others))),  # End-on, a mirror is itself.
                tuple(compress(FLAGS, raised)),
            )
            located.append(Signal._make((*signal[:6], bearing, None)))
        return located

    def _known_response(self, tuning: float) -> Response:
        if isinstance(self.array, Calibration):
            return self.array.nearest(tuning)
        return Response.ideal(self.array, tuning)
