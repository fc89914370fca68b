"""The array codec's files, read in place."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arraylab._core import codec as _codec
from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.recording import limits
from arraylab.recording.chunk_index import ChunkIndex, read_chunk
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.losses import describe_losses, joined, record_losses
from arraylab.recording.metadata import Fields, parse_document
from arraylab.recording.options import ReadOptions
from arraylab.recording.sigmf_format import described_stream
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Region, Samples, open_file
from arraylab.recording.timeline import Segment

COMPRESSED = "compressed with loss"
SUFFIX = ".arrayz"
COMPRESSION = "arraylearn:compression"  # a global field: what was done, and to what


def is_compressed(path: Path) -> bool:
    """By its first bytes, or by our suffix in case those are damaged."""
    if os.path.isfile(path):
        with suppress(OSError), path.open("rb") as file:
            return path.suffix == SUFFIX or file.read(len(_codec.MAGIC)) == _codec.MAGIC
    return False


def read_compressed(region: Region, options: ReadOptions) -> Source:
    samples, path = CompressedSamples(region), region.name
    index = samples.index
    notes = describe_losses(path, index.holes())
    if index.metadata:
        document = parse_document(index.metadata, "global", path)
        fields = document["global"]
        fields |= {"core:datatype": samples.datatype.name, "core:num_channels": index.channels}
        stream = described_stream(samples, document, options, path)
        done = fields.get(COMPRESSION)
        done = done if isinstance(done, dict) else {}
        length = limits.whole_number(done.get("samples"), f"{path}: the length in its metadata")
    else:
        stream = _tagged_stream(samples, options)
        length = index.claimed_end - index.origin
        if index.origin:
            notes.append(f"{path}: starts at sample {index.origin:,}; the earlier ones are lost")
    samples.cut_off = max(length - samples.num_samples, 0)
    if samples.cut_off:
        notes.append(
            f"{path}: is cut off; samples {samples.num_samples:,} to {length - 1:,} are lost"
        )
    if index.misplaced:
        notes.append(
            f"{path}: chunks out of order, or of another stream: {index.misplaced:,} left out"
        )
    return Source(path, COMPRESSED, [replace(stream, notes=notes)])


def is_damaged(source: Source) -> bool:
    """As far as it has been read."""
    return any(each.lost() or each.cut_off or each.index.misplaced for each in _compressed(source))


def record_damage(fields: Fields, source: Source, *, verify: bool = False) -> None:
    """In a copy's global fields. Unless it has all been read, `verify` must look for it."""
    for samples in _compressed(source):
        for chunk in range(len(samples.index.offsets) * verify):
            samples.decode(chunk, {})
        record_losses(fields, samples.lost(), samples.cut_off)


def _compressed(source: Source) -> list["CompressedSamples"]:
    return [s.samples for s in source.streams if isinstance(s.samples, CompressedSamples)]


class CompressedSamples:
    """Decodes only the chunks that are asked for. A damaged one is logged, and read as zeros."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.index = ChunkIndex(self._read, region.size, region.name)
        self.datatype = parse_datatype("cf32_le", "")
        self.num_channels = self.index.channels
        self.num_samples = self.index.ends[-1] - self.index.origin
        self.spare_bytes = 0
        self.cut_off = 0  # samples that are missing from the end
        self.fill = 0.0  # made-up noise for what the encoder dropped, where its step is one
        self.damaged: set[int] = set()  # the chunks that have been found so

    def lost(self) -> list[range]:
        """The samples that are known, so far, to be read as zeros."""
        return joined([*self.index.holes(), *map(self.span, self.damaged)])

    def span(self, chunk: int) -> range:
        index = self.index
        return range(index.starts[chunk] - index.origin, index.ends[chunk] - index.origin)

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        index, end, done = self.index, start + len(outputs[0]), start
        first = bisect_right(index.ends, index.origin + start)
        for chunk in range(first, bisect_left(index.starts, index.origin + end)):
            span = self.span(chunk)
            low, high = max(span.start, start), min(span.stop, end)
            for output in outputs:
                output[done - start : low - start] = 0
            parts = [output[low - start : high - start] for output in outputs]
            if high - low == len(span):
                self.decode(chunk, dict(zip(channels, parts, strict=True)))
            else:
                whole = _decoded(self, chunk)
                for channel, part in zip(channels, parts, strict=True):
                    part[:] = whole[channel, low - span.start : high - span.start]
            done = high
        for output in outputs:
            output[done - start :] = 0

    def decode(self, chunk: int, outputs: dict[int, Samples]) -> None:
        """Fills the outputs, which are keyed by their channels."""
        antennas = [*map(outputs.get, range(self.num_channels))]
        if not _codec.decode(*self._chunk(chunk), antennas, self.fill):
            for output in outputs.values():
                output[:] = 0
            if chunk not in self.damaged:
                import logging  # slow to load, and most files are whole

                self.damaged.add(chunk)
                (text,) = describe_losses(self.region.name, [self.span(chunk)])
                logging.getLogger("arraylab").warning(text)

    def decode_interleaved(
        self, chunk: int, out: NDArray[np.float32] | NDArray[np.int16], fill: float
    ) -> bool:
        """False, with nothing written or logged, if the chunk is damaged."""
        return _codec.decode_interleaved(*self._chunk(chunk), out, fill)

    def _chunk(self, chunk: int) -> tuple[_codec.Header, bytes]:
        with suppress(_codec.Refused):
            found = read_chunk(self._read, self.index.offsets[chunk])
            shape = self.num_channels, len(self.span(chunk))
            if found and (found[0].channels, found[0].samples) == shape:
                return found
        raise InputError(f"{self.region.name}: changed while it was being read")

    def _read(self, size: int, offset: int) -> bytes:
        with reporting_os_errors(self.region.name, "read"):
            file = open_file(self, self.region.path)
            return os.pread(file.descriptor, size, offset)


# For reads that are shorter than a chunk, or straddle two.
@lru_cache(maxsize=4)
def _decoded(samples: CompressedSamples, chunk: int) -> Samples:
    whole = np.empty((samples.num_channels, len(samples.span(chunk))), np.complex64)
    samples.decode(chunk, dict(enumerate(whole)))
    return whole


def _tagged_stream(samples: CompressedSamples, options: ReadOptions) -> Stream:
    """The Array Compressor's output has no metadata but what each header says."""
    index, path = samples.index, samples.region.name
    rates = {at.sample_rate for at in index.captures} - {0}
    if len(rates) > 1 and options.sample_rate is None:
        raise InputError(f"{path}: its sample rate changes; pass `sample_rate` to read it as one")
    rate = options.sample_rate or (
        limits.sample_rate(rates.pop(), f"{path}: the sample rate") if rates else None
    )
    segments = [
        Segment(
            at.start - index.origin,
            at.frequency and limits.number(at.frequency, f"{path}: the frequency"),
            at.time_ns,
            global_index=at.radio_index,
            gain=at.gain_db,
        )
        for at in index.captures
    ]
    return Stream(samples, rate, segments)
