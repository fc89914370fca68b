"""The live view, as a block."""

from functools import partial

import numpy as np
import pmt

from arraylab.emitters.live import LiveEmitters, Row
from arraylab.errors import InputError
from arraylab.signals import Signal
from arraylab.spectral.frame import FrameShape

from ..arraylearn_python import spatial_covariance
from ..messages import read_fields, read_signal
from ..scheduler import Items, guarded_block, hier_block, message_sink
from ..signal_ports import DETECTIONS, SIGNALS
from ..tags import read_frames
from .history import History
from .widget import SignalWidget


class signal_view(hier_block):
    """A spectrum, a waterfall and a table, with the signals from `detections` on them.

    The input is one antenna. Add `widget` to a layout. `history` is the waterfall's length,
    in seconds. With `emitters`, it also groups what arrives on `signals`, lists the emitters, and
    draws their bearings over time.
    """

    def __init__(
        self,
        sample_rate: float = 0,
        frequency: float = 0,
        fft_size: int = FrameShape.fft_size,
        slices: int = FrameShape.slices,
        history: float = 10,
        emitters: bool = False,
    ) -> None:
        shape = FrameShape(fft_size, slices)
        if not history > 0:
            raise InputError(f"the history must be above 0 seconds, not {history}")
        super().__init__("signal_view", 1, 0)
        self.history = History(shape, history)
        recent = LiveEmitters() if emitters else None
        self.widget = SignalWidget(self.history, recent)
        # One antenna's covariance is its spectrum. Skipping shields a radio from a slow screen.
        spectrum = spatial_covariance(1, fft_size, slices, sample_rate, frequency)
        spectrum.set_when_busy("skip")
        spectrum.set_log_level("error")
        self.connect(self, spectrum, spectrum_sink(self.history))
        if recent:
            on_air = message_sink(DETECTIONS, _read_row, partial(_add_on_air, self.history, recent))
            self.expose_input(message_sink(SIGNALS, _read_row, recent.add_ended), SIGNALS)
        else:
            on_air = message_sink(DETECTIONS, read_signal, self.history.add_signal)
        self.expose_input(on_air, DETECTIONS)


def _add_on_air(history: History, recent: LiveEmitters, row: Row) -> None:
    history.add_signal(row.signal)
    recent.add_on_air(row)


def _read_row(message: pmt.pmt_base) -> Row:
    fields = read_fields(message)
    signal = Signal(*map(fields.get, Signal._fields))  # type: ignore[arg-type]
    if not (parts := fields.get("steering_vector")):
        return Row.without_vector(signal)
    return Row(signal, np.array(parts).view(complex), max(fields.get("steering_variance", 0), 0))


class spectrum_sink(guarded_block):
    def __init__(self, history: History) -> None:
        super().__init__([(np.float32, (history.shape.fft_size,))], [])
        self._history = history

    def general_work(self, input_items: Items, output_items: Items) -> int:
        spectra, first = input_items[0], self.nitems_read(0)
        tags = self.get_tags_in_range(0, first, first + len(spectra))
        for frame, power in zip(read_frames(tags, first, len(spectra)), spectra, strict=True):
            if not frame.rate:
                raise InputError("the sample rate is unknown; set it, or tag the stream rx_rate")
            self._history.add_spectrum(frame, power)
        self.consume_each(len(spectra))
        return 0

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]
