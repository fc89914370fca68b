"""From antennas to signals in one block."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arraylab.frame import check_antennas
from arraylab.model import CPU
from arraylab.model_card import COVARIANCE

from .arraylearn_python import spatial_covariance
from .bandwidth_regression import (
    BEARING_INPUTS,
    DETECTIONS,
    INPUTS,
    REFERENCE,
    SIGNALS,
    bandwidth_regression,
)
from .scheduler import hier_block

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder


class signal_detector(hier_block):
    """`spatial_covariance` and `bandwidth_regression`, set up from the model.

    `sample_rate` and `frequency` hold until the stream's tags say otherwise. With the antennas'
    `positions`, in metres, or a `calibration` file, each signal also gets a bearing.
    """

    def __init__(
        self,
        num_antennas: int,
        sample_rate: float = 0,
        frequency: float = 0,
        model: str | Path = "",
        fft_size: int = 0,
        slices: int = 0,
        threshold: float = 0,
        provider: str = CPU,
        when_busy: str = "auto",
        positions: Sequence[Sequence[float]] = (),
        calibration: "str | Path | DirectionFinder" = "",
    ) -> None:
        check_antennas(num_antennas)
        regression = bandwidth_regression(
            model,
            fft_size,
            slices,
            threshold,
            provider,
            front_end=COVARIANCE,
            num_antennas=num_antennas,
            positions=positions,
            calibration=calibration,
        )
        inputs = BEARING_INPUTS if regression.bearings else INPUTS
        super().__init__("signal_detector", num_antennas, 0)
        shape = regression.model.frame_shape(fft_size, slices)
        self.front_end = spatial_covariance(
            num_antennas, shape.fft_size, shape.slices, sample_rate, frequency, list(inputs)
        )
        self.regression = regression
        self.set_when_busy(when_busy)
        self.connect_ports(num_antennas, self, self.front_end)
        self.connect_ports(len(inputs), self.front_end, self.regression)
        for name in (DETECTIONS, SIGNALS):
            self.expose_output(self.regression, name)
        self.expose_input(self.regression, REFERENCE)

    @property
    def error(self) -> BaseException | None:
        return self.regression.error

    def set_model(self, path: str | Path) -> None:
        """Replaces the model while it runs. One that does not fit is refused."""
        self.regression.set_model(path)

    def set_reference(self, azimuth_deg: float, frequency: float | None = None) -> None:
        """Renews the channels' phases from the strongest signal, or the one at `frequency`."""
        self.regression.set_reference(azimuth_deg, frequency)

    def set_when_busy(self, policy: str) -> None:
        """`wait` for the model, `skip` frames, or `auto`: skip only those of a live radio."""
        self.front_end.set_when_busy(policy)

    def frames_skipped(self) -> int:
        return self.front_end.frames_skipped()
