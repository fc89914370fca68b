"""The SigMF metadata that goes into a compressed file, and comes out of it."""

from arraylab.recording import Recording
from arraylab.recording.annotating import describe_stream
from arraylab.recording.fields import STORAGE_KEYS
from arraylab.recording.geometry import regroup
from arraylab.recording.metadata import Fields, identity


def describe(recording: Recording) -> tuple[Fields, Fields]:
    """One interleaved recording's metadata, and the original's fields that have no place in it."""
    streams, picked = recording.source.streams, recording.options.channels
    documents = [describe_stream(stream, recording) for stream in streams]
    first = min(picked[0], len(streams) - 1) if picked else 0
    document = documents[first]
    fields = {**recording.source.collection_fields, **document["global"]}
    original = {key: fields.pop(key) for key in STORAGE_KEYS if key in fields}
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
        regroup(recording, fields, captures, streams[first].annotation_origin)
    return {**document, "global": fields, "captures": captures, "annotations": labels}, original
