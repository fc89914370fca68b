"""The SigMF metadata that goes into a compressed file, and comes out of it."""

import os
from collections.abc import Iterable
from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording import Recording
from arraylab.recording.annotating import describe_stream
from arraylab.recording.metadata import Fields, identity

# These describe the bytes of the original files, and would be false of any others.
_STORAGE = (
    *("core:datatype", "core:sha512", "core:dataset", "core:trailing_bytes"),
    *("core:metadata_only", "core:collection", "core:streams"),
)
_GEOMETRY = "spatial:element_geometry"


def describe(recording: Recording) -> tuple[Fields, Fields]:
    """One interleaved recording's metadata, and the original's fields that have no place in it."""
    streams = recording.source.streams
    documents = [describe_stream(stream, recording) for stream in streams]
    picked = recording.options.channels
    first = picked[0] if picked and len(streams) > 1 else 0
    document = documents[min(first, len(streams) - 1)]
    fields = {**recording.source.collection_fields, **document["global"]}
    original = {key: fields.pop(key) for key in _STORAGE if key in fields}
    if len(streams) > 1:
        original["streams"] = [{k: each[k] for k in ("global", "captures")} for each in documents]
    captures = [
        {key: value for key, value in capture.items() if key != "core:header_bytes"}
        for capture in document["captures"]
    ]
    fields["core:num_channels"] = recording.num_channels
    if picked:
        original["channels"] = list(picked)
        total = sum(stream.samples.num_channels for stream in streams)
        for entry in (fields, *captures):
            if isinstance(points := entry.get(_GEOMETRY), list) and len(points) == total:
                entry[_GEOMETRY] = [points[channel] for channel in picked]
        if "spatial:num_elements" in fields:
            fields["spatial:num_elements"] = len(picked)
    labels = [label for each in documents for label in each.get("annotations") or ()]
    if len(streams) > 1:
        labels = list({identity(label): label for label in labels}.values())
    return {**document, "global": fields, "captures": captures, "annotations": labels}, original


def check_apart(recording: Recording, targets: Iterable[Path]) -> None:
    """Not even --overwrite may replace an input."""
    source = recording.source
    inputs = {path for s in source.streams for path in (s.samples.region.path, s.metadata_path)}
    inputs |= {Path(f"{path}.hdr") for path in inputs} | {source.path.resolve()}
    for target in targets:
        if Path(os.path.realpath(target)) in inputs:
            raise InputError(f"{target}: is part of the input; choose another name")
