"""KrakenSDR's frames, as its server sends them and as .iqf files hold them."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, pairwise

import numpy as np

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Region, Samples
from arraylab.recording.timeline import Segment

HEADER_BYTES = 1024
SYNC_WORD = struct.pack("<I", 0x2BF7B95A)
MAX_CHANNELS = 32  # the header has this many gains
SAMPLE_BYTES = 8  # complex float32, one whole channel after another
_PADDING_BYTES = 2**18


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


class FrameSamples:
    """The frames of a file that hold signal, given by the offsets of their samples."""

    spare_bytes = 0

    def __init__(self, region: Region, frames: Mapping[int, FrameHeader]) -> None:
        self.region, self._offsets = region, list(frames)
        self.starts = [0, *accumulate(frame.num_samples for frame in frames.values())]
        self.datatype = parse_datatype("cf32_le", "")
        self.num_channels = frames[self._offsets[0]].num_channels
        self.num_samples = self.starts[-1]

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        done = 0
        while left := len(outputs[0]) - done:
            index = bisect_right(self.starts, start + done) - 1
            first, end = self.starts[index : index + 2]
            count = min(left, end - start - done)
            for channel, output in zip(channels, outputs, strict=True):
                skipped = channel * (end - first) + start + done - first
                offset = self._offsets[index] + skipped * SAMPLE_BYTES
                data = self.region.read(count * SAMPLE_BYTES, offset)
                if len(data) < count * SAMPLE_BYTES:
                    raise InputError(f"{self.region.name}: became shorter while it was being read")
                output[done : done + count] = np.frombuffer(data, "<c8")
            done += count


def read_kraken(region: Region) -> Source:
    """One frame, or several one after another."""
    name, notes = region.name, list[str]()
    every = dict(_frames(region, notes))
    frames = {offset: frame for offset, frame in every.items() if frame.has_signal}
    if not frames:
        cause = "is cut off" if notes else "holds only calibration or dummy frames"
        raise InputError(f"{name}: {cause}, so it has no whole frame from the antennas")
    if len(frames) < len(every):
        notes.append(f"{name}: {len(every) - len(frames):,} frames without signal are left out")
    if len({(frame.num_channels, frame.sample_rate) for frame in frames.values()}) > 1:
        raise InputError(f"{name}: its sample rate or channel count changes between frames")
    samples, first = FrameSamples(region, frames), next(iter(frames.values()))
    # The host's times jitter, so frame indexes place all but the first.
    segments, lost = [_segment(first, 0, 0, first.time_ns)], 0
    for start, (last, frame) in zip(samples.starts[1:], pairwise(frames.values()), strict=False):
        skipped = frame.frame_index - last.frame_index - 1
        lost += max(skipped, 0) * frame.num_samples
        if skipped < 0:  # The server has restarted, and its count of samples with it.
            lost = -start
        time_ns = frame.time_ns if skipped < 0 else None
        segments.append(_segment(frame, start, lost, time_ns))
    rate = limits.sample_rate(first.sample_rate, f"{name}: the sample rate")
    return Source(name, "KrakenSDR frames", [Stream(samples, rate, segments, notes)])


def _segment(frame: FrameHeader, start: int, lost: int, time_ns: int | None) -> Segment:
    return Segment(
        start, frame.frequency, time_ns, global_index=start + lost, gain=frame.gains_db[0]
    )


def _frames(region: Region, notes: list[str]) -> Iterator[tuple[int, FrameHeader]]:
    offset, count = 0, 0
    while offset < region.size:
        count += 1
        limits.check_count(count, limits.MAX_ENTRIES, "frames", region.name)
        data = region.read(HEADER_BYTES, offset)
        if data == bytes(len(data)):  # The firmware's recorder pads each frame.
            offset += _PADDING_BYTES
            continue
        try:
            header = parse_header(data, region.name)
        except InputError:
            if offset == 0:
                raise
            header = None
        if header is None or offset + HEADER_BYTES + header.payload_bytes > region.size:
            notes.append(f"{region.name}: is cut off or broken from byte {offset:,} on")
            return
        yield offset + HEADER_BYTES, header
        offset += HEADER_BYTES + header.payload_bytes
