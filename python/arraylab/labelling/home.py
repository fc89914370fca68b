"""Where a recording's labels live, and saving them there.

SigMF keeps them in its own metadata. Another file gets a sidecar, NAME.EXT.sigmf-meta, which
points at the samples where they lie: what SigMF calls a non-conforming dataset.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arraylab.errors import InputError
from arraylab.files import check_new_file, reporting_os_errors
from arraylab.labelling.boxes import from_first_sample
from arraylab.labelling.sheet import Change
from arraylab.recording import ReadOptions, Recording, fields, geometry, open_recording
from arraylab.recording.annotating import (
    check_in_place,
    describe_stream,
    replace_files,
    with_collections,
)
from arraylab.recording.metadata import (
    COLLECTION,
    DATA,
    META,
    Fields,
    dump_collection,
    dump_metadata,
    identity,
    sigmf_file,
)
from arraylab.recording.sigmf_format import read_pair
from arraylab.recording.source import Stream
from arraylab.recording.storage import SampleFile
from arraylab.recording.writing import metadata_hash

_COPY = "pass `out` to label a SigMF copy"


def open_with_labels(paths: Sequence[Path], options: ReadOptions) -> Recording:
    """Files that have sidecars are opened through them, and so need their options only once."""
    recording = open_recording(list(map(_or_sidecar, paths)), options)
    # The samples of a detached header lie in another file than the one that was named.
    bare = [s.samples.region.path for s in recording.source.streams if not s.metadata]
    if len(bare) == len(paths) == 1 and (sidecar := _or_sidecar(bare[0])) != bare[0]:
        return open_recording(sidecar, options)
    return recording


def _or_sidecar(path: Path) -> Path:
    sidecar = sigmf_file(Path(os.path.realpath(path)), META)
    is_other = not path.suffix.startswith(".sigmf") and os.path.isfile(path)
    return sidecar if is_other and os.path.isfile(sidecar) else path


class Home:
    """The metadata files of one recording, one for each of its files of samples."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.metas = [_metadata_file(recording, stream) for stream in recording.source.streams]
        is_new = not all(stream.metadata for stream in recording.source.streams)
        folders = {meta.parent for meta in self.metas}
        if len(set(self.metas)) < len(self.metas) or (is_new and len(folders) > 1):
            raise InputError(f"{recording.name}: needs distinct files in one folder; {_COPY}")
        self.fingerprint = _stored(recording.source.streams[0]).fingerprint()
        self._samples_were = _stamps(self._sample_files)

    def check_writable(self) -> None:
        for stream, meta in zip(self.recording.source.streams, self.metas, strict=True):
            check_in_place(self.recording, stream, meta)
            is_locked = bool(stream.metadata) and not meta.stat().st_mode & 0o222
            if is_locked or not os.access(meta.parent, os.W_OK):
                raise InputError(f"{meta if is_locked else meta.parent}: is read-only; {_COPY}")

    def save(self, change: Change) -> None:
        """Make the change to what the files hold now, so that other programs' edits stay."""
        if _stamps(self._sample_files) != self._samples_were:
            raise InputError(f"{self.recording.name}: its samples changed after it was opened")
        before = _stamps(self.metas)
        now = self._read()
        if (now.sample_rate, now.captures) != (self.recording.sample_rate, self.recording.captures):
            raise InputError(f"{self.recording.name}: its tuning changed after it was opened")
        streams = now.source.streams
        documents = [_edited(now, index, change) for index in range(len(streams))]
        spatial_fields = geometry.declare(now, documents, None)
        collection = sigmf_file(self.metas[0], COLLECTION)
        is_new_array = len(streams) > 1 and not all(stream.metadata for stream in streams)
        touched = {entry.stream for side in change for entry in side}
        texts = {}
        for index, (meta, document) in enumerate(zip(self.metas, documents, strict=True)):
            if is_new_array:
                document["global"]["core:collection"] = collection.stem
            if is_new_array or index in touched or not streams[index].metadata:
                texts[meta] = dump_metadata(document, meta)
        if is_new_array:
            check_new_file(collection)
            members = [{"name": m.stem, "hash": metadata_hash(text)} for m, text in texts.items()]
            listing = {**spatial_fields, "core:streams": members}
            texts = {collection: dump_collection(listing, collection), **texts}  # It moves last.
        else:
            texts = with_collections(now, texts)
        if _stamps(self.metas) != before:
            raise InputError(f"{self.metas[0]}: another program is writing it; save again")
        replace_files(texts)
        self.recording = self._read()

    def save_elsewhere(self, annotations: Sequence[Fields], path: Path) -> None:
        """A metadata file that can later be put in the place of the first."""
        self.recording.check_apart([path])
        document = _edited(self.recording, 0, Change([], []))
        offset = document["global"].get("core:offset") or 0
        document["annotations"] = [fields.shifted(each, offset) for each in annotations]
        replace_files({path: dump_metadata(document, path)})

    @property
    def _sample_files(self) -> list[Path]:
        return [stream.samples.region.path for stream in self.recording.source.streams]

    def _read(self) -> Recording:
        source, options = self.recording.source, self.recording.options
        streams = [
            read_pair(meta, options).streams[0] if old.metadata or os.path.lexists(meta) else old
            for old, meta in zip(source.streams, self.metas, strict=True)
        ]
        return Recording(replace(source, streams=streams), options)


def _metadata_file(recording: Recording, stream: Stream) -> Path:
    samples, path = stream.samples, stream.samples.region.path
    if stream.metadata_path and stream.metadata_path.suffix == META:
        return stream.metadata_path
    if (
        isinstance(samples, SampleFile)
        and samples.has_sigmf_type
        and samples.only_offset is not None
        and not (stream.metadata or samples.region.spool)
        and path.name.isprintable()
    ):
        return sigmf_file(path, META)
    raise InputError(f"{recording.name}: labels cannot be kept in or beside it; {_COPY}")


def _stored(stream: Stream) -> SampleFile:
    assert isinstance(stream.samples, SampleFile)
    return stream.samples


def _edited(recording: Recording, index: int, change: Change) -> Fields:
    stream = recording.source.streams[index]
    document = describe_stream(stream, recording)
    if not stream.metadata:
        _point_at(_stored(stream), document)
    removed, added = ([each.fields for each in side if each.stream == index] for side in change)
    gone = set(map(identity, [*removed, *added]))
    own = map(from_first_sample, stream.annotations)
    kept = [each for each in own if identity(each) not in gone]
    offset = document["global"].get("core:offset") or 0
    return document | {"annotations": [fields.shifted(each, offset) for each in kept + added]}


def _point_at(samples: SampleFile, document: Fields) -> None:
    own, header = document["global"], samples.only_offset or 0
    if samples.region.path.suffix != DATA:
        own["core:dataset"] = samples.region.path.name
    if header:
        document["captures"][0]["core:header_bytes"] = header
    if trailer := samples.region.size - header - samples.num_bytes:
        own["core:trailing_bytes"] = trailer
    # A File Sink may record over the file, and must not inherit its labels.
    own[fields.FINGERPRINT] = samples.fingerprint()


def _stamps(paths: Sequence[Path]) -> list[tuple[int, ...]]:
    with reporting_os_errors(paths[0], "read"):
        found = [path.stat() for path in paths if path.exists()]
    return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in found]
