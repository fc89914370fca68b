"""The SigMF writer: which files a name stands for, and how new ones take their place."""

import glob
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arraylab._core.samples import interleave_cf32, interleave_ci16
from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file, reporting_os_errors
from arraylab.recording import fields, limits
from arraylab.recording.metadata import (
    COLLECTION,
    DATA,
    META,
    Fields,
    dump_collection,
    dump_metadata,
    load_document,
    parse_document,
    sigmf_file,
)
from arraylab.recording.reader import Recording
from arraylab.recording.sigmf_format import stream_paths
from arraylab.recording.storage import Samples, whole_file

ENCODERS: dict[str, Callable[[Sequence[Samples]], NDArray[Any]]] = {
    "cf32_le": interleave_cf32,
    "ci16_le": interleave_ci16,
}


@dataclass
class Draft:
    """A pair in the making. Its maker writes samples to `data`, and fills in `document`."""

    path: Path  # that its metadata will have
    data: Path
    document: Fields = field(default_factory=dict)


def write_sigmf(
    base: Path,
    blocks: Iterable[Samples],
    *,
    datatype: Literal["cf32_le", "ci16_le"],
    sample_rate: float,
    captures: Sequence[Mapping[str, Any]],
    annotations: Sequence[Mapping[str, Any]],
    global_fields: Mapping[str, Any],
    overwrite: bool = False,
    source: Recording | None = None,
) -> Path:
    """Stream [channels, n] blocks to an interleaved pair, and return its metadata file.

    Full scale is 1.0, and integers clip there. The metadata is read after the last block, so
    the caller may add to it while generating. No file of `source` is ever replaced.
    """
    with new_recording(base, overwrite=overwrite, source=source) as (draft,):
        num_channels = None
        with draft.data.open("wb") as file:
            for block in blocks:
                num_channels = num_channels or len(block)
                if block.ndim != 2 or len(block) != num_channels:
                    raise ValueError(f"blocks must be [{num_channels}, n], not {block.shape}")
                file.write(ENCODERS[datatype](list(np.asarray(block, np.complex64))).data)
        draft.document = {
            "global": {
                **global_fields,
                **fields.global_fields(datatype, num_channels or 1, sample_rate),
            },
            "captures": [dict(capture) for capture in captures] or [fields.capture_fields(0)],
            "annotations": [dict(annotation) for annotation in annotations],
        }
    return draft.path


@contextmanager
def new_recording(
    out: str | Path,
    *,
    overwrite: bool,
    source: Recording | None = None,
    num_pairs: int = 1,
    collection_fields: Mapping[str, Any] = {},
) -> Iterator[list[Draft]]:
    """Yield a draft of each pair. Several pairs make a collection.

    No file is moved into place until all are whole, and then none of the recording that had
    this name is left.
    """
    metas = check_new_recording(out, overwrite=overwrite, source=source, num_pairs=num_pairs)
    collection, old = sigmf_file(metas[0], COLLECTION), other_files(metas[0])
    described = [collection, *metas] if num_pairs > 1 else metas
    paths = [*described, *(sigmf_file(meta, DATA) for meta in metas)]
    with ExitStack() as stack:  # It moves the last first: data before what describes it.
        made = {path: stack.enter_context(new_file(path, overwrite=overwrite)) for path in paths}
        drafts = [Draft(meta, made[sigmf_file(meta, DATA)]) for meta in metas]
        yield drafts
        streams = []
        for draft in drafts:
            if num_pairs > 1:
                draft.document["global"]["core:collection"] = collection.stem
            text = dump_metadata(draft.document, draft.path)
            made[draft.path].write_bytes(text)
            streams.append({"name": draft.path.stem, "hash": metadata_hash(text)})
        if num_pairs > 1:
            listing = {**collection_fields, "core:streams": streams}
            made[collection].write_bytes(dump_collection(listing, collection))
    remove_files(path for path in old if path not in paths)


def check_new_recording(
    out: str | Path, *, overwrite: bool, source: Recording | None = None, num_pairs: int = 1
) -> list[Path]:
    """Refuse now what `new_recording` would refuse. Returns the pairs' metadata files."""
    if os.path.isdir(out):
        raise InputError(f"{out}: is a folder; name the recording, such as {Path(out, 'a' + META)}")
    meta = sigmf_file(Path(out), META)
    metas = [meta, *(meta.with_stem(f"{meta.stem}-ch{index}") for index in range(1, num_pairs))]
    named = [*pair_files(meta)[::-1], *other_files(meta)]
    unnamed = [path for each in metas[1:] for path in pair_files(each) if path not in named]
    if source:
        source.check_apart(named + unnamed)
    for path in named:
        check_new_file(path, overwrite=overwrite)
    for path in filter(os.path.lexists, unnamed):
        raise InputError(f"{path}: is in the way, and is no part of {meta.stem}; move it")
    if (collection := collection_of(meta)) and collection.stem != meta.stem:
        raise InputError(f"{meta}: is one antenna of {collection}; choose another name")
    return metas


def pair_files(path: Path) -> list[Path]:
    return [sigmf_file(path, DATA), sigmf_file(path, META)]


def other_files(meta: Path) -> list[Path]:
    """What the recording of this name has besides its pair: a collection, or later parts."""
    collection, found = sigmf_file(meta, COLLECTION), later_parts(meta)
    if os.path.lexists(collection):
        found += [each for each in _members(collection) if each.stem.startswith(f"{meta.stem}-ch")]
    files = [collection, *(path for each in found for path in pair_files(each))]
    return list(filter(os.path.lexists, files))


def later_parts(meta: Path) -> list[Path]:
    """The pairs NAME-2, NAME-3 and so on that the same run of a sink wrote, in order."""
    series = _global_field(meta, fields.SERIES)
    names = meta.parent.glob(f"{glob.escape(meta.stem)}-[0-9]*{META}") if series else ()
    parts = [name for name in names if _global_field(name, fields.SERIES) == series]
    return sorted(parts, key=lambda name: (len(name.name), name))


def collection_of(meta: Path) -> Path | None:
    """The collection beside a pair that lists it."""
    name = Path(str(_global_field(meta, "core:collection") or meta.stem)).name
    collection = sigmf_file(meta.parent / name, COLLECTION)
    return collection if meta.name in (each.name for each in _members(collection)) else None


def remove_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with reporting_os_errors(path, "remove"):
            path.unlink(missing_ok=True)


def metadata_hash(text: bytes) -> str:
    return hashlib.sha512(text).hexdigest()


def _members(collection: Path) -> list[Path]:
    with suppress(InputError, ValueError):
        document = load_document(whole_file(collection), "collection")
        return stream_paths(collection, document["collection"])
    return []


def _global_field(meta: Path, key: str) -> object:
    with suppress(InputError):
        text = whole_file(meta).read(limits.MAX_METADATA_BYTES)
        if key.encode() in text:  # Most have no such field, and need no parsing.
            return parse_document(text, "global", meta)["global"].get(key)
    return None
