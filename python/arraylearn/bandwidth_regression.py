"""Runs a model on a front end's frames, and reports the signals."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pmt
from gnuradio import gr

from arraylab.detector import SHIPPED_MODEL, Detector
from arraylab.errors import InputError
from arraylab.model import CPU, Model
from arraylab.model_card import STFT
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal, Tracker

from .arraylearn_python import signal_meter
from .frame_analysis import FastAnalysis, PaperAnalysis
from .messages import read_numbers, to_message
from .model_block import model_block
from .scheduler import Items, deliver_last_messages, items_left
from .stream_clock import StreamClock
from .tags import read_frames

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder

INPUTS = ("features", "spectrogram", "samples")  # spatial_covariance's outputs, in this order
BEARING_INPUTS = (*INPUTS, "covariance")
DETECTIONS, SIGNALS, CENTRES, REFERENCE = "detections", "signals", "centres", "reference"

Listener = Callable[[Sequence[Signal]], None]


class bandwidth_regression(model_block):
    """Finds the signals in each frame. The model decides which front end must feed it.

    A fast model takes `spatial_covariance`'s features, spectrogram and samples. The paper's
    takes `multichannel_stft`'s frames, and must be told the signals' `centres`, in Hz, here or
    on the message port of that name; with `stream_widths` it also streams its output.

    Each message is a dictionary of one signal: `sample_start`, `sample_count`,
    `freq_lower_edge`, `freq_upper_edge`, `confidence`, `snr_db` and, if the stream is timed,
    its start as `time_ns`. The `detections` port reports each frame alone, at once. The
    `signals` port reports each signal once, when it is over. Empty and zero arguments mean the
    shipped model, and the model's own settings. `front_end` and `num_antennas`, if given, say
    what will feed the block, so that a model made for something else is refused at once.

    With the antennas' `positions`, in metres, or a `calibration` file, which takes their place,
    it has the covariance as a fourth input, and gives each signal a bearing. A message on
    `reference` does what `set_reference` does, with keys named as its arguments.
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
        self.bearings = None
        if calibration or len(positions):
            from .bearing_stage import BearingStage

            warn = gr.logger("bandwidth_regression").warn
            self.bearings = BearingStage(num_antennas, positions, calibration, warn)
        opened = model if isinstance(model, Model) else Model(model or SHIPPED_MODEL, provider)
        opened.require(opened.card.task, front_end or None)
        self._settings = (
            opened.frame_shape(fft_size, slices),
            threshold,
            stream_widths,
            num_antennas,
        )
        self._analysis = analysis = self._analysis_for(opened)
        super().__init__(opened, analysis.in_sig, analysis.out_sig)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_centres(centres)
        shape = analysis.shape
        pause = signal_meter.longest_pause * shape.fft_size
        self._tracker = Tracker(analysis.threshold, pause, shape.samples)
        self._clock = StreamClock(self.largest_batch + 1)
        self._held = 0
        self._listeners: dict[str, list[Listener]] = {DETECTIONS: [], SIGNALS: []}
        self._ports = {name: pmt.intern(name) for name in self._listeners}
        for port in self._ports.values():
            self.message_port_register_out(port)
        self.message_port_register_in(pmt.intern(CENTRES))
        self.set_msg_handler(pmt.intern(CENTRES), self._on_centres)
        self.message_port_register_in(pmt.intern(REFERENCE))
        self.set_msg_handler(pmt.intern(REFERENCE), self._on_reference)

    def set_model(self, path: str | Path) -> None:
        super().set_model(path or SHIPPED_MODEL)

    def adopt(self, model: Model) -> None:
        analysis = self._analysis_for(model)
        if analysis.in_sig != self._analysis.in_sig:
            raise InputError(f"{model.name}: takes {analysis.in_sig}, not {self._analysis.in_sig}")
        self._analysis, self._tracker.threshold = analysis, analysis.threshold

    def set_centres(self, centres: Sequence[float]) -> None:
        """Those outside a frame's band are passed over."""
        values = np.atleast_1d(centres).tolist()
        if not all(type(value) in (int, float) and math.isfinite(value) for value in values):
            raise InputError(f"centres must be frequencies in Hz, not {centres!r}")
        if values and not isinstance(self._analysis, PaperAnalysis):
            raise InputError(f"{self.model.name}: finds centres itself, so it takes none")
        self._centres = values

    def set_reference(self, azimuth_deg: float, frequency: float | None = None) -> None:
        """Renews the channels' phases from the next frame's strongest signal, at this bearing.

        With `frequency`, it waits for a signal whose band holds that.
        """
        if not self.bearings:
            raise InputError("a reference needs the antennas' positions, or a calibration")
        self.bearings.set_reference(azimuth_deg, frequency)

    def listen(self, port: str, listener: Listener) -> None:
        """Calls `listener` with what `port` reports, in this block's thread.

        Unlike a message queue, a slow listener holds the flowgraph back.
        """
        self._listeners[port].append(listener)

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
            self._report(SIGNALS, self._tracker.flush())
        else:
            first = self.nitems_read(0) + held
            frames = read_frames(self.get_tags_in_range(0, first, first + count), first, count)
            inputs = [items[held : held + count] for items in input_items]
            self._detect(frames, inputs, [items[:count] for items in output_items])
            if output_items:
                self.copy_tags(first, count, len(output_items))
        self._held = min(count, 1)
        self.consume_each(held + count - self._held)
        return count

    def stop(self) -> bool:
        self.consume_each(self._held)
        self._held = 0
        try:
            self._report(SIGNALS, self._tracker.flush())
        except Exception as error:
            self.fail(error)
        deliver_last_messages()
        return True

    def _analysis_for(self, model: Model) -> FastAnalysis | PaperAnalysis:
        shape, threshold, stream_widths, antennas = self._settings
        model.frame_shape(shape.fft_size, shape.slices)
        model.require_antennas(antennas)
        if model.card.front_end == STFT:
            if self.bearings:
                raise InputError(f"{model.name}: only a fast model gives bearings")
            return PaperAnalysis(model, shape, stream_widths)
        if stream_widths:
            raise InputError(f"{model.name}: only the paper's model has widths to stream")
        detector = Detector(model, shape.fft_size, shape.slices, threshold)
        return FastAnalysis(detector, antennas if self.bearings else 0)

    def _on_centres(self, message: pmt.pmt_base) -> None:
        try:  # It is a number or a vector, alone or as the value of a pair, as GUI widgets send.
            self.set_centres(pmt.to_python(pmt.cdr(message) if pmt.is_pair(message) else message))
        except (InputError, ValueError, TypeError) as error:
            gr.logger(self.alias()).warn(f"ignored a message: {error}")

    def _on_reference(self, message: pmt.pmt_base) -> None:
        try:
            numbers = read_numbers(message)
            if "azimuth_deg" not in numbers:
                raise InputError("a reference needs azimuth_deg")
            self.set_reference(numbers["azimuth_deg"], numbers.get("frequency"))
        except (InputError, UnicodeError) as error:
            gr.logger(self.alias()).warn(f"ignored a message: {error}")

    def _detect(self, frames: list[Frame], inputs: Items, outputs: Items) -> None:
        if not all(frame.rate for frame in frames):
            raise InputError("the sample rate is unknown; set it, or tag the stream rx_rate")
        self._clock.follow(frames)
        analysis, joined = self._analysis, self._wanted(SIGNALS)
        if isinstance(analysis, PaperAnalysis):
            analysis.centres = self._centres
        findings = analysis.analyse(frames, inputs, outputs, self._wanted(DETECTIONS))
        detections: list[Signal] = []
        signals: list[Signal] = []
        for index, (frame, (bands, bursts)) in enumerate(zip(frames, findings, strict=True)):
            if frame.discontinuity:
                signals += self._tracker.flush()
            if self.bearings and self.bearings.may_change_at(frame):
                self._report(DETECTIONS, detections)
                self._report(SIGNALS, signals)
                detections, signals = [], []
                sure = [burst for burst in bursts if burst.confidence >= analysis.threshold]
                self.bearings.follow(frame, inputs[-1][index], sure)
            detections += bands
            if joined:
                signals += self._tracker.update(bursts, frame.start + frame.length)
        self._report(DETECTIONS, detections)
        self._report(SIGNALS, signals)
        self.samples_done = frames[-1].start + frames[-1].length

    def _subscribed(self, port: str) -> bool:
        return not pmt.is_null(self.message_subscribers(self._ports[port]))

    def _wanted(self, port: str) -> bool:
        return bool(self._listeners[port]) or self._subscribed(port)

    def _report(self, port: str, signals: list[Signal]) -> None:
        if not signals:
            return
        if self.bearings:
            signals = self.bearings.finder.locate(signals)
        for listener in self._listeners[port]:
            listener(signals)
        if self._subscribed(port):
            for signal in signals:
                time_ns = self._clock.time_ns(signal.sample_start)
                self.message_port_pub(self._ports[port], to_message(signal, time_ns))
