"""KrakenSDR. Its server aligns the channels' samples and phases, with a noise source."""

import time
import weakref
from threading import Lock

import numpy as np
from gnuradio import gr

from arraylab.errors import InputError
from arraylab.recording.kraken_format import FrameHeader
from arraylab.recording.timeline import Segment

from .. import tags
from ..scheduler import Items
from .kraken_server import POLL_SECONDS, Download, Server
from .radio import Settings

# The R820T tuner's, in tenths of a dB. The server ignores any other.
GAINS = (
    *(0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254),
    *(280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496),
)
MIN_FREQUENCY, MAX_FREQUENCY = 24e6, 1766e6
MAX_STALE_FRAMES = 10  # more than can be on their way when a command is obeyed
MAX_CALIBRATION_SECONDS = 60
CLOCK_JITTER_SECONDS = 0.05
PLAYING_SPEED, PLAYING_SAMPLES = 2, 1 << 15  # A frame all at once would look like an overload.


class Kraken:
    def __init__(self, num_channels: int, settings: Settings, device: str, timeout: float) -> None:
        self.check(settings)
        self.description = f"KrakenSDR at {device}"
        self.max_silence = MAX_CALIBRATION_SECONDS + 2 * timeout  # Its own reasons come first.
        server = Server(device, timeout)
        weakref.finalize(self, server.close)
        self.block = kraken_player(server, num_channels, settings)

    def check(self, settings: Settings) -> None:
        if not MIN_FREQUENCY <= settings.frequency <= MAX_FREQUENCY:
            raise InputError(
                f"a KrakenSDR tunes from 24 to 1766 MHz, not to {settings.frequency / 1e6:g}"
            )
        if not 0 <= settings.gain <= 50:
            raise InputError(f"a KrakenSDR's gain must be 0 to 50 dB, not {settings.gain:g}")
        if settings.bandwidth:
            raise InputError("a KrakenSDR's server sets its bandwidth; leave `bandwidth` at 0")

    def apply(self, old: Settings, new: Settings) -> None:
        if new.sample_rate != old.sample_rate:
            raise ValueError("the rate is set in the server's daq_chain_config.ini")
        self.block.tune(new)


