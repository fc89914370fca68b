"""SigMF pairs, collections and archives."""

import math
import os
import reprlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.archives import index_archive, normalised
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.fields import FINGERPRINT
from arraylab.recording.metadata import (
    COLLECTION,
    DATA,
    META,
    Fields,
    load_document,
    object_list,
    sigmf_file,
)
from arraylab.recording.options import ReadOptions
from arraylab.recording.source import Annotation, SampleStore, Source, Stream
from arraylab.recording.storage import Extent, Region, SampleFile, whole_file
from arraylab.recording.timeline import Segment, parse_datetime

Locate = Callable[[Path], Region]  # finds a file on disk or in an archive

_RATE_KEYS = ("sdrangel:sample_rate", "core:sample_rate")


def read_pair(path: Path, options: ReadOptions) -> Source:
    return Source(path, "SigMF recording", [_read_stream(path, options, whole_file)])


def read_collection(path: Path, options: ReadOptions, locate: Locate = whole_file) -> Source:
    fields = load_document(locate(path), "collection")["collection"]
    inside = partial(_locate_inside, path, locate)
    streams = [_read_stream(member, options, inside) for member in stream_paths(path, fields)]
    return Source(path, "SigMF collection", streams, fields)


def read_archive(whole: Region, options: ReadOptions) -> list[Source]:
    """The archive's collections, and its recordings that are in none."""
    members, path = index_archive(whole), whole.name

    def locate(name: Path) -> Region:
        if normalised(name) not in members:
            raise InputError(f"{name}: is missing from the archive")
        return members[normalised(name)]

    sources: list[Source] = []
    collected: set[Path] = set()
    for name in sorted(name for name in members if name.suffix == COLLECTION):
        collection = read_collection(name, options, locate)
        fields = collection.collection_fields
        sources.append(Source(name, "SigMF archive", collection.streams, fields))
        collected.update(map(normalised, stream_paths(name, fields)))
    for name in sorted(name for name in members.keys() - collected if name.suffix == META):
        sources.append(Source(name, "SigMF archive", [_read_stream(name, options, locate)]))
    if not sources:
        raise InputError(f"{path}: the archive holds no {META} file")
    return sources


def stream_paths(collection: Path, fields: Mapping[str, Any]) -> list[Path]:
    """The metadata files that a collection lists, as objects or as the older pairs."""
    entries = fields.get("core:streams")
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{collection}: core:streams must list at least one recording")
    limits.check_count(len(entries), limits.MAX_CHANNELS, "streams", collection)
    paths = []
    for entry in entries:
        match entry:
            case {"name": name} | [name, *_]:
                paths.append(sigmf_file(_beside(collection, name, "core:streams"), META))
            case _:
                raise InputError(f"{collection}: each of core:streams needs a name")
    return paths


def _beside(file: Path, name: object, key: str) -> Path:
    """The file that metadata names, which must lie under the metadata's own folder."""
    if isinstance(name, str) and name.isprintable():
        folder, target = normalised(file.parent), normalised(file.parent / name)
        if folder in target.parents:
            return file.parent / target.relative_to(folder)
    raise InputError(f"{file}: {key} must name a file in this folder, not {reprlib.repr(name)}")


def _locate_inside(file: Path, locate: Locate, name: Path) -> Region:
    """A link must not lead metadata from someone else to the user's other files."""
    if Path(os.path.realpath(file.parent)) not in Path(os.path.realpath(name)).parents:
        raise InputError(f"{name}: is a link out of the folder of {file}; move or copy it there")
    return locate(name)


def _read_stream(path: Path, options: ReadOptions, locate: Locate) -> Stream:
    region = locate(path)
    document = load_document(region, "global")
    fields = document["global"]
    declared = parse_datatype(fields.get("core:datatype"), f"{path}: core:datatype")
    fields["core:datatype"] = declared.name
    datatype = parse_datatype(options.datatype or declared.name, str(path))
    num_channels = _whole(fields, "core:num_channels", path, 1, limits.MAX_CHANNELS) or 1

    if fields.get("core:dataset"):
        data = _locate_inside(path, locate, _beside(path, fields["core:dataset"], "core:dataset"))
    elif fields.get("core:metadata_only") is True:
        raise InputError(f"{path}: has no samples (core:metadata_only is set)")
    else:
        data = locate(sigmf_file(path, DATA))

    captures, _ = _captures(document, path)
    end = data.size - (_whole(fields, "core:trailing_bytes", path) or 0)
    extents = _extents(captures, datatype.sample_bytes * num_channels, end, path)
    samples = SampleFile(data, extents, datatype, num_channels)
    if (
        FINGERPRINT in fields
        and datatype == declared
        and fields[FINGERPRINT] != samples.fingerprint()
    ):
        raise InputError(
            f"{path}: is for an earlier {data.name.name}, whose samples have changed since; "
            "remove it, or put that file back"
        )
    return replace(
        described_stream(samples, document, options, path),
        metadata_path=region.path,
        overruled=None if datatype == declared else declared,
    )


