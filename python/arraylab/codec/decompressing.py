"""From compressed bytes to SigMF recordings and arrays."""

import os
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arraylab._core import codec as _codec
from arraylab.codec.description import describe
from arraylab.codec.filling import noise_in_steps
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording
from arraylab.recording.chunk_index import ChunkIndex, read_chunk
from arraylab.recording.compressed_format import (
    COMPRESSION,
    CompressedSamples,
    read_compressed,
    record_damage,
)
from arraylab.recording.losses import describe_losses, joined
from arraylab.recording.storage import Samples, whole_file
from arraylab.recording.writing import new_recording
from arraylab.workers import in_order

PART_TYPES = {"cf32_le": np.float32, "ci16_le": np.int16}
# From this step on, rounding to 16 bits adds under 0.15 dB to the error.
FINEST_STEP_FOR_16_BITS = 6 / 2**15
# Larger writes take large pages, which a virtual machine may first have to get from its host.
WRITE_BYTES = 1 << 18


@dataclass(frozen=True)
class Restored:
    path: Path  # of the metadata
    datatype: str
    lost: list[range]  # the samples that were written as zeros
    notes: list[str]  # name those, any that are missing from the ends, and other harm


_NO_OPTIONS = ReadOptions()


def open_compressed(path: str | Path, options: ReadOptions = _NO_OPTIONS) -> Recording:
    """As `open_recording`, but it finds the chunks even if the file's first bytes are lost."""
    options.check()
    return Recording(read_compressed(whole_file(Path(path)), options), options)


def decompress(
    recording: Recording | str | Path,
    out: str | Path,
    datatype: str | None = None,
    *,
    fill_noise: bool = False,
    overwrite: bool = False,
    advance: Callable[[int], object] = int,
) -> Restored:
    """Write a SigMF pair. `advance` hears of the samples done.

    Without a `datatype`, it is ci16_le if the original fitted that and it loses nothing that
    matters, and otherwise cf32_le. `fill_noise` puts made-up noise, at the measured floor, in
    place of what `keep="signals"` dropped.
    """
    if not isinstance(recording, Recording):
        recording = open_compressed(recording)
    samples = recording.source.streams[0].samples
    if not isinstance(samples, CompressedSamples) or (
        recording.options.channels or len(recording.source.streams) > 1
    ):
        raise InputError(f"{recording.name}: only one whole compressed file can be decompressed")
    was_16_bit = _was_16_bit(recording)
    is_coarse = samples.index.finest_step >= FINEST_STEP_FOR_16_BITS
    datatype = datatype or ("ci16_le" if was_16_bit and is_coarse else "cf32_le")
    fill = noise_in_steps(recording) if fill_noise else 0
    if fill_noise and not fill:
        raise InputError(f"{recording.name}: `fill_noise` needs a file made with --keep signals")
    if datatype not in PART_TYPES:
        raise InputError(f"the datatype must be {' or '.join(PART_TYPES)}, not {datatype!r}")
    document, _ = describe(recording)
    document["global"]["core:datatype"] = datatype
    if fill:
        document["global"][COMPRESSION] = {**document["global"][COMPRESSION], "noise_filled": True}
    may_clip = datatype == "ci16_le" and not was_16_bit
    with new_recording(out, overwrite=overwrite, source=recording) as (draft,):
        meta, draft.document = draft.path, document
        damaged, clipped = _write_samples(samples, datatype, fill, may_clip, draft.data, advance)
        record_damage(document["global"], recording.source)
    notes = [*recording.notes, *describe_losses(recording.source.path, joined(damaged))]
    if fill:
        notes.append(f"{meta}: the noise between its signals is made up")
    elif noise_in_steps(recording):
        notes.append(f"{meta}: holds no noise floor; for detectors, pass `fill_noise`")
    if clipped:
        notes.append(f"{meta}: {clipped:,} values were clipped to 16 bits; cf32_le keeps them")
    if datatype == "ci16_le" and not is_coarse:
        notes.append(f"{meta}: rounding to 16 bits may add to the error; cf32_le adds none")
    return Restored(meta, datatype, samples.lost(), notes)


def decode(data: bytes) -> Samples:
    """The [channels, count] samples of a stream or file in memory, which must be intact."""

    def read(size: int, offset: int) -> bytes:
        return data[offset : offset + size]

    index = ChunkIndex(read, len(data), Path("the data"))
    problem = InputError("the data is damaged; decompress() recovers what it can from a file")
    if index.holes() or index.misplaced or index.claimed_end > index.ends[-1]:
        raise problem
    samples = np.empty((index.channels, index.ends[-1] - index.origin), np.complex64)

    def work(chunk: int) -> bool:
        found = read_chunk(read, index.offsets[chunk])
        part = samples[:, index.starts[chunk] - index.origin : index.ends[chunk] - index.origin]
        return found is not None and _codec.decode(*found, list(part))

    if not all(in_order(work, range(len(index.offsets)))):
        raise problem
    return samples


def _was_16_bit(recording: Recording) -> bool:
    match recording.global_fields.get(COMPRESSION):
        case {"original": {"core:datatype": str(name)}}:
            return "8" in name or "16" in name
    return False


def _write_samples(
    samples: CompressedSamples,
    datatype: str,
    fill: float,
    may_clip: bool,
    path: Path,
    advance: Callable[[int], object],
) -> tuple[list[range], int]:
    """Each thread writes its own chunks, and lost ones stay as holes.

    Returns the damaged samples, and how many values were clipped.
    """
    row_parts, part = 2 * samples.num_channels, np.dtype(PART_TYPES[datatype])
    local = threading.local()
    chunks = range(len(samples.index.offsets))
    damaged, clipped = [], 0
    with path.open("wb") as file:
        file.truncate(samples.num_samples * row_parts * part.itemsize)

        def work(chunk: int) -> int | None:
            if not vars(local):
                local.parts = np.empty(_codec.CHUNK_SAMPLES * row_parts, part)
            span = samples.span(chunk)
            parts = local.parts[: len(span) * row_parts]
            if not samples.decode_interleaved(chunk, parts, fill):
                return None
            left, end = parts.view(np.uint8), span.stop * row_parts * part.itemsize
            while len(left):
                left = left[os.pwrite(file.fileno(), left[:WRITE_BYTES], end - len(left)) :]
            return int(np.count_nonzero((parts == 32767) | (parts == -32768))) if may_clip else 0

        with closing(in_order(work, chunks)) as results:  # The threads end before the file.
            for chunk, count in enumerate(results):
                if count is None:
                    samples.damaged.add(chunk)
                    damaged.append(samples.span(chunk))
                clipped += count or 0
                advance(len(samples.span(chunk)))
    return damaged, clipped