class kraken_player(gr.sync_block):
    """Plays the frames that hold the antennas' signals, aligned, at the tuning asked for."""

    def __init__(self, server: Server, num_channels: int, settings: Settings) -> None:
        super().__init__("kraken", [], [np.complex64] * num_channels)
        header = server.first_header
        if num_channels > header.num_channels:
            raise ValueError(f"its server has {header.num_channels} channels, not {num_channels}")
        self._server, self._rate, self._lock = server, settings.sample_rate, Lock()
        self._num_channels = header.num_channels
        self._frequency, self._gain = round(header.frequency), -1
        self._connection: int | None = None
        self._stale_frames, self._usable_at, self._due = 0, time.monotonic(), 0.0
        self._clock, self._tags_due = FrameClock(self._rate), True
        self._frame: Download | None = None
        self._played = 0
        self.tune(settings)

    def tune(self, settings: Settings) -> None:
        gain = min(GAINS, key=lambda step: abs(step - 10 * settings.gain))
        with self._lock:
            self._command(round(settings.frequency), gain, self._frequency, self._gain)

    def start(self) -> bool:
        self._usable_at, self._tags_due = time.monotonic(), True
        return True

    def work(self, input_items: Items, output_items: Items) -> int:
        frame = self._frame
        if not frame or self._played == frame.header.num_samples or self._is_stale(frame.header):
            self._frame = frame = self._next_usable_frame()
            if not frame:
                return 0
        if self._tags_due:
            self._tags_due = False
            tags.write(self, self._clock.describe(frame.header, self._played))
        time.sleep(max(self._due - time.monotonic(), 0))
        count = min(len(output_items[0]), PLAYING_SAMPLES, frame.header.num_samples - self._played)
        for output, row in zip(output_items, frame.samples, strict=False):
            output[:count] = row[self._played :][:count]
        self._played += count
        self._due = time.monotonic() + count / self._rate / PLAYING_SPEED
        return count

    def _command(self, frequency: int, gain: int, old_frequency: float, old_gain: int) -> None:
        if gain != old_gain:
            self._server.command(b"GAIN", f"<{self._num_channels}I", *[gain] * self._num_channels)
        self._gain = gain
        # Tuning moves the phases, but the server recalibrates only if the frequency is new.
        if frequency != old_frequency:
            self._server.command(b"FREQ", "<Q", frequency)
        self._frequency, self._stale_frames = frequency, 0

    def _is_stale(self, header: FrameHeader) -> bool:
        has_gain = round(10 * header.gains_db[0]) == self._gain
        is_recent = self._stale_frames <= MAX_STALE_FRAMES
        return header.frequency != self._frequency or (is_recent and not has_gain)

    def _next_usable_frame(self) -> Download | None:
        """Gives up after a moment, so that the flowgraph can be stopped."""
        began = time.monotonic()
        while time.monotonic() < began + POLL_SECONDS and (frame := self._server.next_frame()):
            if self._is_usable(frame):
                self._tags_due |= self._clock.follow(frame.header, self._played)
                self._played, self._usable_at = 0, time.monotonic()
                return frame
            if began > self._usable_at + MAX_CALIBRATION_SECONDS:
                raise TimeoutError("its server has not aligned the channels in a minute")
        return None

    def _is_usable(self, frame: Download) -> bool:
        header = frame.header
        if header.has_signal and header.num_channels != self._num_channels:
            raise ValueError(f"its server now has {header.num_channels} channels")
        with self._lock:
            if self._connection not in (None, frame.connection):
                self._command(self._frequency, self._gain, header.frequency, -1)
            self._connection = frame.connection
            if not (header.has_signal and header.is_sample_aligned and header.is_phase_aligned):
                self._clock.has_even_frames = False
                return False
            if header.sample_rate != self._rate:
                raise ValueError(
                    f"its server's rate is {header.sample_rate:.0f}; set `sample_rate` to that"
                )
            self._stale_frames += self._is_stale(header)
            if self._stale_frames > MAX_STALE_FRAMES and header.frequency != self._frequency:
                raise ValueError(f"it is tuned to {header.frequency:.0f} Hz, not {self._frequency}")
            return not self._is_stale(header)


class FrameClock:
    """Counts the samples between frames. The server's own times are only good to milliseconds."""

    def __init__(self, rate: float) -> None:
        self.has_even_frames = True  # whether all since the last one played were as long as it
        self._rate = rate
        self._last: FrameHeader | None = None
        self._epoch_ns: int | None = None
        self._tick = 0  # of that frame's first sample
        self._lost: int | None = None

    def follow(self, header: FrameHeader, played: int) -> bool:
        """`played` counts samples of the last frame. Returns whether this one needs tags."""
        last, self._last = self._last, header
        is_even, self.has_even_frames = self.has_even_frames, True
        # The server dates a frame's last sample.
        start_ns = header.time_ns and header.time_ns - round(header.num_samples * 1e9 / self._rate)
        if last is None:
            self._epoch_ns = start_ns
            return True
        frames = (header.frame_index - last.frame_index) % 2**32
        if frames == 1 and played == last.num_samples:
            self._tick, self._lost = self._tick + played, None
            return header.gains_db != last.gains_db
        step = frames * last.num_samples if frames < 2**31 else 0  # or the server began again
        if start_ns and self._epoch_ns:
            by_time = round((start_ns - self._epoch_ns) * self._rate / 1e9) - self._tick
            if by_time > (step + CLOCK_JITTER_SECONDS * self._rate if is_even else played):
                step = by_time
        self._lost, self._tick = max(step - played, 0), self._tick + step
        if not self._lost:
            self._epoch_ns, self._tick = start_ns, 0
        return True

    def describe(self, header: FrameHeader, played: int) -> Segment:
        elapsed_ns = round((self._tick + played) * 1e9 / self._rate)
        time_ns = self._epoch_ns and self._epoch_ns + elapsed_ns
        return Segment(
            0, header.frequency, time_ns, gain=header.gains_db[0], rate=self._rate, gap=self._lost
        )
