"""SigMF's JSON files: their names, and loading and saving them within the limits."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.storage import Region
from arraylab.recording.timeline import format_datetime, parse_datetime

META, DATA, COLLECTION, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf-collection", ".sigmf"
SIGMF_VERSION = "1.2.0"
GEOMETRY, UNKNOWN_POINT = "spatial:element_geometry", {"unknown": True}
_START = itemgetter("core:sample_start")
_EXTENSION_VERSIONS = {"spatial": "1.1.0", "arraylearn": "1.1.0"}

Fields = dict[str, Any]


def sigmf_file(path: Path, suffix: str) -> Path:
    """The recording's file with this suffix. Other dots are part of its name."""
    stem = path.stem if path.suffix in (META, DATA, COLLECTION, ARCHIVE) else path.name
    return path.parent / (stem + suffix)


def load_document(region: Region, section: str) -> Fields:
    """Load a JSON object that has the object `section`."""
    limits.check_count(region.size, limits.MAX_METADATA_BYTES, "metadata bytes", region.name)
    return parse_document(region.read(region.size), section, region.name)


def parse_document(text: bytes, section: str, file: Path) -> Fields:
    _check_text(text, file)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: is not valid JSON: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get(section), dict):
        raise InputError(f'{file}: is not SigMF metadata: it has no "{section}" object')
    return document


def object_list(parent: Mapping[str, Any], key: str, file: Path) -> list[Fields]:
    entries = [] if parent.get(key) is None else parent[key]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f'{file}: "{key}" must be a list of objects')
    limits.check_count(len(entries), limits.MAX_ENTRIES, key, file)
    return entries


def identity(annotation: Mapping[str, Any]) -> str:
    """Equal for annotations that say the same."""
    return json.dumps(dict(annotation), sort_keys=True, default=_from_numpy)


def dump_json(document: Mapping[str, Any], file: Path) -> bytes:
    text = (json.dumps(document, indent=2, default=_from_numpy) + "\n").encode()
    _check_text(text, file)  # never write what could not be read back
    return text


def dump_metadata(document: Mapping[str, Any], file: Path) -> bytes:
    """Serialise a recording's metadata, put in the form that SigMF requires."""
    fields = {"core:version": SIGMF_VERSION, **without_nulls(document["global"])}
    captures, annotations = (
        sorted(map(without_nulls, object_list(document, key, file)), key=_START)
        for key in ("captures", "annotations")
    )
    captures = [dict(capture) for capture in captures]
    for capture in captures:
        if (text := capture.get("core:datetime")) == "":
            del capture["core:datetime"]
        elif text and text[10:11] + text[-1] != "TZ":
            capture["core:datetime"] = format_datetime(parse_datetime(text, str(file))[0])
    namespaces = _namespaces([fields, *captures, *annotations])
    if "spatial" in namespaces:
        channels = fields.get("core:num_channels", 1)
        fields.setdefault("spatial:channel_index", 0)
        is_whole = fields.setdefault("spatial:num_elements", channels) == channels
        for capture in captures if is_whole else ():  # otherwise a collection has the geometry
            capture.setdefault(GEOMETRY, fields.get(GEOMETRY) or [UNKNOWN_POINT] * channels)
    _declare_extensions(fields, namespaces, file)
    return dump_json(
        {**document, "global": fields, "captures": captures, "annotations": annotations}, file
    )


def dump_collection(fields: Mapping[str, Any], file: Path) -> bytes:
    complete = {"core:version": SIGMF_VERSION, **fields}
    _declare_extensions(complete, _namespaces([complete]), file)
    return dump_json({"collection": complete}, file)


def uses_extension(document: Mapping[str, Any], name: str) -> bool:
    lists = (document.get(key) or () for key in ("captures", "annotations"))
    return name in _namespaces(chain([document["global"]], *lists))


def _namespaces(objects: Iterable[Mapping[str, Any]]) -> set[str]:
    return {key.partition(":")[0] for key in set[str]().union(*objects) if ":" in key}


def _declare_extensions(fields: Fields, namespaces: set[str], file: Path) -> None:
    declared = object_list(fields, "core:extensions", file)
    known = ["core", *(extension.get("name") for extension in declared)]
    fields["core:extensions"] = declared + [
        {"name": name, "version": _EXTENSION_VERSIONS.get(name, "1.0.0"), "optional": True}
        for name in sorted(namespaces)
        if name not in known
    ]


def without_nulls(fields: Fields) -> Fields:
    """Some programs write null for a core field that they do not know."""
    if None not in fields.values():
        return fields
    return {k: v for k, v in fields.items() if v is not None or not k.startswith("core:")}


def _check_text(text: bytes, file: Path) -> None:
    limits.check_count(len(text), limits.MAX_METADATA_BYTES, "metadata bytes", file)
    # Counted before parsing, when an empty object still takes two bytes and not seventy.
    containers = text.count(b"{") + text.count(b"[")
    limits.check_count(containers, limits.MAX_JSON_CONTAINERS, "JSON objects and lists", file)


def _from_numpy(value: Any) -> Any:
    return value.tolist()
