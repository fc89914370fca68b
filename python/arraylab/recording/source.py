"""What every format is parsed into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arraylab.recording.storage import SampleFile
from arraylab.recording.timeline import Segment


@dataclass(frozen=True)
class Annotation:
    """A label, counted from the recording's first sample and clipped to its last."""

    sample_start: int
    sample_count: int
    freq_lower_edge: float | None
    freq_upper_edge: float | None
    fields: Mapping[str, Any]  # the whole SigMF annotation, as the file has it


@dataclass(frozen=True)
class Stream:
    """One file of samples and what is known about it."""

    samples: SampleFile
    sample_rate: float | None = None
    segments: Sequence[Segment] = (Segment(0),)
    notes: Sequence[str] = ()
    annotations: Sequence[Annotation] = ()
    annotation_origin: int = 0  # the index that annotations give the first sample
    metadata: Mapping[str, Any] = field(default_factory=dict)  # SigMF only
    metadata_path: Path | None = None  # resolved; the archive, for a member of one


@dataclass(frozen=True)
class Source:
    """The streams that make one recording, in antenna order."""

    path: Path
    kind: str
    streams: Sequence[Stream]
    collection_fields: Mapping[str, Any] = field(default_factory=dict)
