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
from arraylab.codec.workers import in_order
from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.frame import check_antennas
from arraylab.recording import Capture, Recording, open_recording
from arraylab.recording.compressed_format import COMPRESSION
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.metadata import dump_json
from arraylab.recording.storage import Samples
from arraylab.recording.timeline import cut_frames

Encoded = tuple[bytes, list[float], list[float], int]


@dataclass(frozen=True)
class Settings:
    keep: str = "all"  # or "signals"
    margin_db: float | None = None  # of the rounding error under the floor; 10, or -1 for signals
    passband: float = 0  # the share of the band that the receiver passes; 0 to find it

    def checked(self) -> _codec.Settings:
        try:
            return _codec.Settings(self.keep, self.margin_db, self.passband)
        except ValueError as error:
            raise InputError(str(error)) from None


@dataclass(frozen=True)
class Report:
    """Levels are given for each antenna, and are None for one that is silent throughout."""

    original_bytes: int
    compressed_bytes: int
    ratio: float  # against the recording's own sample size
    ratio_to_16_bit: float
    noise_floor_dbfs: list[float | None]  # the passband's, as if it filled the band
    error_db: list[float | None]  # the measured error over that floor
    unusable_samples: int  # not finite, and so stored as zero


_USUAL = Settings()


def compress(
    recording: Recording | str | Path,
    out: str | Path,
    settings: Settings = _USUAL,
    *,
    overwrite: bool = False,
    advance: Callable[[int], object] = int,
) -> Report:
    """Write a recording and its metadata to one file. `advance` hears of the samples done."""
    if not isinstance(recording, Recording):
        recording = open_recording(recording)
    out, channels = Path(out), recording.num_channels
    check_antennas(channels)
    recording.check_apart([out])
    datatype = parse_datatype(recording.datatype, recording.name)
    step = 0 if datatype.component[0] == "f" else 2.0 ** (1 - int(datatype.component[1:]))
    checked = settings.checked()
    document, original = describe(recording)
    if COMPRESSION in document["global"]:
        original[COMPRESSION] = document["global"][COMPRESSION]
    document["global"][COMPRESSION] = {
        "keep": settings.keep,
        "margin_db": checked.margin_db,
        "samples": recording.num_samples,
        "original": original,
    }
    metadata = _codec.metadata_record(dump_json(document, out))
    local = threading.local()

    def work(job: tuple[Position, int]) -> tuple[int, Encoded]:
        position, count = job
        if not vars(local):
            local.encoder = _codec.Encoder(checked, step)
            local.samples = np.empty((channels, CHUNK_SAMPLES), np.complex64)
        antennas = list(local.samples[:, :count])
        recording.read_into(position.first_sample, antennas)
        return count, local.encoder.encode(antennas, position)

    # Each antenna's samples that were not silent, and their sums of floor and relative error.
    heard, floors, errors = ([0.0] * channels for _ in range(3))
    unusable = 0
    with new_file(out, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        file.write(metadata)
        jobs = _chunks(recording.captures, recording.sample_rate)
        for count, (record, floor, error, zeroed) in in_order(work, jobs):
            file.write(record)
            unusable += zeroed
            for antenna in range(channels):
                if floor[antenna] > 0:
                    heard[antenna] += count
                    floors[antenna] += count * floor[antenna]
                    errors[antenna] += count * error[antenna] / floor[antenna]
            advance(count)
        file.write(metadata)  # Again, so that no one fault can lose it.
        size = file.tell()
    values = recording.num_samples * channels
    return Report(
        values * datatype.sample_bytes,
        size,
        values * datatype.sample_bytes / size,
        values * 4 / size,
        list(map(_mean_db, floors, heard)),
        list(map(_mean_db, errors, heard)),
        unusable,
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
            local.encoder = _codec.Encoder(checked, 0)
        start = position.first_sample
        return local.encoder.encode(list(rows[:, start : start + count]), position)[0]

    return b"".join(in_order(work, _chunks([Capture(0, rows.shape[1], None, None, 0)], None)))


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


def _mean_db(total: float, count: float) -> float | None:
    return round(10 * math.log10(total / count), 2) if total > 0 else None
