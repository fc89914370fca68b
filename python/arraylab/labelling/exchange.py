"""Labelling in a viewer that reads only one antenna and one tuning, such as IQEngine."""

import hashlib
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from arraylab.detection.scoring import match
from arraylab.errors import InputError
from arraylab.labelling.boxes import Box, Plane, by_hand, from_first_sample, moved, name_of, named
from arraylab.labelling.home import Home
from arraylab.labelling.sheet import Sheet
from arraylab.recording import ReadOptions, fields, write_sigmf
from arraylab.recording.metadata import META, Fields, identity, load_document, sigmf_file
from arraylab.recording.sigmf_format import described_stream
from arraylab.recording.storage import whole_file

EXPORTED, IMPORTED = "arraylearn:exported", "arraylearn:imported"
BLOCK_SAMPLES = 1 << 18
MIN_IOU = 0.2  # between a box and what an edit made of it

_EDGES = "core:freq_lower_edge", "core:freq_upper_edge"
_PLACE = "core:sample_start", "core:sample_count", *_EDGES
_TEXTS = "core:comment", "core:description"


class Imported(NamedTuple):
    added: int
    changed: int
    deleted: int


def export_antenna(
    home: Home, out: Path, overwrite: bool, advance: Callable[[int], None] = lambda _: None
) -> Path:
    """Write the first antenna in use, with every annotation, as if it were never retuned."""
    recording, sheet = home.recording, Sheet(home.recording)
    annotations = [_at_one_tuning(sheet.plane, sheet.fields[row]) for row in sheet.rows]

    def block(start: int) -> Any:
        advance(count := min(BLOCK_SAMPLES, recording.num_samples - start))
        return recording.read(start, count)[:1]

    first = recording.captures[0]
    fits_16_bits = recording.source.streams[0].samples.datatype.component in ("i8", "u8", "i16")
    record = {
        "id": uuid.uuid4().hex[:12],
        "fingerprint": home.fingerprint,
        "annotations": list(map(_digest, annotations)),
    }
    return write_sigmf(
        out,
        map(block, range(0, recording.num_samples, BLOCK_SAMPLES)),
        datatype="ci16_le" if fits_16_bits else "cf32_le",
        sample_rate=sheet.plane.rate,
        captures=[fields.capture_fields(0, first.frequency or 0.0, first.time_ns)],
        annotations=annotations,
        global_fields={"core:description": "One antenna, for labelling", EXPORTED: record},
        overwrite=overwrite,
        source=recording,
    )


def import_labels(home: Home, edited: Path) -> Imported:
    """Make the viewer's edits to the array's annotations. Those made since the export stay."""
    path = (
        edited if edited.is_file() and edited.suffix != ".sigmf-data" else sigmf_file(edited, META)
    )
    sheet = Sheet(home.recording)
    returned, record = _read_back(home, plane := sheet.plane, path)

    def digest(annotation: Fields) -> str:
        return _digest(_at_one_tuning(plane, annotation))

    def mark(annotation: Fields) -> str:
        """Shows that an annotation is as an import from this export left it."""
        return f"{record.get('id')}:{digest(annotation)}"

    exported, back = set(map(str, record["annotations"])), set(map(_digest, returned))
    digests = {row: digest(sheet.fields[row]) for row in sheet.rows.tolist()}
    known = exported | set(digests.values())
    new = [
        _at_one_tuning(plane, each, back=True) for each in returned if _digest(each) not in known
    ]
    absent = {row: sheet.fields[row] for row in digests if digests[row] not in back}
    changed: dict[int, Fields | None] = {row: None for row in absent if digests[row] in exported}
    olds = [row for row, old in absent.items() if row in changed or old.get(IMPORTED) == mark(old)]

    # Viewers give annotations no lasting identity, so an edit is known by its overlap.
    matched, successors, _ = match(sheet.boxes[olds], plane.boxes(new), MIN_IOU)
    ancestors = {index: olds[old] for index, old in zip(successors, matched, strict=True)}
    added, edits = [], 0
    for index, annotation in enumerate(new):
        row = ancestors.get(index)
        result = _edited(plane, {} if row is None else absent[row], annotation, path)
        result[IMPORTED] = mark(result)
        if row is not None:
            changed[row], edits = result, edits + (result != absent[row])
        elif digest(result) not in known:
            added.append(result)
    sheet.edit("Import", changed, added)
    if not sheet.is_saved:
        home.save(sheet.unsaved())
    return Imported(len(added), edits, list(changed.values()).count(None))


def _read_back(home: Home, plane: Plane, path: Path) -> tuple[list[Fields], Fields]:
    """The file's annotations, and the record of its export."""
    recording, document = home.recording, load_document(whole_file(path), "global")
    record = document["global"].get(EXPORTED)
    if not isinstance(record, dict) or not isinstance(record.get("annotations"), list):
        raise InputError(f"{path}: was not written by `export`, or has lost its {EXPORTED}")
    if record.get("fingerprint") != home.fingerprint:
        raise InputError(f"{path}: was exported from another recording than {recording.name}")
    samples = recording.source.streams[0].samples
    stream = described_stream(samples, document, ReadOptions(), path)
    if (stream.sample_rate, stream.segments[0].frequency) != (plane.rate, plane.centre_at(0)):
        raise InputError(f"{path}: its rate or centre differs from that of {recording.name}")
    return list(map(from_first_sample, stream.annotations)), record


def _at_one_tuning(plane: Plane, annotation: Mapping[str, Any], back: bool = False) -> Fields:
    shift = float(plane.centre_at(0) - plane.centre_at(annotation["core:sample_start"]))
    edges = [key for key in _EDGES if annotation.get(key) is not None]
    return {**annotation, **{key: annotation[key] + (-shift if back else shift) for key in edges}}


def _rounded_place(annotation: Mapping[str, Any]) -> list[int | None]:
    return [None if annotation.get(key) is None else round(annotation[key]) for key in _PLACE]


def _digest(annotation: Mapping[str, Any]) -> str:
    """Of what a viewer lets one edit."""
    texts = {key: annotation.get(key) or "" for key in _TEXTS}
    seen = {"place": _rounded_place(annotation), "name": name_of(annotation), **texts}
    return hashlib.sha256(identity(seen).encode()).hexdigest()[:16]


def _edited(plane: Plane, old: Fields, new: Fields, path: Path) -> Fields:
    """Fields that the viewer dropped come back."""
    result = {key: value for key, value in old.items() if key not in _TEXTS}
    result |= {key: value for key, value in new.items() if key not in old or key in _TEXTS}
    if _rounded_place(old) != _rounded_place(new):
        if not (place := plane.place(Box(*plane.boxes([new])[0]))):
            start = new["core:sample_start"]
            raise InputError(f"{path}: the annotation at sample {start} lies outside the recording")
        result = moved(result, place)
    # Some versions of IQEngine edit the description as the name.
    name = name_of(new) or str(new.get("core:description") or "")
    return by_hand(result) if name == name_of(old) else named(result, name)
