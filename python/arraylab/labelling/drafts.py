"""The detector's boxes for a stretch of a recording, less what is boxed already."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arraylab.detection.detector import Detector
from arraylab.detection.offline import batches, remarks, stream_for
from arraylab.labelling.boxes import Box
from arraylab.labelling.sheet import Sheet
from arraylab.recording import Recording
from arraylab.recording.metadata import Fields
from arraylab.signals import Signal
from arraylab.spectral.bands import iou

SAME_BAND_IOU = 0.4


class Found(NamedTuple):
    share: float  # of the stretch that is done
    signals: list[Signal]
    remarks: list[str]


def detect_within(recording: Recording, detector: Detector, view: Box) -> Iterator[Found]:
    """Over whole frames, since training takes a frame with any label to be fully labelled."""
    stream = stream_for(recording, detector)
    for batch, read in batches(recording, detector.shape.samples):
        if batch[0].start >= view.end:
            break
        if frames := [f for f in batch if view.start - f.length < f.start < view.end]:
            ended = stream.process(frames, read).ended
            share = (frames[-1].start - view.start) / (view.end - view.start)
            yield Found(max(share, 0), [heard.signal for heard in ended], [])
    yield Found(1, [heard.signal for heard in stream.flush().ended], list(remarks(stream)))


def not_yet_boxed(sheet: Sheet, signals: list[Signal], frame_samples: int) -> list[Fields]:
    """Of a long signal that is boxed in part, the rest."""
    drafts = [signal.to_annotation() for signal in signals]
    boxes, new = sheet.plane.boxes(drafts), []
    if not drafts:
        return []
    stretch = Box(boxes[:, 0].min(), boxes[:, 1].max(), -np.inf, np.inf)
    rows = sheet.touching(stretch)
    rows = rows[np.array(["core:freq_lower_edge" in sheet.fields[row] for row in rows], bool)]
    known = sheet.boxes[rows[np.argsort(sheet.boxes[rows, 0])]]
    for draft, box in zip(drafts, boxes, strict=True):
        others = known[(known[:, 0] < box[1]) & (known[:, 1] > box[0])]
        others = others[iou(box[None, 2:], others[:, 2:])[0] >= SAME_BAND_IOU]
        starts = np.maximum.accumulate(np.append(box[0], others[:, 1]))
        counts = np.append(others[:, 0], box[1]) - starts
        is_left = counts >= min(frame_samples, 0.7 * (box[1] - box[0]))
        new += [
            draft | {"core:sample_start": int(start), "core:sample_count": int(count)}
            for start, count in zip(starts[is_left], counts[is_left], strict=True)
        ]
    return new
