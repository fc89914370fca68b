"""One or more streams, seen as one array recording."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arraylab._core.samples import FileReader
from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.compressed_format import COMPRESSED
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.losses import describe_losses, recorded_losses
from arraylab.recording.metadata import identity
from arraylab.recording.options import ReadOptions
from arraylab.recording.plausibility import check_samples, tells_of_silence
from arraylab.recording.source import Annotation, Source, Stream
from arraylab.recording.storage import SampleFile, Samples
from arraylab.recording.timeline import Capture, join_segments


class Recording:
    """Samples and their description. It pickles, and threads and forks may share it.

    Attributes:
        num_channels: The antennas in use.
        num_samples: On each of them.
        sample_rate: In samples a second; None if it is unknown.
        captures: Its unbroken runs of samples, each with its start, frequency and time.
        annotations: Its SigMF annotations.
        notes: Whatever is odd about it, such as a cut-off file.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        if options.sample_rate is not None:
            rate = float(options.sample_rate)
            source = replace(source, streams=[replace(s, sample_rate=rate) for s in source.streams])
        self.source = source
        self.options = options
        self.name = str(source.path)
        self.kind = source.kind
        self._routes = _route_channels(source, options)
        streams = [stream for stream, _, _ in self._routes]
        first = streams[0]
        self.datatype = first.samples.datatype.name
        self.is_real = not first.samples.datatype.is_complex
        self.sample_rate = _common_rate(streams)
        doubts = []
        if source.kind != COMPRESSED:  # whose original had the `datatype`, and was checked
            _check_datatypes(streams, options)
            doubts = [text for s in streams for text in check_samples(s, bool(options.datatype))]
        self.num_channels = sum(len(channels) for _, channels, _ in self._routes)
        self.num_samples = min(stream.samples.num_samples for stream in streams)
        self.global_fields: Mapping[str, Any] = {
            **source.collection_fields,
            **first.metadata.get("global", {}),
        }
        timelines = [
            join_segments(stream.segments, self.num_samples, self.sample_rate) for stream in streams
        ]
        self.captures: Sequence[Capture] = timelines[0]
        if options.frequency is not None:
            centre = float(options.frequency)
            self.captures = [replace(run, frequency=centre) for run in timelines[0]]
        self.annotations: Sequence[Annotation] = _all_annotations(source, self.num_samples)
        self.notes: Sequence[str] = [*self._oddities(streams, timelines), *doubts]
        self.is_silent = sum(map(tells_of_silence, doubts)) == len(streams)

    def require_sample_rate(self) -> float:
        if self.sample_rate is None:
            raise InputError(f"{self.name}: the sample rate is unknown; pass `sample_rate`")
        return self.sample_rate

    def capture_at(self, sample: int) -> Capture:
        index = bisect_right(self.captures, sample, key=lambda capture: capture.sample_start)
        return self.captures[index - 1]

    def nothing_finite(self) -> InputError:
        return InputError(
            f"{self.name}: no frame is finite when read as {self.datatype}; is `datatype` right?"
        )

    def check_apart(self, targets: Iterable[Path]) -> None:
        """Not even `overwrite` may replace an input."""
        streams = self.source.streams
        inputs = {path for s in streams for path in (s.samples.region.path, s.metadata_path)}
        inputs |= {Path(f"{path}.hdr") for path in inputs} | {self.source.path.resolve()}
        for target in targets:
            if Path(os.path.realpath(target)) in inputs:
                raise InputError(f"{target}: is part of the input; choose another name")

    def read_into(self, start: int, outputs: Sequence[Samples]) -> None:
        """Fill one contiguous complex64 array a channel, all of one length, from `start` on."""
        if len(outputs) != self.num_channels:
            raise ValueError(f"{self.num_channels} channels need as many outputs")
        count = len(outputs[0])
        for output in outputs:
            if output.shape != (count,) or output.dtype != np.complex64:
                raise ValueError("outputs must be one-dimensional, complex64 and equally long")
            if not (output.flags.c_contiguous and output.flags.writeable):
                raise ValueError("outputs must be contiguous and writable")
        if not 0 <= start <= self.num_samples - count:
            raise ValueError(f"{count} samples at {start} are not all among {self.num_samples}")
        for stream, channels, places in self._routes:
            stream.samples.read_into(int(start), channels, [outputs[place] for place in places])

    def read(self, start: int, count: int) -> Samples:
        """Return [channels, count]."""
        samples = np.empty((self.num_channels, count), np.complex64)
        self.read_into(start, list(samples))
        return samples

    def file_reader(self) -> FileReader | None:
        """For the detector's engine, if the samples lie in plain files."""
        reader = FileReader()
        for stream, channels, places in self._routes:
            if not isinstance(stream.samples, SampleFile):
                return None
            stream.samples.add_to(reader, channels, places)
        return reader

    def _oddities(
        self, streams: Sequence[Stream], timelines: Sequence[Sequence[Capture]]
    ) -> Iterator[str]:
        for stream, timeline in zip(streams, timelines, strict=True):
            name = stream.samples.region.name
            yield from stream.notes
            if spare := stream.samples.spare_bytes:
                yield f"{name}: is cut off mid-sample; its last {spare} bytes are left out"
            if late := sum(label.sample_start >= self.num_samples for label in stream.annotations):
                yield f"{name}: ends before {late:,} of its annotations, which are passed over"
            if not _agree(timelines[0], timeline, self.sample_rate):
                yield (
                    f"{name}: its times, gaps or tuning differ from the first antenna's, "
                    "so the channels may be out of step"
                )
        longest = max(stream.samples.num_samples for stream in streams)
        if longest > self.num_samples:
            yield (
                f"{self.name}: the files are of unequal length (up to {longest} samples); "
                f"the first {self.num_samples} of each are read"
            )
        yield from describe_losses(self.name, recorded_losses(self.global_fields))
        if self.captures != timelines[0] and self.annotations:
            yield f"{self.name}: `frequency` does not move the edges of existing annotations"


