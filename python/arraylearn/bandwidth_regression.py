"""Runs a model on a front end's frames, and reports the signals."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from gnuradio import gr

from arraylab.detection.detector import SHIPPED_MODEL, Detector
from arraylab.detection.stream import Report, SignalStream, require_rates
from arraylab.errors import InputError
from arraylab.model import CPU, Model
from arraylab.model_card import STFT
from arraylab.recording.timeline import Frame
from arraylab.spectral.features import CELL_BINS, FEATURE_ROWS

from .model_block import model_block
from .paper_widths import PaperWidths, require_widths
from .scheduler import Items, deliver_last_messages, items_left
from .signal_ports import DETECTIONS, REFERENCE, SIGNALS, read_reference, signal_ports
from .tags import read_frame_samples, read_frames

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder

CENTRES = "centres"


class bandwidth_regression(model_block, signal_ports):
    """Runs a model behind a front end, and reports signals as `signal_detector` does.

    The paper's model takes `multichannel_stft`'s frames, and must be told the signals' `centres`,
    in Hz, here or on the message port of that name; with `stream_widths` it also streams its
    output. A detector takes `spatial_covariance`'s features, spectrogram and samples, and with
    `positions` or a `calibration` its covariance too.

    `front_end` and `num_antennas`, if given, say what will feed the block, so that a model made
    for something else is refused at once.
    """

    def __init__(
        self,
        model: Model | str | Path = "",
        fft_size: int = 0,
        slices: int = 0,
        threshold: float = 0,
        provider: str = CPU,
        centres: Sequence[float] = (),
        stream_widths: bool = False,
        front_end: str = "",
        num_antennas: int = 0,
        positions: Sequence[Sequence[float]] = (),
        calibration: "str | Path | DirectionFinder" = "",
    ) -> None:
        signal_ports.__init__(self, num_antennas, positions, calibration)
        opened = model if isinstance(model, Model) else Model(model or SHIPPED_MODEL, provider)
        opened.require(opened.card.task, front_end or None)
        self._shape = opened.frame_shape(fft_size, slices)
        self._threshold, self._antennas = threshold, num_antennas
        self._paper = PaperWidths() if opened.card.front_end == STFT else None
        self._stream: SignalStream | None = None  # The first frame tells how many antennas.
        if self._paper and self.bearings:
            raise InputError(f"{opened.name}: only a fast model gives bearings")
        if stream_widths and not self._paper:
            raise InputError(f"{opened.name}: only the paper's model has widths to stream")
        self._in_sig = self._prepare(opened)
        out_sig = [(np.float32, (self._shape.fft_size,))] * stream_widths
        model_block.__init__(self, opened, self._in_sig, out_sig)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_centres(centres)
        self._held = 0
        for port in (DETECTIONS, SIGNALS):
            self.message_port_register_out(pmt.intern(port))
        for port, handler in ((CENTRES, self._on_centres), (REFERENCE, self._on_reference_message)):
            self.message_port_register_in(pmt.intern(port))
            self.set_msg_handler(pmt.intern(port), handler)

    def set_model(self, path: str | Path) -> None:
        super().set_model(path or SHIPPED_MODEL)

    def adopt(self, model: Model) -> None:
        if (in_sig := self._prepare(model)) != self._in_sig:
            raise InputError(f"{model.name}: takes {in_sig}, not {self._in_sig}")

    def set_centres(self, centres: Sequence[float]) -> None:
        """Those outside a frame's band are passed over."""
        values = np.atleast_1d(centres).tolist()
        if not all(type(value) in (int, float) and math.isfinite(value) for value in values):
            raise InputError(f"centres must be frequencies in Hz, not {centres!r}")
        if values and not self._paper:
            raise InputError(f"{self.model.name}: finds centres itself, so it takes none")
        self._centres = values

    def has_readers(self, port: str) -> bool:
        return not pmt.is_null(self.message_subscribers(pmt.intern(port)))

    def publish(self, port: str, message: pmt.pmt_base) -> None:
        self.message_port_pub(pmt.intern(port), message)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # The scheduler retires a sink whose input has run dry without calling it, and tells
        # the message readers first. So the last frame stays unread until the stream ends,
        # which earns one more call in which to report the signals still open.
        ended = items_left(self.gateway) == self._held
        return [1 if ended else self._held + 1] * ninputs

    def general_work(self, input_items: Items, output_items: Items) -> int:
        held = self._held
        waiting = min(map(len, input_items)) - held
        count = min(waiting, self.largest_batch, *map(len, output_items))
        if count == 0:
            self._flush()
        else:
            first = self.nitems_read(0) + held
            frames = read_frames(self.get_tags_in_range(0, first, first + count), first, count)
            if self._paper:
                report = self._widths(frames, input_items[0][held : held + count], output_items)
            else:
                report = self._detect(frames, first)
            self._report(report, frames)
            self.samples_done = frames[-1].start + frames[-1].length
            if output_items:
                self.copy_tags(first, count, len(output_items))
        self._held = min(count, 1)
        self.consume_each(held + count - self._held)
        return count

    def stop(self) -> bool:
        self.consume_each(self._held)
        self._held = 0
        try:
            self._flush()
        except Exception as error:
            self.fail(error)
        deliver_last_messages()
        return True

    def _prepare(self, model: Model) -> list[Any]:
        """Returns the block's input signature."""
        shape, bins = self._shape, self._shape.fft_size
        model.frame_shape(bins, shape.slices)
        model.require_antennas(self._antennas)
        if self._paper:
            return [(np.float32, require_widths(model))]
        self._detector = Detector(model, bins, shape.slices, self._threshold)
        if self._stream:
            self._stream.detector = self._detector
        return [
            (np.float32, (FEATURE_ROWS, bins // CELL_BINS)),
            (np.float32, (shape.slices, bins // CELL_BINS)),
            (np.complex64, (shape.samples,)),
            *[(np.float32, (self._antennas, self._antennas, bins))] * bool(self.bearings),
        ]

    def _widths(self, frames: list[Frame], stfts: Any, outputs: Items) -> Report:
        assert self._paper
        require_rates(frames)
        (widths,) = self.model.run(stfts)
        for stream in outputs:
            stream[: len(widths)] = widths
        return self._paper.process(frames, stfts, widths, self._centres)

    def _detect(self, frames: list[Frame], first: int) -> Report:
        """The engine works on every antenna's samples, which come with the third input."""
        samples = read_frame_samples(self.get_tags_in_range(2, first, first + len(frames)), frames)
        antennas = len(samples[frames[0].start])
        self._stream = self._stream or SignalStream(self._detector, antennas, self.bearings)
        return self._stream.process(
            frames, lambda frame, _: samples[frame.start], self._wanted(DETECTIONS)
        )

    def _flush(self) -> None:
        if analysis := self._paper or self._stream:
            self._report(analysis.flush())

    def _on_centres(self, message: pmt.pmt_base) -> None:
        try:  # It is a number or a vector, alone or as the value of a pair, as GUI widgets send.
            self.set_centres(pmt.to_python(pmt.cdr(message) if pmt.is_pair(message) else message))
        except (InputError, ValueError, TypeError) as error:
            gr.logger(self.alias()).warn(f"ignored a message: {error}")

    def _on_reference_message(self, message: pmt.pmt_base) -> None:
        try:
            self._on_reference(read_reference(message))
        except (InputError, UnicodeError) as error:
            gr.logger(self.alias()).warn(f"ignored a message: {error}")
