"""Runs a detector on the fast front end's frames, and reports the signals."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pmt

from arraylab.arrays import Complexes, Floats
from arraylab.bands import to_frequency
from arraylab.detector import Detector
from arraylab.errors import InputError
from arraylab.features import CELL_BINS, FEATURE_ROWS
from arraylab.model import CPU
from arraylab.signals import Signal, Tracker

from .arraylearn_python import items_left, signal_meter
from .guarded_block import Items, guarded_block
from .tags import Frame, read_frames

INPUTS = ("features", "spectrogram", "samples")  # spatial_covariance's outputs, in this order
DETECTIONS, SIGNALS = "detections", "signals"
BATCH_BINS = 16 * 2048
SUSTAINING_SHARE = 0.6  # of the threshold: enough to extend a signal, though not to start one

Burst = tuple[int, int, int, float, float, float]  # a row from signal_meter
Listener = Callable[[Sequence[Signal]], None]


class bandwidth_regression(guarded_block):
    """Finds the signals in each frame from `spatial_covariance`.

    Each message is a dictionary of one signal: `sample_start`, `sample_count`,
    `freq_lower_edge`, `freq_upper_edge`, `confidence` and `snr_db`. The `detections` port
    reports each frame alone, at once. The `signals` port reports each signal once, when it
    is over. Empty and zero arguments mean the shipped model, and the model's own settings.
    """

    def __init__(
        self,
        model: Detector | str | Path = "",
        fft_size: int = 0,
        slices: int = 0,
        threshold: float = 0,
        provider: str = CPU,
    ) -> None:
        if not isinstance(model, Detector):
            model = Detector(model, fft_size, slices, threshold, provider)
        shape, cells = model.shape, model.shape.fft_size // CELL_BINS
        super().__init__(
            [
                (np.float32, (FEATURE_ROWS, cells)),
                (np.float32, (shape.slices, cells)),
                (np.complex64, (shape.samples,)),
            ],
            [],
        )
        self.detector = model
        self.samples_done = 0
        self._meter = signal_meter(shape.fft_size)
        pause = signal_meter.longest_pause * shape.fft_size
        self._tracker = Tracker(model.threshold, pause, shape.samples)
        self._largest_batch = max(BATCH_BINS // shape.fft_size, 1)
        self._held = 0
        self._listeners: dict[str, list[Listener]] = {DETECTIONS: [], SIGNALS: []}
        self._ports = {name: pmt.intern(name) for name in self._listeners}
        for port in self._ports.values():
            self.message_port_register_out(port)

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
        count = min(min(map(len, input_items)) - held, self._largest_batch)
        if count == 0:
            self._report(SIGNALS, self._tracker.flush())
        else:
            first = self.nitems_read(0) + held
            frames = read_frames(self.get_tags_in_range(0, first, first + count), first, count)
            self._detect(frames, *(items[held : held + count] for items in input_items))
        self._held = min(count, 1)
        self.consume_each(held + count - self._held)
        return 0

    def stop(self) -> bool:
        try:
            self._report(SIGNALS, self._tracker.flush())
        except Exception as error:
            self.fail(error)
        return True

    def _detect(
        self, frames: list[Frame], features: Floats, spectrograms: Floats, samples: Complexes
    ) -> None:
        per_frame, joined = self._wanted(DETECTIONS), self._wanted(SIGNALS)
        threshold = self.detector.threshold
        all_bands, floors = self.detector.find(features, SUSTAINING_SHARE if joined else 1)
        detections: list[Signal] = []
        signals: list[Signal] = []
        for frame, bands, spectrogram, antenna, floor in zip(
            frames, all_bands, spectrograms, samples, floors, strict=True
        ):
            if not frame.length:
                raise InputError("frames have no tags; connect spatial_covariance directly")
            if not frame.rate:
                raise InputError("the sample rate is unknown; set it, or tag the stream rx_rate")
            bursts = self._meter.measure(bands, frame.length, spectrogram, antenna, floor)
            rows = bands.tolist()
            if per_frame:
                detections += self._whole_frame(frame, rows, bursts, threshold)
            if joined:
                if frame.discontinuity:
                    signals += self._tracker.flush()
                timed = [
                    self._signal(frame, start, end, lower, upper, rows[index][2], snr)
                    for index, start, end, lower, upper, snr in bursts
                ]
                signals += self._tracker.update(timed, frame.start + frame.length)
        self._report(DETECTIONS, detections)
        self._report(SIGNALS, signals)
        self.samples_done = frames[-1].start + frames[-1].length

    def _whole_frame(
        self, frame: Frame, rows: list[list[float]], bursts: list[Burst], threshold: float
    ) -> list[Signal]:
        """One row for each band, with its SNR averaged over its bursts."""
        energy, duration = [0.0] * len(rows), [0] * len(rows)
        for index, start, end, lower, upper, snr in bursts:
            energy[index] += snr * (upper - lower) * (end - start)
            duration[index] += end - start
        return sorted(
            self._signal(
                frame, 0, frame.length, lower, upper, confidence, total / on / (upper - lower)
            )
            for (lower, upper, confidence), total, on in zip(rows, energy, duration, strict=True)
            if on and confidence >= threshold
        )

    def _signal(
        self,
        frame: Frame,
        start: int,
        end: int,
        lower: float,
        upper: float,
        confidence: float,
        snr: float,
    ) -> Signal:
        bins = self.detector.shape.fft_size
        return Signal(
            frame.start + start,
            end - start,
            frame.frequency + frame.rate * to_frequency(lower, bins),
            frame.frequency + frame.rate * to_frequency(upper, bins),
            confidence,
            10 * math.log10(snr),
        )

    def _subscribed(self, port: str) -> bool:
        return not pmt.is_null(self.message_subscribers(self._ports[port]))

    def _wanted(self, port: str) -> bool:
        return bool(self._listeners[port]) or self._subscribed(port)

    def _report(self, port: str, signals: list[Signal]) -> None:
        if not signals:
            return
        for listener in self._listeners[port]:
            listener(signals)
        if self._subscribed(port):
            for signal in signals:
                self.message_port_pub(self._ports[port], _message(signal))


_MESSAGE_FIELDS = [
    (pmt.intern(name), pmt.from_uint64 if kind is int else pmt.from_double)
    for name, kind in Signal.__annotations__.items()
]


def _message(signal: Signal) -> pmt.pmt_base:
    message = pmt.make_dict()
    for (key, convert), value in zip(_MESSAGE_FIELDS, signal, strict=True):
        message = pmt.dict_add(message, key, convert(value))
    return message
