"""Digital RF folders, through the digital_rf package. Each channel's subchannels are antennas."""

import os
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arraylab._core.samples import deinterleave
from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Region, Samples
from arraylab.recording.timeline import Segment

PROPERTIES = "drf_properties.h5"
_MIN_FILL = 32  # samples; a shorter run of the lowest integer is clipping
_BLOCK_SAMPLES = 2**16
_lock = threading.Lock()  # A reader keeps one file open, whichever thread asks.


def channel_folders(path: Path) -> list[Path]:
    """The folder itself if it is a channel, or else the channels directly in it."""
    if os.path.isfile(path / PROPERTIES):
        return [path]
    found = (each.parent for each in path.glob(f"*/{PROPERTIES}"))
    return sorted(found, key=lambda folder: (len(folder.name), folder.name))


def read_digital_rf(path: Path) -> Source:
    """Only the samples that every channel has are read, so the antennas stay aligned."""
    folders = channel_folders(path)
    blocks = _blocks(folders[0])
    for folder in folders[1:]:
        blocks = _overlaps(blocks, _blocks(folder))
    if not blocks:
        raise InputError(f"{path}: has no samples that all its channels share; name one channel")
    return Source(path, "Digital RF", [_stream(folder, blocks) for folder in folders])


class ChannelSamples:
    """`blocks` count samples since 1970. A gap that the writer filled in reads as NaN."""

    spare_bytes = 0

    def __init__(self, folder: Path, blocks: list[range]) -> None:
        self.region = Region(folder, folder.resolve(), 0, 0)
        self._blocks, self.starts = blocks, [0, *accumulate(map(len, blocks))]
        self.num_samples = self.starts[-1]
        parts = _read(folder, blocks[0][:1])
        _, self.num_channels, per_sample = parts.shape
        name = f"{'rc'[per_sample - 1]}{parts.dtype.kind}{8 * parts.dtype.itemsize}"
        self.datatype = parse_datatype(name, str(folder))

    def read_into(self, start: int, channels: Sequence[int], outputs: Sequence[Samples]) -> None:
        done = 0
        while left := len(outputs[0]) - done:
            index = bisect_right(self.starts, start + done) - 1
            span = self._blocks[index][start + done - self.starts[index] :][:left]
            parts = _read(self.region.path, span)
            targets = [output[done : done + len(span)] for output in outputs]
            deinterleave(parts.tobytes(), self.datatype.name, self.num_channels, channels, targets)
            if (filled := _is_fill(parts)).sum() >= _MIN_FILL:
                run = np.ones(_MIN_FILL)
                in_run = np.convolve(np.convolve(filled, run, "valid") == _MIN_FILL, run) > 0
                for target in targets:
                    target[in_run] = np.nan
            done += len(span)


def _stream(folder: Path, blocks: list[range]) -> Stream:
    samples = ChannelSamples(folder, blocks)
    with _reading(folder) as (reader, channel):
        properties = reader.get_properties(channel)
        count, seconds = (int(properties[f"sample_rate_{n}"]) for n in ("numerator", "denominator"))
        rate = limits.sample_rate(count / seconds, f"{folder}: the sample rate")
        tunings = _tunings(folder)
    retunes, segments = sorted(tunings), []
    for block, start in zip(blocks, samples.starts, strict=False):
        first, last = (bisect_right(retunes, index) for index in (block[0], block[-1]))
        for index in (block[0], *retunes[first:last]):
            known = retunes[: max(bisect_right(retunes, index), 1)][-1:]
            segments.append(
                Segment(
                    start + index - block[0],
                    tunings[known[0]] if known else None,
                    index * seconds * 10**9 // count,
                    time_step_ns=2,
                    global_index=index - blocks[0][0],
                )
            )
    return Stream(samples, rate, segments)


def _tunings(folder: Path) -> dict[int, float]:
    """Read directly, because the package's reader deletes a metadata file that it cannot open."""
    import h5py

    tunings = {}
    for path in folder.glob("metadata/*/*@*.h5"):
        with h5py.File(path, "r") as file:
            for index, entry in file.items():
                if "center_frequencies" in entry:
                    first, *others = np.ravel(entry["center_frequencies"][()]).tolist()
                    if any(other != first for other in others):
                        raise InputError(f"{folder}: its subchannels are tuned apart: no array")
                    tunings[int(index)] = limits.number(first, f"{path}: center_frequencies")
    return tunings


def _blocks(folder: Path) -> list[range]:
    """The runs of samples, less the padding that makes the first and last files whole."""
    with _reading(folder) as (reader, channel):
        first, last = reader.get_bounds(channel)
        found = {} if first is None else reader.get_continuous_blocks(first, last, channel)
        is_padded = reader.get_properties(channel)["is_continuous"]
    limits.check_count(len(found), limits.MAX_ENTRIES, "blocks", folder)
    blocks = [range(int(start), int(start) + int(length)) for start, length in found.items()]
    if is_padded:
        blocks = [_without_fill(folder, _without_fill(folder, b)[::-1])[::-1] for b in blocks]
    return [block for block in blocks if block]


def _without_fill(folder: Path, block: range) -> range:
    """From its first true sample on, in either direction."""
    while span := block[:_BLOCK_SAMPLES]:
        filled = _is_fill(_read(folder, span[:: span.step]))[:: span.step]
        if not filled.all():
            return block[int(filled.argmin()) :]
        block = block[_BLOCK_SAMPLES:]
    return block


def _is_fill(parts: NDArray[Any]) -> NDArray[np.bool_]:
    marks = np.isnan(parts) if parts.dtype.kind == "f" else parts == np.iinfo(parts.dtype).min
    return marks.all(axis=(1, 2))


def _overlaps(first: list[range], second: list[range]) -> list[range]:
    overlaps = []
    for block in first:
        index = bisect_right(second, block.start, key=lambda other: other.stop)
        while index < len(second) and (other := second[index]).start < block.stop:
            overlaps.append(range(max(block.start, other.start), min(block.stop, other.stop)))
            index += 1
    return overlaps


def _read(folder: Path, span: range) -> NDArray[Any]:
    """[samples, subchannels, parts], little-endian."""
    with _reading(folder) as (reader, channel):
        (rows,) = reader.read(span[0], span[-1], channel).values()
        rows = np.ascontiguousarray(rows).reshape(len(span), -1)
    part = rows.dtype[0] if rows.dtype.names else rows.real.dtype
    return rows.view(part).reshape(*rows.shape, -1).astype(part.newbyteorder("<"), copy=False)


@contextmanager
def _reading(folder: Path) -> Iterator[tuple[Any, str]]:
    whole = folder.resolve()
    try:
        with _lock:
            yield _reader(whole.parent, whole.stat().st_ctime_ns, os.getpid()), whole.name
    except ImportError:
        raise InputError(
            f"{folder}: is Digital RF, which needs an extra package: pip install digital_rf"
        ) from None
    except (OSError, ValueError, KeyError, TypeError, IndexError, ArithmeticError) as error:
        raise InputError(f"{folder}: cannot be read as Digital RF: {error}") from None


@lru_cache(maxsize=32)
def _reader(top: Path, *_version_and_process: int) -> Any:
    import digital_rf

    return digital_rf.DigitalRFReader(str(top))
