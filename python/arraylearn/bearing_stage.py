"""Bearings for bandwidth_regression: what its frames and messages mean for a DirectionFinder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from arraylab.arrays import Floats
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.finder import DirectionFinder
from arraylab.errors import InputError
from arraylab.offsets import covariance_offsets, describe_offsets
from arraylab.recording.geometry import to_positions
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

# Frames between checks that the channels are in step. A fault is looked at again sooner.
CHECK_INTERVAL, DOUBT_INTERVAL = 256, 16


class BearingStage:
    def __init__(
        self,
        antennas: int,
        positions: Sequence[Sequence[float]],
        calibration: DirectionFinder | str | Path,
        warn: Callable[[str], object],
    ) -> None:
        if antennas < 2:
            raise InputError(f"bearings need two antennas or more, but num_antennas is {antennas}")
        if isinstance(calibration, DirectionFinder):
            self.finder = calibration
        elif calibration:
            self.finder = DirectionFinder(loaded := Calibration.load(calibration))
            loaded.require(antennas)
        else:
            self.finder = DirectionFinder(to_positions(positions, antennas, "the positions"))
        self._warn = warn
        self._reference: tuple[float, float | None] | None = None
        self._tuning: tuple[float, float] | None = None
        self._frames_to_check = 0

    def set_reference(self, azimuth_deg: float, frequency: float | None) -> None:
        if not np.isfinite(azimuth_deg):
            raise InputError(f"a reference's azimuth must be finite, not {azimuth_deg}")
        self._reference = azimuth_deg, frequency

    def may_change_at(self, frame: Frame) -> bool:
        """If so, earlier frames' signals must get their bearings before `follow` is called."""
        self._frames_to_check = 0 if frame.discontinuity else self._frames_to_check - 1
        due = self._frames_to_check <= 0 or self._reference is not None
        return due or (frame.frequency, frame.rate) != self._tuning

    def follow(self, frame: Frame, covariance: Floats, sure: list[Signal]) -> None:
        if (tuning := (frame.frequency, frame.rate)) != self._tuning:
            self.finder.tune(frame.frequency)
            self.finder.stale |= self._tuning is not None  # A new rate restarts the clocks too.
            self._tuning = tuning
            if self.finder.stale:
                self._warn(f"bearings at {frame.frequency:.12g} Hz are stale; send a reference")
        if sure and self._frames_to_check <= 0:
            self._check_step(covariance)
        if self._reference and not self.finder.out_of_step:
            azimuth, frequency = self._reference
            if self.finder.refer_to_strongest(sure, azimuth, frequency):
                self._reference = None

    def _check_step(self, covariance: Floats) -> None:
        offsets = [] if self.finder.vouched_in_step else covariance_offsets(covariance)
        if any(offsets) and not self.finder.out_of_step:
            self._warn(describe_offsets(offsets))
        if any(offsets) or None not in offsets:
            self.finder.out_of_step = any(offsets)
        self._frames_to_check = DOUBT_INTERVAL if self.finder.out_of_step else CHECK_INTERVAL
