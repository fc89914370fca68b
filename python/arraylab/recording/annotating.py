"""Changing a recording's annotations without touching its samples."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arraylab.errors import InputError
from arraylab.files import check_new_file, check_not_growing, copy_file, new_file
from arraylab.recording import fields, geometry
from arraylab.recording.compressed_format import record_damage
from arraylab.recording.metadata import (
    COLLECTION,
    DATA,
    META,
    Fields,
    dump_json,
    dump_metadata,
    identity,
    load_document,
    sigmf_file,
)
from arraylab.recording.reader import Recording
from arraylab.recording.sigmf_format import read_pair, stream_paths
from arraylab.recording.source import SampleStore, Stream
from arraylab.recording.storage import SampleFile, whole_file
from arraylab.recording.timeline import join_segments
from arraylab.recording.writing import (
    Draft,
    check_new_recording,
    collection_of,
    metadata_hash,
    new_recording,
)

_BLOCK_SAMPLES, _BLOCK_BYTES = 2**16, 2**20


def check_annotation_target(recording: Recording, out: Path, *, overwrite: bool) -> None:
    """Refuse now what `write_annotated` would refuse."""
    meta, streams = sigmf_file(Path(out), META), recording.source.streams
    index = _owner(recording, meta)
    if index is None:
        check_new_recording(out, overwrite=overwrite, source=recording, num_pairs=len(streams))
        return
    check_in_place(recording, streams[index], meta)
    check_new_file(meta.resolve(), overwrite=overwrite or bool(streams[index].metadata))


def check_in_place(recording: Recording, stream: Stream, meta: Path) -> None:
    """Refuse samples that are still growing, and options that contradict the stream's metadata."""
    region = stream.samples.region
    check_not_growing(region.path)
    if whole_file(region.path).size != region.size:
        raise InputError(f"{region.name}: is still growing; annotate it once it is whole")
    described = describe_stream(stream, recording)
    for old, new in (
        (stream.metadata.get("global", {}), described["global"]),
        *zip(stream.declared_captures, described["captures"], strict=False),
    ):
        for name in ("datatype", "sample_rate", "frequency"):
            if old.get(f"core:{name}") and old[f"core:{name}"] != new.get(f"core:{name}"):
                raise InputError(
                    f"{meta}: `{name}` would replace its own {old[f'core:{name}']}; "
                    "annotate a copy, under another name"
                )


def write_annotated(
    recording: Recording,
    annotations: Iterable[Mapping[str, Any]],
    out: Path,
    *,
    overwrite: bool,
    positions: geometry.Points | None = None,
) -> Path:
    """Write the recording's annotations and these to OUT.sigmf-meta, and return that path.

    `positions`, of the channels in use, are written too, unless the recording has its own.
    """
    check_annotation_target(recording, out, overwrite=overwrite)
    meta, streams = sigmf_file(Path(out), META), list(recording.source.streams)
    owner = _owner(recording, meta)
    if owner is not None and streams[owner].metadata:  # It may have gained labels meanwhile.
        (fresh,) = read_pair(meta, recording.options).streams
        streams[owner] = replace(fresh, sample_rate=streams[owner].sample_rate)
    documents = [describe_stream(stream, recording) for stream in streams]
    _extend(documents[owner or 0], streams[owner or 0], annotations)
    spatial_fields = geometry.declare(recording, documents, positions)
    if owner is not None:
        replace_files(with_collections(recording, {meta: dump_metadata(documents[owner], meta)}))
        return meta
    with new_recording(
        meta,
        overwrite=overwrite,
        source=recording,
        num_pairs=len(streams),
        collection_fields={**recording.source.collection_fields, **spatial_fields},
    ) as drafts:
        for stream, document, draft in zip(streams, documents, drafts, strict=True):
            draft.document = document
            _copy_samples(stream.samples, draft)
            record_damage(document["global"], recording.source)
    return meta


def describe_stream(stream: Stream, recording: Recording) -> Fields:
    """A copy of the stream's metadata, made up if it has none, with the reader's options."""
    samples, own = stream.samples, dict(stream.metadata.get("global", {}))
    own.pop("core:sample_rate", None)
    own |= fields.global_fields(samples.datatype.name, samples.num_channels, stream.sample_rate)
    if stream.metadata:
        captures = [dict(capture) for capture in stream.declared_captures]
    else:
        captures = _generate_captures(stream)
    captures = captures or [fields.capture_fields(own.get("core:offset") or 0)]
    if recording.options.frequency is not None:
        for capture in captures:
            capture["core:frequency"] = recording.options.frequency
    return {**stream.metadata, "global": own, "captures": captures}


