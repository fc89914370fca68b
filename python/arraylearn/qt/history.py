"""What the live view shows: the flowgraph's threads fill it, and the GUI's reads it."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import compress
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Floats, Integers
from arraylab.emitters.live import are_latest
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal
from arraylab.spectral.bands import to_position
from arraylab.spectral.frame import FrameShape

MOST_ROWS = 300
MOST_COLUMNS = 1024
CURRENT_SECONDS = 0.5  # A signal stays in the table for this long after it was last seen.
MOST_RECENT_SIGNALS = 512
MOST_UNMARKED_SIGNALS = 8192


@dataclass(frozen=True)
class Picture:
    frequency: float
    sample_rate: float
    seconds: float  # that the rows span
    samples: tuple[int, int]  # the first in view at this tuning, and the end
    spectrum: Floats  # dBFS in each bin
    waterfall: Floats  # [rows, columns], oldest first; NaN where nothing was seen
    edges: NDArray[np.bool_]  # [rows, columns + 1]: true on each band's two edges
    signals: list[Signal]


class History:
    def __init__(self, shape: FrameShape, seconds: float) -> None:
        self.shape, self._seconds = shape, seconds
        self._lock = Lock()
        # Each with how far the stream had got, since a slow model's signals are old when they come.
        self._recent: deque[tuple[int, Signal]] = deque(maxlen=MOST_RECENT_SIGNALS)
        self._unmarked: deque[Signal] = deque(maxlen=MOST_UNMARKED_SIGNALS)
        self._rows: _Rows | None = None

    def add_spectrum(self, frame: Frame, power: Floats) -> None:
        with self._lock:
            if not (self._rows and self._rows.same_tuning(frame)):
                self._rows = _Rows(frame, self.shape, self._seconds)
            self._rows.add(frame, power)

    def add_signal(self, signal: Signal) -> None:
        with self._lock:
            heard = max(self._rows.end if self._rows else 0, signal.sample_end)
            self._recent.append((heard, signal))
            self._unmarked.append(signal)

    def picture(self) -> Picture | None:
        with self._lock:
            if not (rows := self._rows):
                return None
            # Signals that are ahead of the spectra wait for their rows.
            while self._unmarked and self._unmarked[0].sample_start < rows.end:
                rows.mark(self._unmarked.popleft())
            first = rows.first
            since = rows.end - CURRENT_SECONDS * first.rate - rows.samples_each
            recent = [
                signal
                for heard, signal in self._recent
                if heard > since and signal.sample_start >= first.start
            ]
            power, edges = rows.oldest_first()
            samples = max(first.start, rows.end - len(power) * rows.samples_each), rows.end
        return Picture(
            first.frequency,
            first.rate,
            len(power) * rows.samples_each / first.rate,
            samples,
            _decibels(power[-1]),
            _decibels(power.reshape(len(power), rows.columns, -1).mean(axis=2)),
            edges,
            _latest_of_each(recent),
        )


class _Rows:
    """A ring of rows at one tuning. Each is a fixed stretch of the stream, so that a frame's
    spectrum and its signals find the same row whenever they arrive."""

    def __init__(self, first: Frame, shape: FrameShape, seconds: float) -> None:
        frames = seconds * first.rate / shape.samples
        frames_each = math.ceil(frames / MOST_ROWS)
        self.first, self.end, self.samples_each = first, first.start, frames_each * shape.samples
        self.columns = max(n for n in range(1, MOST_COLUMNS + 1) if shape.fft_size % n == 0)
        self._count, self._bins = max(round(frames / frames_each), 2), shape.fft_size
        self._power = np.zeros((self._count, self._bins), np.float32)
        self._frames = np.zeros((self._count, 1), np.float32)
        self._edges = np.zeros((self._count, self.columns + 1), bool)
        self._newest = 0

    def same_tuning(self, frame: Frame) -> bool:
        return (frame.frequency, frame.rate) == (self.first.frequency, self.first.rate)

    def add(self, frame: Frame, power: Floats) -> None:
        row = self._row(frame.start)
        fresh = self._places(self._newest + 1, row)
        self._power[fresh], self._frames[fresh], self._edges[fresh] = 0, 0, False
        self._newest, self.end = row, frame.start + frame.length
        self._power[row % self._count] += power
        self._frames[row % self._count] += 1

    def mark(self, signal: Signal) -> None:
        oldest = max(self._row(signal.sample_start), self._newest - self._count + 1, 0)
        places = self._places(oldest, min(self._row(signal.sample_end - 1), self._newest))
        band = (np.array(signal[2:4]) - self.first.frequency) / self.first.rate
        shares = (to_position(band, self._bins) / self._bins).clip(0, 1)
        self._edges[places[:, None], np.rint(shares * self.columns).astype(int)] = True

    def oldest_first(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Each row's mean power in a bin, as a share of full scale, and its bands' edges."""
        order = self._places(self._newest - self._count + 1, self._newest)
        scale = np.where(self._frames, self._frames * self._bins, np.float32("nan"))
        return self._power[order] / scale[order], self._edges[order]

    def _row(self, sample: int) -> int:
        return (sample - self.first.start) // self.samples_each

    def _places(self, first_row: int, last_row: int) -> Integers:
        return np.arange(max(first_row, last_row + 1 - self._count), last_row + 1) % self._count


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, 1e-20))


def _latest_of_each(signals: list[Signal]) -> list[Signal]:
    latest = compress(signals, are_latest(signals))
    return sorted(latest, key=lambda signal: signal.centre)
