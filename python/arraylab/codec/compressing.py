"""From recordings and arrays to compressed bytes."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arraylab._core import codec as _codec
from arraylab._core.codec import CHUNK_SAMPLES, Position
from arraylab.arrays import Complexes
from arraylab.codec.description import describe
from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.recording import Capture, Recording, RecordingLike, open_recording
from arraylab.recording.compressed_format import COMPRESSION, record_damage
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.metadata import dump_json
from arraylab.recording.storage import Samples
from arraylab.recording.timeline import cut_frames
from arraylab.spectral.frame import check_antennas
from arraylab.workers import in_order


@dataclass(frozen=True)
class Settings:
    """What to keep.

    Attributes:
        keep: "all", or "signals" for only what stands out of the noise.
        margin_db: How far under the noise the error stays; by default 10, or -1 for "signals".
        passband: The share of the band that the receiver passes. Giving it vouches that some
            noise shows there. With 0, nothing is assumed.
    """

    keep: str = "all"
    margin_db: float | None = None
    passband: float = 0

    def checked(self) -> _codec.Settings:
        try:
            return _codec.Settings(self.keep, self.margin_db, self.passband)
        except ValueError as error:
            raise InputError(str(error)) from None


@dataclass(frozen=True)
class Report:
    """What `compress` did. Each list has an entry for each antenna.

    Attributes:
        ratio: Against the recording's own sample size.
        noise_floor_dbfs: The passband's, as if it filled the band. None if no noise was seen.
        error_db: The error over the noise in the worst chunk that showed noise, or None.
        unknown_floor_samples: Those with loss in which no noise was seen. `error_db` does not
            cover them.
        exact_samples: On each antenna, those that were stored without loss.
        unusable_samples: Those that were not finite, and so were stored as zero.
    """

    original_bytes: int
    compressed_bytes: int
    ratio: float
    ratio_to_16_bit: float
    noise_floor_dbfs: list[float | None]
    error_db: list[float | None]
    unknown_floor_samples: list[int]
    exact_samples: int
    unusable_samples: int


@dataclass
class _AntennaTally:
    seen_samples: int = 0
    unseen_samples: int = 0
    floor_energy: float = 0
    worst_error: float = 0  # over the noise

    def add(self, count: int, chunk: _codec.AntennaReport) -> None:
        if chunk.noise > 0:
            self.seen_samples += count
            self.floor_energy += count * chunk.floor
            self.worst_error = max(self.worst_error, chunk.error / chunk.noise)
        elif chunk.error > 0:
            self.unseen_samples += count


_USUAL = Settings()


def compress(
    recording: RecordingLike,
    out: str | Path,
    settings: Settings = _USUAL,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    overwrite: bool = False,
    advance: Callable[[int], object] = int,
) -> Report:
    """Write a recording and its metadata to one file, with loss, as `arraylearn compress` does.

    Args:
        recording: A path, a `Recording`, or a complex array, [antennas, samples].
        out: The file to write, such as "x.arrayz".
        settings: What to keep.
        sample_rate: In samples a second, in place of what the recording says.
        frequency: The centre in Hz, in place of what the recording says.
        overwrite: Whether `out` may be replaced. An input never is.
        advance: Is called with the length of each chunk that is done.
    """
    recording = open_recording(recording, sample_rate=sample_rate, frequency=frequency)
    out, channels = Path(out), recording.num_channels
    check_antennas(channels)
    recording.check_apart([out])
    document, original = describe(recording)
    record_damage(document["global"], recording.source, verify=True)
    if COMPRESSION in document["global"]:
        original[COMPRESSION] = document["global"][COMPRESSION]
    document["global"][COMPRESSION] = {
        "keep": settings.keep,
        "margin_db": settings.checked().margin_db,
        "samples": recording.num_samples,
        "original": original,
    }
    metadata = _codec.metadata_record(dump_json(document, out))
    antennas = [_AntennaTally() for _ in range(channels)]
    exact = unusable = 0
    with new_file(out, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        file.write(metadata)
        for count, record, report in _encoded(recording, settings):
            file.write(record)
            exact += count * report.exact
            unusable += report.unusable
            for tally, antenna in zip(antennas, report.antennas, strict=True):
                tally.add(count, antenna)
            advance(count)
        file.write(metadata)  # Again, so that no one fault can lose it.
        size = file.tell()
    values = recording.num_samples * channels
    original_bytes = values * parse_datatype(recording.datatype, recording.name).sample_bytes
    return Report(
        original_bytes=original_bytes,
        compressed_bytes=size,
        ratio=original_bytes / size,
        ratio_to_16_bit=values * 4 / size,
        noise_floor_dbfs=[_db(each.floor_energy / max(each.seen_samples, 1)) for each in antennas],
        error_db=[_db(each.worst_error) for each in antennas],
        unknown_floor_samples=[each.unseen_samples for each in antennas],
        exact_samples=exact,
        unusable_samples=unusable,
    )


def encode(samples: Complexes, settings: Settings = _USUAL) -> bytes:
    """[channels, count] samples, as the bytes that the Array Compressor would send."""
    rows: Samples = np.ascontiguousarray(samples, np.complex64)
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"the samples must be [channels, count], not {list(rows.shape)}")
    check_antennas(len(rows))
    checked, local = settings.checked(), threading.local()

    def work(job: tuple[Position, int]) -> bytes:
        position, count = job
        if not vars(local):
            local.encoder = _codec.Encoder(checked, 0, False)
        start = position.first_sample
        return local.encoder.encode(list(rows[:, start : start + count]), position)[0]

    return b"".join(in_order(work, _chunks([Capture(0, rows.shape[1], None, None, 0)], None)))


def _encoded(
    recording: Recording, settings: Settings
) -> Iterator[tuple[int, bytes, _codec.ChunkReport]]:
    """Each chunk's length, record and report."""
    component = parse_datatype(recording.datatype, recording.name).component
    step = 0 if component[0] == "f" else 2.0 ** (1 - int(component[1:]))
    local = threading.local()

    def work(job: tuple[Position, int]) -> tuple[int, bytes, _codec.ChunkReport]:
        position, count = job
        if not vars(local):
            local.encoder = _codec.Encoder(settings.checked(), step, recording.is_real)
            local.samples = np.empty((recording.num_channels, CHUNK_SAMPLES), np.complex64)
        antennas = list(local.samples[:, :count])
        recording.read_into(position.first_sample, antennas)
        record, report = local.encoder.encode(antennas, position)
        return count, record, report

    return in_order(work, _chunks(recording.captures, recording.sample_rate))


def _chunks(captures: Sequence[Capture], rate: float | None) -> Iterator[tuple[Position, int]]:
    """Each chunk's position and length. None spans a retune, a gap or a change of gain."""
    lost = capture = 0
    for chunk in cut_frames(captures, rate, CHUNK_SAMPLES):
        lost = (lost + chunk.lost_before) % 2**60  # the most that a header may claim
        capture += chunk.discontinuity
        at = Position()
        at.first_sample, at.lost, at.capture = chunk.start, lost, capture
        at.sample_rate, at.frequency, at.gain_db = (
            chunk.rate,
            chunk.frequency or math.nan,
            chunk.gain,
        )
        if chunk.time_ns is not None:
            at.seconds, rest = divmod(chunk.time_ns, 10**9)
            at.fraction = rest / 1e9
        yield at, chunk.length


def _db(power: float) -> float | None:
    return round(10 * math.log10(power), 2) if power > 0 else None
