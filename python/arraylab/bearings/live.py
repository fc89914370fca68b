"""Keeps a DirectionFinder true as frames go by: retunes, alignment, and references."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from arraylab._core.array import SteeringEvidence
from arraylab._core.detect import FrameResult
from arraylab.arrays import Complexes, Floats
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.finder import DirectionFinder
from arraylab.bearings.offsets import covariance_offsets, describe_offsets
from arraylab.bearings.steering_vectors import is_clear
from arraylab.errors import InputError
from arraylab.recording.geometry import to_positions
from arraylab.recording.timeline import Frame
from arraylab.signals import Bearing, Signal

CHECK_INTERVAL = 256  # frames between checks of alignment. A fault is looked at again sooner.
MAX_VOTERS, SAME_EMITTER = 8, 0.95  # The second is two steering vectors' correlation.


def finder_for(
    antennas: int, positions: Sequence[Sequence[float]], calibration: DirectionFinder | str | Path
) -> DirectionFinder:
    """For a block, which has no recording to ask. A calibration takes the positions' place."""
    if antennas < 2:
        raise InputError(f"bearings need two antennas or more, but num_antennas is {antennas}")
    if isinstance(calibration, DirectionFinder):
        return calibration
    if not calibration:
        return DirectionFinder(to_positions(positions, antennas, "the positions"))
    loaded = Calibration.load(calibration)
    loaded.require(antennas)
    return DirectionFinder(loaded)


class LiveBearings:
    def __init__(self, finder: DirectionFinder, warn: Callable[[str], object] = str) -> None:
        self.finder, self._warn = finder, warn
        self._reference: tuple[float, float | None] | None = None
        self._tuning: tuple[float, float] | None = None
        self._frames_to_check = 0
        # The latest emitters to have been heard alone: their steering vectors, and if they fitted.
        self._voters: list[tuple[Complexes, bool]] = []

    def set_reference(self, azimuth_deg: float, frequency: float | None) -> None:
        """Renews the phases from the next strongest signal, or the next that holds `frequency`."""
        if not np.isfinite(azimuth_deg):
            raise InputError(f"a reference's azimuth must be finite, not {azimuth_deg}")
        self._reference = azimuth_deg, frequency

    def bearing(self, evidence: SteeringEvidence | None, votes: bool) -> Bearing:
        """Wrong phases may happen to fit one emitter, but seldom most. So if two in three of
        the emitters that voted fit no bearing, the rest are flagged too."""
        bearing = self.finder.locate(heard := self.finder.resolve(evidence))
        if votes and is_clear(heard) and "mixed" not in bearing.flags:
            vector = heard.vector
            others = [v for v in self._voters if abs(np.vdot(v[0], vector)) < SAME_EMITTER]
            self._voters = [*others, (vector, "poor_fit" not in bearing.flags)][-MAX_VOTERS:]
        good = sum(fitted for _, fitted in self._voters)
        if len(self._voters) - good >= max(2 * good, 2) and "poor_fit" not in bearing.flags:
            return bearing._replace(flags=(*bearing.flags, "poor_fit"))
        return bearing

    def follow(self, frame: Frame, result: FrameResult) -> None:
        """Comes before the frame's own signals get their bearings."""
        if (tuning := (frame.frequency, frame.rate)) != self._tuning:
            self.finder.tune(frame.frequency)
            self.finder.stale |= self._tuning is not None  # A new rate restarts the clocks too.
            self._tuning, self._voters = tuning, []
            if self.finder.stale:
                self._warn(f"bearings at {frame.frequency:.12g} Hz are stale; send a reference")
        self._frames_to_check = 0 if frame.discontinuity else self._frames_to_check - 1
        due = self._frames_to_check <= 0 and not self.finder.vouched_in_step
        if due and len(covariance := result.covariance) and result.on_air:
            self._check_alignment(covariance)
        if self._reference and not self.finder.out_of_step:
            azimuth, frequency = self._reference
            heard = [(Signal(*fields), steering) for fields, steering, *_ in result.on_air]
            held = [each for each in heard if frequency is None or each[0].holds(frequency)]
            if held and self.finder.refer_to(
                max(held, key=lambda each: each[0].energy)[1], azimuth
            ):
                self._reference, self._voters = None, []

    def _check_alignment(self, covariance: Floats) -> None:
        offsets = covariance_offsets(covariance)
        if any(offsets) and not self.finder.out_of_step:
            self._warn(describe_offsets(offsets))
        if any(offsets) or None not in offsets:
            self.finder.out_of_step = any(offsets)
        self._frames_to_check = 0 if self.finder.out_of_step else CHECK_INTERVAL
