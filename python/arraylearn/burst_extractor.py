"""Every burst, beamformed and tuned, as a PDU."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import pmt
from gnuradio import gr

from arraylab.arrays import Complexes
from arraylab.detection.stream import HISTORY_BATCH_FRAMES, Report
from arraylab.errors import InputError
from arraylab.extraction.baseband import OutputRate
from arraylab.extraction.live import PIECE_SAMPLES, BurstCutter, Piece
from arraylab.extraction.selection import Selection
from arraylab.recording.timeline import Frame

from .arraylearn_python import complex_vector, fields_to_pmt
from .signal_detector import signal_detector

PDUS = "pdus"
MAX_UNREAD_BYTES, MAX_UNREAD_PDUS = 64 << 20, 4096  # GNU Radio drops messages after 8,192.
# A reader that takes nothing for this long has stopped, and is not waited for again.
PATIENCE_SECONDS, POLL_SECONDS = 5, 0.001

Limits = Sequence[float]


class burst_extractor(signal_detector):
    """A `signal_detector` that also sends each burst's own samples, on `pdus`.

    A PDU's metadata is the burst's row, with `sample_rate`, `center_frequency`,
    `source_sample_start`, `piece` and `last_piece`. A long signal leaves in pieces that follow
    on exactly. The rate is `output_rate` or else `oversampling` times the burst's bandwidth.

    `band` (Hz), `width` (Hz), `length_ms` and `bearings` (degrees, clockwise) are each empty or
    a pair of limits, and `labels` names the kinds wanted. `detection` is for `signal_detector`.
    """

    milestone_samples = PIECE_SAMPLES

    def __init__(
        self,
        num_antennas: int,
        sample_rate: float = 0,
        frequency: float = 0,
        output_rate: float = 0,
        oversampling: float = 2,
        band: Limits = (),
        width: Limits = (),
        length_ms: Limits = (),
        bearings: Limits = (),
        labels: Collection[str] = (),
        **detection: Any,
    ) -> None:
        rate = OutputRate(None, output_rate or None, None if output_rate else oversampling)
        limits: list[Any] = [tuple(each) or None for each in (band, width, length_ms, bearings)]
        wanted = Selection(limits[0], limits[1], limits[2], limits[3], labels)
        super().__init__(num_antennas, sample_rate, frequency, **detection)
        if wanted.bearings and not self.bearings:
            raise InputError("a limit on `bearings` needs `positions` or a `calibration`")
        if labels and not detection.get("classes"):
            raise InputError("a limit on `labels` needs `classes`")
        if (namer := self.stream.namer) and namer.classes:
            wanted.check_labels(namer.classes.names)
        assert self.stream.history
        self._cutter = BurstCutter(num_antennas, self.stream.history, wanted, rate)
        self._sent_bytes: deque[int] = deque(maxlen=MAX_UNREAD_PDUS)
        self._overflowed, self._reader_stalled = 0, False
        self.add_output(PDUS)

    def pdus_dropped(self) -> int:
        """Bursts too wide for the rate or whose samples had gone, and PDUs that found no room."""
        return self._cutter.dropped + self._overflowed

    def process(self, frames: Sequence[Frame], samples: Sequence[Complexes]) -> None:
        for first in range(0, len(frames), HISTORY_BATCH_FRAMES):
            super().process(frames[first : first + HISTORY_BATCH_FRAMES], samples)

    def finish(self) -> None:
        super().finish()
        if dropped := self.pdus_dropped():
            gr.logger(type(self).__name__).info(f"{dropped} PDUs were dropped")

    def _on_report(self, report: Report) -> None:
        for piece in self._cutter.cut(report.news) if self.has_readers(PDUS) else ():
            if self._wait_for_room():
                self._sent_bytes.append(piece.samples.nbytes)
                self.publish(PDUS, pmt.cons(self._metadata(piece), complex_vector(piece.samples)))
            else:
                self._overflowed += 1

    def _metadata(self, piece: Piece) -> pmt.pmt_base:
        time_ns = self._time_ns(piece.signal.sample_start)
        return fields_to_pmt(
            piece.signal.to_fields()
            | ({} if time_ns is None else {"time_ns": time_ns})
            | {
                "sample_rate": piece.sample_rate,
                "center_frequency": piece.frequency,
                "source_sample_start": piece.source_sample_start,
                "piece": piece.number,
                "last_piece": piece.is_last,
            }
        )

    def _wait_for_room(self) -> bool:
        """Message queues do not push back, so this does, unless the stream is a radio's."""
        deadline = time.monotonic() + PATIENCE_SECONDS * (
            not self.may_skip() and not self._reader_stalled
        )
        while (unread := self.unread(PDUS)) and (
            unread >= MAX_UNREAD_PDUS
            or sum(islice(reversed(self._sent_bytes), unread)) > MAX_UNREAD_BYTES
        ):
            if time.monotonic() >= deadline:
                self._reader_stalled = True
                return False
            time.sleep(POLL_SECONDS)
        self._reader_stalled = False
        return True
