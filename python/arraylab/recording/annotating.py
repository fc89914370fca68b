"""Adding annotations to a recording without touching its samples."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file
from arraylab.recording.metadata import (
    COLLECTION,
    DATA,
    META,
    SIGMF_VERSION,
    Fields,
    dump_json,
    dump_metadata,
    identity,
    load_document,
    object_list,
    sigmf_file,
)
from arraylab.recording.reader import Recording
from arraylab.recording.sigmf_format import stream_paths
from arraylab.recording.source import SampleStore, Stream
from arraylab.recording.storage import SampleFile, whole_file
from arraylab.recording.timeline import format_datetime, join_segments

_EXTENSION = {"name": "arraylearn", "version": "1.0.0", "optional": True}


def check_annotation_target(recording: Recording, out: Path, *, overwrite: bool) -> None:
    """Refuse now what `write_annotated` would refuse."""
    if Path(out).is_dir():
        raise InputError(f"{out}: is a folder; name the recording to write")
    meta = sigmf_file(Path(out), META)
    if _owner(recording, meta):
        check_new_file(meta.resolve(), overwrite=True)
        return
    streams = recording.source.streams
    metas = _metadata_paths(meta, len(streams))
    targets = [*metas, sigmf_file(meta, COLLECTION)] if len(streams) > 1 else [meta]
    for stream, path in zip(streams, metas, strict=True):
        if not _is_linked(stream.samples, sigmf_file(path, DATA)):
            targets.append(sigmf_file(path, DATA))
    recording.check_apart(targets)
    for target in targets:
        check_new_file(target, overwrite=overwrite)


def write_annotated(
    recording: Recording, annotations: Iterable[Mapping[str, Any]], out: Path, *, overwrite: bool
) -> Path:
    """Write the recording's annotations and these to OUT.sigmf-meta, and return that path."""
    check_annotation_target(recording, out, overwrite=overwrite)
    meta = sigmf_file(Path(out), META)
    # The files are moved into place together at the end, data before what describes it.
    with ExitStack() as outputs:
        if owner := _owner(recording, meta):
            document = _extended(describe_stream(owner, recording), owner, annotations)
            _replace_metadata(recording, owner, meta, dump_metadata(document, meta), outputs)
        else:
            _write_beside(recording, annotations, meta, overwrite, outputs)
    return meta


def _owner(recording: Recording, meta: Path) -> Stream | None:
    path = Path(os.path.realpath(meta))
    return next((s for s in recording.source.streams if s.metadata_path == path), None)


def _metadata_paths(meta: Path, count: int) -> list[Path]:
    return [meta, *(meta.with_stem(f"{meta.stem}-ch{index}") for index in range(1, count))]


def _is_bare(samples: SampleStore) -> bool:
    return isinstance(samples, SampleFile) and samples.is_bare


def _is_linked(samples: SampleStore, data: Path) -> bool:
    return _is_bare(samples) and os.path.exists(data) and data.samefile(samples.region.path)


def describe_stream(stream: Stream, recording: Recording) -> Fields:
    """A copy of the stream's metadata, made up if it has none, with the reader's options."""
    fields = dict(stream.metadata.get("global", {}))
    if stream.metadata:
        captures = [dict(capture) for capture in stream.metadata.get("captures") or ()]
    else:
        fields["core:datatype"] = stream.samples.datatype.name
        fields["core:num_channels"] = stream.samples.num_channels
        captures = _generate_captures(stream)
    captures = captures or [{"core:sample_start": fields.get("core:offset") or 0}]
    if stream.sample_rate is None:
        fields.pop("core:sample_rate", None)
    else:
        fields["core:sample_rate"] = stream.sample_rate
    if recording.options.frequency is not None:
        for capture in captures:
            capture["core:frequency"] = recording.options.frequency
    return {**stream.metadata, "global": fields, "captures": captures}


def _generate_captures(stream: Stream) -> list[Fields]:
    captures = []
    lost = 0
    for run in join_segments(stream.segments, stream.samples.num_samples, stream.sample_rate):
        lost += run.lost_before
        capture = {
            "core:sample_start": run.sample_start,
            "core:global_index": run.sample_start + lost,
            "core:frequency": run.frequency,
            "core:datetime": None if run.time_ns is None else format_datetime(run.time_ns),
        }
        captures.append({key: value for key, value in capture.items() if value is not None})
    return captures


