"""From antennas to signals in one block."""

from pathlib import Path

from gnuradio import gr

from arraylab.detector import Detector
from arraylab.frame import check_antennas
from arraylab.model import CPU

from .arraylearn_python import spatial_covariance
from .bandwidth_regression import DETECTIONS, INPUTS, SIGNALS, bandwidth_regression


class signal_detector(gr.hier_block2):
    """`spatial_covariance` and `bandwidth_regression`, set up from the model.

    `sample_rate` and `frequency` hold until the stream's tags say otherwise.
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
    ) -> None:
        check_antennas(num_antennas)
        detector = Detector(model, fft_size, slices, threshold, provider)
        detector.model.require_antennas(num_antennas)
        super().__init__(
            "signal_detector",
            gr.io_signature(num_antennas, num_antennas, gr.sizeof_gr_complex),
            gr.io_signature(0, 0, 0),
        )
        shape = detector.shape
        self.front_end = spatial_covariance(
            num_antennas, shape.fft_size, shape.slices, sample_rate, frequency, list(INPUTS)
        )
        self.regression = bandwidth_regression(
            detector.model, fft_size, slices, threshold, num_antennas=num_antennas
        )
        for antenna in range(num_antennas):
            self.connect((self, antenna), (self.front_end, antenna))
        for port in range(len(INPUTS)):
            self.connect((self.front_end, port), (self.regression, port))
        for name in (DETECTIONS, SIGNALS):
            self.message_port_register_hier_out(name)
            self.msg_connect(self.regression, name, self, name)
