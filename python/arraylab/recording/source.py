"""What every format is parsed into."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from arraylab.recording.datatypes import Datatype
from arraylab.recording.storage import Region, Samples
from arraylab.recording.timeline import Segment


class SampleStore(Protocol):
    """Samples, however they are kept. `storage.SampleFile` explains the members."""

    region: Region
    datatype: Datatype
    num_channels: int
    num_samples: int
    spare_bytes: int

    def read_into(
        self, start: int, channels: Sequence[int], outputs: Sequence[Samples]
    ) -> None: ...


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

    samples: SampleStore
    sample_rate: float | None = None
    segments: Sequence[Segment] = (Segment(0),)
    notes: Sequence[str] = ()
    annotations: Sequence[Annotation] = ()
    annotation_origin: int = 0  # the index that annotations give the first sample
    metadata: Mapping[str, Any] = field(default_factory=dict)  # SigMF only
    overruled: Datatype | None = None  # the file's own type, if the user gave another
    metadata_path: Path | None = None  # resolved; the archive, for a member of one

    @property
    def declared_captures(self) -> list[dict[str, Any]]:
        """SigMF's capture objects, as the file has them."""
        return self.metadata.get("captures") or []

    def declared_start(self, capture: Mapping[str, Any]) -> int:
        return max(capture["core:sample_start"] - self.annotation_origin, 0)

    def declared_capture_at(self, sample: int) -> dict[str, Any]:
        index = bisect_right(self.declared_captures, sample, key=self.declared_start)
        return self.declared_captures[index - 1] if index else {}


@dataclass(frozen=True)
class Source:
    """The streams that make one recording, in antenna order."""

    path: Path
    kind: str
    streams: Sequence[Stream]
    collection_fields: Mapping[str, Any] = field(default_factory=dict)