def _extended(document: Fields, stream: Stream, new: Iterable[Mapping[str, Any]]) -> Fields:
    existing = document.get("annotations") or []
    shifted = (
        {**label, "core:sample_start": label["core:sample_start"] + stream.annotation_origin}
        for label in new
    )
    added = {identity(label): label for label in shifted}
    for label in existing:
        added.pop(identity(label), None)
    declared = object_list(document["global"], "core:extensions", stream.samples.region.name)
    if all(extension.get("name") != _EXTENSION["name"] for extension in declared):
        document["global"]["core:extensions"] = [*declared, _EXTENSION]
    return {**document, "annotations": [*existing, *added.values()]}


def _replace_metadata(
    recording: Recording, owner: Stream, meta: Path, text: bytes, outputs: ExitStack
) -> None:
    texts = {meta.resolve(): text}
    # A collection holds the hash of each member's metadata, and other readers check it.
    collection = recording.source.path
    if collection.suffix != COLLECTION:
        name = Path(str(owner.metadata["global"].get("core:collection", meta.stem))).name
        collection = sigmf_file(meta.parent / name, COLLECTION)
    if os.path.isfile(collection):
        document = load_document(whole_file(collection), "collection")
        entries = document["collection"].get("core:streams")
        for index, member in enumerate(stream_paths(collection, document["collection"])):
            if member.resolve() == owner.metadata_path:
                if isinstance(entries[index], dict):
                    entries[index]["hash"] = _hash(text)
                else:
                    entries[index][1:2] = [_hash(text)]
                texts[collection.resolve()] = dump_json(document, collection)
    for path, content in texts.items():
        temporary = outputs.enter_context(new_file(path, overwrite=True))
        temporary.write_bytes(content)
        shutil.copymode(path, temporary)


def _write_beside(
    recording: Recording,
    annotations: Iterable[Mapping[str, Any]],
    meta: Path,
    overwrite: bool,
    outputs: ExitStack,
) -> None:
    streams = recording.source.streams
    documents = [describe_stream(stream, recording) for stream in streams]
    documents[0] = _extended(documents[0], streams[0], annotations)
    texts = {}
    metas = _metadata_paths(meta, len(streams))
    for stream, document, path in zip(streams, documents, metas, strict=True):
        _describe_new_data(document, stream.samples)
        if len(streams) > 1:
            document["global"]["core:collection"] = meta.stem
        texts[path] = dump_metadata(document, path)
    if len(streams) > 1:
        fields = {
            "core:version": SIGMF_VERSION,
            **recording.source.collection_fields,
            "core:streams": [{"name": path.stem, "hash": _hash(texts[path])} for path in metas],
        }
        path = sigmf_file(meta, COLLECTION)
        texts[path] = dump_json({"collection": fields}, path)
    for path, text in texts.items():
        outputs.enter_context(new_file(path, overwrite=overwrite)).write_bytes(text)
    for stream, path in zip(streams, metas, strict=True):
        data = sigmf_file(path, DATA)
        if not _is_linked(stream.samples, data):
            temporary = outputs.enter_context(new_file(data, overwrite=overwrite))
            _link_or_copy(stream.samples, temporary, in_collection=len(streams) > 1)


def _describe_new_data(document: Fields, samples: SampleStore) -> None:
    """Make the metadata fit the data file that `_link_or_copy` gives it."""
    fields = document["global"]
    for key in ("core:dataset", "core:trailing_bytes", "core:collection", "core:metadata_only"):
        fields.pop(key, None)
    for capture in document["captures"]:
        capture.pop("core:header_bytes", None)
    if not isinstance(samples, SampleFile) or samples.region.size != samples.num_bytes:
        fields.pop("core:sha512", None)


def _link_or_copy(samples: SampleStore, target: Path, in_collection: bool) -> None:
    # SigMF allows nothing but samples in a .sigmf-data file, so only a bare file can be shared.
    if _is_bare(samples):
        # A collection may not reach out of its folder.
        for link in (os.link,) if in_collection else (os.link, os.symlink):
            with suppress(OSError):  # another device, or a file system without links
                link(samples.region.path, target)
                return
        shutil.copyfile(samples.region.path, target)
    elif isinstance(samples, SampleFile):
        with target.open("wb") as file:
            file.writelines(samples.stored_blocks())
    else:
        with target.open("wb") as file:
            for start in range(0, samples.num_samples, 2**16):
                count = min(2**16, samples.num_samples - start)
                block = np.empty((samples.num_channels, count), np.complex64)
                samples.read_into(start, range(samples.num_channels), list(block))
                file.write((block if samples.datatype.is_complex else block.real).T.tobytes())


def _hash(text: bytes) -> str:
    return hashlib.sha512(text).hexdigest()