def check_channels(picked: Sequence[int], total: int, name: object) -> None:
    if not picked or len(set(picked)) < len(picked) or not set(picked) <= set(range(total)):
        raise InputError(
            f"{name}: `channels` must list different channels from 0 to {total - 1}, "
            f"not {list(picked)}"
        )


def _route_channels(
    source: Source, options: ReadOptions
) -> list[tuple[Stream, list[int], list[int]]]:
    """For each stream in use: which of its channels are read, and into which outputs."""
    total = sum(stream.samples.num_channels for stream in source.streams)
    limits.check_count(total, limits.MAX_CHANNELS, "channels", source.path)
    if options.num_channels not in (None, total):
        raise InputError(
            f"{source.path}: has {total} channels, not {options.num_channels}; "
            "leave out `num_channels`, or pick antennas with `channels`"
        )
    picked = range(total) if options.channels is None else options.channels
    check_channels(picked, total, source.path)
    homes = [
        (index, channel)
        for index, stream in enumerate(source.streams)
        for channel in range(stream.samples.num_channels)
    ]
    routes: dict[int, tuple[Stream, list[int], list[int]]] = {}
    for place, antenna in enumerate(picked):
        index, channel = homes[antenna]
        _, channels, places = routes.setdefault(index, (source.streams[index], [], []))
        channels.append(channel)
        places.append(place)
    return list(routes.values())


def _common_rate(streams: Sequence[Stream]) -> float | None:
    rate = None
    for stream in streams:
        rate = rate or stream.sample_rate
        if stream.sample_rate not in (None, rate):
            raise InputError(
                f"{stream.samples.region.name}: its sample rate is {stream.sample_rate}, "
                f"but another antenna's is {rate}"
            )
    return rate


def _check_datatypes(streams: Sequence[Stream], options: ReadOptions) -> None:
    expected, whose = streams[0].samples.datatype, "the first antenna"
    if options.datatype is not None:
        expected, whose = parse_datatype(options.datatype, "`datatype`"), "`datatype`"
    for stream in streams:
        if stream.samples.datatype != expected:
            raise InputError(
                f"{stream.samples.region.name}: holds {stream.samples.datatype.name} samples, "
                f"but {whose} has {expected.name}"
            )


def _agree(first: Sequence[Capture], second: Sequence[Capture], rate: float | None) -> bool:
    """Whether two antennas' captures are the same, as far as both are described."""
    half_sample_ns = 0.5e9 / rate if rate else 0
    return len(first) == len(second) and all(
        (a.sample_start, a.lost_before) == (b.sample_start, b.lost_before)
        and (None in (a.frequency, b.frequency) or a.frequency == b.frequency)
        and (a.time_ns is None or b.time_ns is None or abs(a.time_ns - b.time_ns) <= half_sample_ns)
        for a, b in zip(first, second, strict=True)
    )


def _all_annotations(source: Source, num_samples: int) -> list[Annotation]:
    """The labels of every antenna; one that several antennas carry counts once."""
    labels = [label for stream in source.streams for label in stream.annotations]
    if len(source.streams) > 1:
        labels = list({identity(label.fields): label for label in labels}.values())
    return [
        label
        if label.sample_start + label.sample_count <= num_samples
        else replace(label, sample_count=num_samples - label.sample_start)
        for label in sorted(labels, key=lambda label: label.sample_start)
        if label.sample_start < num_samples
    ]