def described_stream(
    samples: SampleStore, document: Fields, options: ReadOptions, path: Path
) -> Stream:
    """Samples, with the rate, captures and annotations that SigMF metadata gives them."""
    fields = document["global"]
    object_list(fields, "core:extensions", path)
    captures, origin = _captures(document, path)
    rate = options.sample_rate or _sample_rate(fields, captures, path)
    # Captures that share a start describe the same samples.
    merged: dict[int, Fields] = {}
    for capture in captures:
        merged.setdefault(capture["core:sample_start"] - origin, {}).update(capture)
    segments = [_segment(start, capture, origin, path) for start, capture in merged.items()]

    labels, label_origin = _sorted_entries(document, "annotations", path)
    boundaries = sorted({*merged, samples.num_samples})
    annotations = [_annotation(label, label_origin, boundaries, path) for label in labels]
    return Stream(samples, rate, segments, (), annotations, label_origin, document)


def _sample_rate(fields: Fields, captures: Sequence[Fields], path: Path) -> float | None:
    """SigMF has one rate, but SDRangel gives each capture its own."""
    first = None
    for capture in captures:
        place = {**fields, **capture} if capture.keys() & _RATE_KEYS else fields
        if key := next((key for key in _RATE_KEYS if place.get(key) is not None), None):
            rate = limits.sample_rate(place[key], f"{path}: {key}")
            first = first or rate
            if rate != first:
                raise InputError(
                    f"{path}: the sample rate changes from {first:.10g} to {rate:.10g} at sample "
                    f"{capture['core:sample_start']}; pass `sample_rate` to read it all at one rate"
                )
    return first


def _captures(document: Fields, path: Path) -> tuple[list[Fields], int]:
    captures, origin = _sorted_entries(document, "captures", path)
    if not captures or captures[0]["core:sample_start"] > origin:
        captures = [{"core:sample_start": origin}, *captures]
    return captures, origin


def _whole(
    fields: Fields, key: str, path: Path, low: int = 0, high: int = limits.MAX_INDEX
) -> int | None:
    """An optional integer. 4.0 is stored back as 4, for the readers of what we write."""
    if fields.get(key) is None:
        return None
    fields[key] = value = limits.whole_number(fields[key], f"{path}: {key}", low, high)
    return value


def _hertz(fields: Fields, key: str, path: Path) -> float | None:
    return None if fields.get(key) is None else limits.number(fields[key], f"{path}: {key}")


def _sorted_entries(document: Fields, key: str, path: Path) -> tuple[list[Fields], int]:
    """Captures or annotations in order, and the index that they give the first sample."""
    offset = _whole(document["global"], "core:offset", path) or 0
    entries = object_list(document, key, path)
    following = offset if key == "captures" else None  # the start of one that gives none
    for entry in entries:
        start = entry.get("core:sample_start")
        entry["core:sample_start"] = following if start is None else _rounded(start)
        if (start := _whole(entry, "core:sample_start", path)) is None:
            raise InputError(f"{path}: one of the {key} has no core:sample_start")
        if following is not None:  # Early versions of SigMF gave each capture a length.
            following = start + length if type(length := entry.get("core:length")) is int else None
    entries.sort(key=lambda entry: entry["core:sample_start"])
    # Indices should include core:offset. A smaller one shows that these count from the file.
    return entries, 0 if entries and entries[0]["core:sample_start"] < offset else offset


def _rounded(index: object) -> object:
    """IQEngine's are fractional."""
    return round(index) if type(index) is float and math.isfinite(index) else index


def _extents(captures: Sequence[Fields], row_bytes: int, end: int, path: Path) -> Iterator[Extent]:
    offset = 0
    for capture, following in zip(captures, [*captures[1:], None], strict=True):
        offset += _whole(capture, "core:header_bytes", path) or 0
        size = max(end - offset, 0)
        if following:
            count = following["core:sample_start"] - capture["core:sample_start"]
            size = min(size, count * row_bytes)
        yield offset, size
        offset += size


def _segment(start: int, capture: Fields, origin: int, path: Path) -> Segment:
    time_ns, step_ns = None, 1
    if capture.get("core:datetime") not in (None, ""):
        time_ns, step_ns = parse_datetime(capture["core:datetime"], f"{path}: core:datetime")
    global_index = _whole(capture, "core:global_index", path)
    if global_index is None and start == 0:
        global_index = origin
    frequency, gain = (
        _hertz(capture, key, path) for key in ("core:frequency", "arraylearn:gain_db")
    )
    return Segment(start, frequency, time_ns, step_ns, global_index, gain)


def _annotation(label: Fields, origin: int, boundaries: Sequence[int], path: Path) -> Annotation:
    start = label["core:sample_start"] - origin
    if type(length := label.get("core:sample_count")) is float:
        label["core:sample_count"] = _rounded(length)
    count = _whole(label, "core:sample_count", path)
    if count is None:  # it lasts to the end of its capture
        index = bisect_right(boundaries, start)
        count = boundaries[index] - start if index < len(boundaries) else 0
    lower = _hertz(label, "core:freq_lower_edge", path)
    upper = _hertz(label, "core:freq_upper_edge", path)
    if lower is None or upper is None:
        return Annotation(start, count, None, None, label)
    return Annotation(start, count, min(lower, upper), max(lower, upper), label)
