"""KrakenSDR's frames, as its server sends them and as .iqf files hold them."""

import struct
from dataclasses import dataclass
from enum import IntEnum

from arraylab.errors import InputError
from arraylab.recording import limits

HEADER_BYTES = 1024
SYNC_WORD = struct.pack("<I", 0x2BF7B95A)
MAX_CHANNELS = 32  # the header has this many gains
SAMPLE_BYTES = 8  # complex float32, one whole channel after another


class FrameType(IntEnum):
    DATA = 0
    DUMMY = 1
    RAMP = 2
    CALIBRATION = 3
    TRIGGER_WAIT = 4


@dataclass(frozen=True)
class FrameHeader:
    frame_type: int
    hardware: str
    num_channels: int
    frequency: float
    sample_rate: float
    num_samples: int  # of each channel; it may be 0
    time_ns: int | None  # UTC by the server's clock, to the millisecond
    frame_index: int  # a jump is a gap
    overdrive_flags: int  # a bit for each channel
    gains_db: tuple[float, ...]
    is_sample_aligned: bool
    is_phase_aligned: bool
    is_noise_source_on: bool

    @property
    def payload_bytes(self) -> int:
        return self.num_channels * self.num_samples * SAMPLE_BYTES

    @property
    def has_signal(self) -> bool:
        """Whether the samples came from the antennas."""
        is_data = self.frame_type == FrameType.DATA and not self.is_noise_source_on
        return is_data and self.payload_bytes > 0


def parse_header(data: bytes, name: object) -> FrameHeader:
    """Parse the first `HEADER_BYTES` of a frame. `name` is the file or server, for messages."""
    if len(data) < HEADER_BYTES or not data.startswith(SYNC_WORD):
        raise InputError(f"{name}: is not a KrakenSDR frame")
    frame_type, hardware, channels = struct.unpack_from("<I16s4xI", data, 4)
    frequency, rate, samples, time_ms, index = struct.unpack_from("<Q8xQI4xQ4xI", data, 40)
    bits, overdrive, *gains = struct.unpack_from(f"<II{MAX_CHANNELS}I", data, 100)
    sample_aligned, phase_aligned, noise_source = struct.unpack_from("<II4xI", data, 236)
    limits.check_count(channels, MAX_CHANNELS, "channels", name)
    if samples and bits not in (0, 32):
        raise InputError(f"{name}: has {bits}-bit samples; only the server's float output is read")
    return FrameHeader(
        frame_type=frame_type,
        hardware=hardware.partition(b"\0")[0].decode(errors="replace"),
        num_channels=channels,
        frequency=limits.number(frequency, f"{name}: the frequency"),
        sample_rate=limits.number(rate, f"{name}: the sample rate"),
        num_samples=samples,
        time_ns=limits.whole_number(time_ms * 10**6, f"{name}: the time") or None,
        frame_index=index,
        overdrive_flags=overdrive,
        gains_db=tuple(gain / 10 for gain in gains[:channels]),
        is_sample_aligned=bool(sample_aligned),
        is_phase_aligned=bool(phase_aligned),
        is_noise_source_on=bool(noise_source),
    )
