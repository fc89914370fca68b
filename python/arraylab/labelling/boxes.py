"""Annotations as boxes on a spectrogram, and what an edit does to their other fields."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.recording import Annotation, Recording
from arraylab.recording.fields import annotation_fields
from arraylab.recording.metadata import Fields, without_nulls
from arraylab.signals import GENERATOR, UNKNOWN, UNNAMED, Signal

BY_HAND = "gr-arraylearn (by hand)"
BY_CLUSTER = "gr-arraylearn (model-labelled, named by cluster)"

_EDITED = ", edited by hand"
_MEASURED = {"spatial:signal_azimuth"} | {
    f"arraylearn:{name}" for name in Signal._fields if name != "line"
}


class Box(NamedTuple):
    """In samples, and in Hz from the centre, so that a retune does not move the picture."""

    start: float
    end: float
    lower: float
    upper: float


class Plane:
    """A recording's extent in time and frequency, and its tunings."""

    def __init__(self, recording: Recording) -> None:
        self.rate = recording.require_sample_rate()
        self.whole = Box(0, recording.num_samples, -self.rate / 2, self.rate / 2)
        runs = np.array([(run.sample_start, run.frequency or 0.0) for run in recording.captures])
        self.retunes, self._centres = runs[np.diff(runs[:, 1], prepend=np.inf) != 0].T
        self._ends = np.append(self.retunes[1:], recording.num_samples)
        self._capture_ends = np.append(runs[1:, 0], recording.num_samples)

    def centre_at(self, samples: Any) -> Any:
        return self._centres[self._tuning_at(samples)]

    def only_centre(self, view: Box) -> float | None:
        first, last = self._tuning_at([view.start, view.end - 1])
        return float(self._centres[first]) if first == last else None

    def boxes(self, annotations: Sequence[Mapping[str, Any]]) -> Floats:
        """[annotations, 4]. One with no edges fills the band, and one with no count its capture."""
        keys = "sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge"
        boxes = np.array([[each.get(f"core:{key}") for key in keys] for each in annotations], float)
        starts, counts, edges = (boxes := boxes.reshape(-1, 4))[:, 0], boxes[:, 1], boxes[:, 2:]
        ends = self._capture_ends[np.searchsorted(self._capture_ends[:-1], starts, "right")]
        boxes[:, 1] = np.where(np.isnan(counts), ends, starts + counts)
        boxes[:, 2:] = np.sort(edges) - self.centre_at(starts)[:, None]
        boxes[np.isnan(edges).any(axis=1), 2:] = self.whole[2:]
        return boxes

    def place(self, box: Box) -> Fields | None:
        """The fields of the part that lies in the band and in its middle's tuning, if any does."""
        tuning = self._tuning_at((box.start + box.end) / 2)
        start, end = np.clip(box[:2], self.retunes[tuning], self._ends[tuning]).round().tolist()
        edges = np.clip(box[2:], *self.whole[2:]) + self._centres[tuning]
        lower, upper = edges.round(3).tolist()
        if start < end and lower < upper:
            return annotation_fields(int(start), int(end - start), lower, upper)
        return None

    def _tuning_at(self, samples: Any) -> Any:
        return np.searchsorted(self.retunes[1:], samples, "right")


def from_first_sample(annotation: Annotation) -> Fields:
    """Its fields, without `core:offset` in its start."""
    return without_nulls({**annotation.fields, "core:sample_start": annotation.sample_start})


def name_of(annotation: Mapping[str, Any]) -> str:
    name = annotation.get("core:label")
    return "" if name in (None, UNNAMED, UNKNOWN) else str(name)


def is_draft(annotation: Mapping[str, Any]) -> bool:
    """Whether it is the detector's, and no person has looked at it singly."""
    return annotation.get("core:generator") in (GENERATOR, BY_CLUSTER)


def by_hand(annotation: Mapping[str, Any]) -> Fields:
    """Another program keeps its credit."""
    maker = annotation.get("core:generator")
    if not maker or maker == BY_HAND or is_draft(annotation):
        return {**annotation, "core:generator": BY_HAND}
    return {**annotation, "core:generator": str(maker).removesuffix(_EDITED) + _EDITED}


def moved(annotation: Mapping[str, Any], place: Mapping[str, Any]) -> Fields:
    """What the detector measured in the old box is not true of the new one."""
    stale = _MEASURED if "arraylearn:confidence" in annotation else ()
    return by_hand({**{key: annotation[key] for key in annotation if key not in stale}, **place})


def named(annotation: Mapping[str, Any], name: str, by_cluster: bool = False) -> Fields:
    fields = {**annotation, "core:label": name or UNNAMED}
    fields.pop("arraylearn:label_confidence", None)
    if by_cluster and is_draft(annotation):
        return fields | {"core:generator": BY_CLUSTER if name else GENERATOR}
    return by_hand(fields)