def _generate_captures(stream: Stream) -> list[Fields]:
    captures, lost = [], 0
    for run in join_segments(stream.segments, stream.samples.num_samples, stream.sample_rate):
        lost += run.lost_before
        captures.append(
            fields.capture_fields(
                run.sample_start, run.frequency, run.time_ns, lost=lost, gain_db=run.gain
            )
        )
    return captures


def _owner(recording: Recording, meta: Path) -> int | None:
    """The stream whose metadata this is, or would be if its bare data file had any."""
    streams, data = recording.source.streams, sigmf_file(meta, DATA)
    for index, stream in enumerate(streams):
        if stream.metadata_path == Path(os.path.realpath(meta)):
            return index
    (first, *others), own_data = streams, Path(os.path.realpath(data.parent), data.name)
    is_bare = isinstance(first.samples, SampleFile) and first.samples.is_bare
    return 0 if is_bare and not others and first.samples.region.path == own_data else None


def _extend(document: Fields, stream: Stream, new: Iterable[Mapping[str, Any]]) -> None:
    existing = document.get("annotations") or []
    labels = (fields.shifted(label, stream.annotation_origin) for label in new)
    added = {identity(label): label for label in labels}
    for label in existing:
        added.pop(identity(label), None)
    document["annotations"] = [*existing, *added.values()]


def with_collections(recording: Recording, texts: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """New metadata files, and the collections that list them: other readers check those hashes."""
    opened, listings = recording.source.path, dict[Path, Fields]()
    for meta, text in texts.items():
        if not (path := opened if opened.suffix == COLLECTION else collection_of(meta)):
            continue
        listing = listings.get(path) or load_document(whole_file(path), "collection")
        members = stream_paths(path, listing["collection"])
        for member, entry in zip(members, listing["collection"]["core:streams"], strict=True):
            if member.resolve() == meta.resolve():
                listings[path] = listing
                if isinstance(entry, dict):
                    entry["hash"] = metadata_hash(text)
                else:
                    entry[1:2] = [metadata_hash(text)]
    return {**texts, **{path: dump_json(listing, path) for path, listing in listings.items()}}


def replace_files(texts: Mapping[Path, bytes]) -> None:
    """None is replaced until all are on the disk, so a full disk or a power cut spoils none."""
    with ExitStack() as stack:
        for path, text in texts.items():
            temporary = stack.enter_context(new_file(path.resolve(), overwrite=True))
            with temporary.open("wb") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, temporary)


def _copy_samples(samples: SampleStore, draft: Draft) -> None:
    """As they are stored, without headers, if SigMF has their type; otherwise as floats."""
    own = draft.document["global"]
    stored = {key: own.pop(key) for key in fields.STORAGE_KEYS if key in own}
    own["core:datatype"] = samples.datatype.name
    for capture in draft.document["captures"]:
        capture.pop("core:header_bytes", None)
    if isinstance(samples, SampleFile) and samples.has_sigmf_type:
        if "core:sha512" in stored and samples.region.size == samples.num_bytes:
            own["core:sha512"] = stored["core:sha512"]
        if samples.is_bare:
            copy_file(samples.region.path, draft.data)
            if draft.data.stat().st_size >= samples.num_bytes:  # It may be growing.
                os.truncate(draft.data, samples.num_bytes)
                return
        with draft.data.open("wb") as file:
            for position in range(0, samples.num_bytes, _BLOCK_BYTES):
                file.write(samples.stored_bytes(position, _BLOCK_BYTES))
        return
    own["core:datatype"] = "cf32_le" if samples.datatype.is_complex else "rf32_le"
    with draft.data.open("wb") as file:
        for start in range(0, samples.num_samples, _BLOCK_SAMPLES):
            count = min(_BLOCK_SAMPLES, samples.num_samples - start)
            block = np.empty((samples.num_channels, count), np.complex64)
            samples.read_into(start, range(samples.num_channels), list(block))
            file.write((block if samples.datatype.is_complex else block.real).T.tobytes())
