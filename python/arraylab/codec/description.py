"""The SigMF metadata that goes into a compressed file, and comes out of it."""

from arraylab.recording import Recording
from arraylab.recording.annotating import describe_stream
from arraylab.recording.metadata import PHASES, Fields, identity

# These describe the bytes of the original files, and would be false of any others.
_STORAGE = (
    *("core:datatype", "core:sha512", "core:dataset", "core:trailing_bytes"),
    *("core:metadata_only", "core:collection", "core:streams"),
)
_GEOMETRY, _PHASE = "spatial:element_geometry", "spatial:phase_offset"


def describe(recording: Recording) -> tuple[Fields, Fields]:
    """One interleaved recording's metadata, and the original's fields that have no place in it."""
    streams, picked = recording.source.streams, recording.options.channels
    documents = [describe_stream(stream, recording) for stream in streams]
    document = documents[min(picked[0], len(streams) - 1) if picked else 0]
    fields = {**recording.source.collection_fields, **document["global"]}
    original = {key: fields.pop(key) for key in _STORAGE if key in fields}
    fields["core:num_channels"] = recording.num_channels
    captures = [
        {key: value for key, value in capture.items() if key != "core:header_bytes"}
        for capture in document["captures"]
    ]
    labels = [label for each in documents for label in each.get("annotations") or ()]
    if recording.source.collection_fields:  # A member's field may have hidden one of these.
        original["collection"] = dict(recording.source.collection_fields)
    if len(streams) > 1:
        original["streams"] = documents
        labels = list({identity(label): label for label in labels}.values())
    if picked:
        original["channels"] = list(picked)
    if picked or len(streams) > 1:
        _regroup_antennas(recording, documents, fields, captures)
    return {**document, "global": fields, "captures": captures, "annotations": labels}, original


def _regroup_antennas(
    recording: Recording, documents: list[Fields], fields: Fields, captures: list[Fields]
) -> None:
    """Makes what is said of each antenna fit the channels that are now interleaved."""
    points: list[object] = []
    phases: list[object] = []
    for stream, document in zip(recording.source.streams, documents, strict=True):
        count, own = stream.samples.num_channels, document["global"]
        places = (*document["captures"], own, recording.source.collection_fields)
        listed: list[object] = next(
            (p[_GEOMETRY] for p in places if isinstance(p.get(_GEOMETRY), list)), []
        )
        first = 0 if len(listed) == count else own.get("spatial:channel_index", len(points))
        mine = listed[first:] if isinstance(first, int) else []
        points += [*mine, *[None] * count][:count]
        shared = [document["captures"][0].get(_PHASE) or 0] * count
        phases += [*(own[PHASES] if isinstance(own.get(PHASES), list) else []), *shared][:count]
    channels = recording.options.channels or range(len(points))
    points, phases = ([values[channel] for channel in channels] for values in (points, phases))
    for entry in (fields, *captures):
        if entry.pop(_GEOMETRY, None) and None not in points:
            entry[_GEOMETRY] = points
    if any(phases) or PHASES in fields:
        fields[PHASES] = phases
        for capture in captures:
            capture.pop(_PHASE, None)
    for key, value in (("spatial:num_elements", len(channels)), ("spatial:channel_index", 0)):
        if key in fields:
            fields[key] = value
