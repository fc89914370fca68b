"""What the blocks that find signals share: their ports, listeners and bearings."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pmt
from gnuradio import gr

from arraylab.detection.stream import Heard, Report
from arraylab.errors import InputError
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

from .messages import read_numbers, to_message

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder
    from arraylab.bearings.live import LiveBearings

DETECTIONS, SIGNALS, REFERENCE = "detections", "signals", "reference"

Listener = Callable[[Sequence[Signal]], None]


def read_reference(message: pmt.pmt_base) -> tuple[float, float | None]:
    numbers = read_numbers(message)
    if "azimuth_deg" not in numbers:
        raise InputError("a reference needs azimuth_deg")
    return numbers["azimuth_deg"], numbers.get("frequency")


class signal_ports:
    """A mixin for a block that has `has_readers` and `publish`."""

    has_readers: Callable[[str], bool]
    publish: Callable[[str, pmt.pmt_base], None]

    def __init__(
        self,
        antennas: int,
        positions: Sequence[Sequence[float]],
        calibration: "str | Path | DirectionFinder",
    ) -> None:
        self._listeners: dict[str, list[Listener]] = {DETECTIONS: [], SIGNALS: []}
        self._runs: list[Frame] = []  # the first frame of each that may still have signals
        self.bearings: LiveBearings | None = None
        if calibration or len(positions):
            from arraylab.bearings import live

            finder = live.finder_for(antennas, positions, calibration)
            self.bearings = live.LiveBearings(finder, gr.logger(type(self).__name__).warn)

    def listen(self, port: str, listener: Listener) -> None:
        """Calls `listener` with what `port` reports, in this block's thread.

        Unlike a message queue, a slow listener holds the block back.
        """
        self._listeners[port].append(listener)

    def set_reference(self, azimuth_deg: float, frequency: float | None = None) -> None:
        """Renews the channels' phases from the next frame's strongest signal, at this bearing.

        With `frequency`, it waits for a signal whose band holds that.
        """
        if not self.bearings:
            raise InputError("a reference needs the antennas' positions, or a calibration")
        self.bearings.set_reference(azimuth_deg, frequency)

    def _on_reference(self, reference: tuple[float, float | None]) -> None:
        try:
            self.set_reference(*reference)
        except InputError as error:
            gr.logger(type(self).__name__).warn(f"ignored a message: {error}")

    def _wanted(self, port: str) -> bool:
        return bool(self._listeners[port]) or self.has_readers(port)

    def _report(self, report: Report, frames: Iterable[Frame] = ()) -> None:
        """`frames` are those that gave the report."""
        for frame in frames:
            if frame.discontinuity or not self._runs or self._runs[-1].time_ns is None:
                self._runs.append(frame)
        self._send(DETECTIONS, report.on_air)
        self._send(SIGNALS, report.ended)
        self._on_report(report)
        del self._runs[:-1]

    def _on_report(self, report: Report) -> None:
        """For a block that does more with it."""

    def _send(self, port: str, heard: list[Heard]) -> None:
        signals = [each.signal for each in heard]
        for listener in self._listeners[port] if signals else ():
            listener(signals)
        for each in heard if self.has_readers(port) else ():
            time_ns = self._time_ns(each.signal.sample_start)
            self.publish(port, to_message(each.signal, time_ns, **self._extras(each)))

    def _extras(self, heard: Heard) -> dict[str, Any]:
        """What a message carries beside the signal's fields."""
        return {}

    def _time_ns(self, sample: int) -> int | None:
        first = self._runs[max(bisect_right(self._runs, sample, key=lambda run: run.start) - 1, 0)]
        if first.time_ns is None:
            return None
        return max(first.time_ns + round((sample - first.start) * 1e9 / first.rate), 0)
