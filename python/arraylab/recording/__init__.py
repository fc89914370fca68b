"""Reading SigMF, File Sink and File Meta Sink recordings, and writing SigMF."""

from arraylab.recording.annotating import check_annotation_target, write_annotated
from arraylab.recording.opening import RecordingLike, find_recordings, open_recording
from arraylab.recording.options import ReadOptions
from arraylab.recording.reader import Recording
from arraylab.recording.source import Annotation
from arraylab.recording.timeline import Capture
from arraylab.recording.writing import write_sigmf

__all__ = [
    "Annotation",
    "Capture",
    "ReadOptions",
    "Recording",
    "RecordingLike",
    "check_annotation_target",
    "find_recordings",
    "open_recording",
    "write_annotated",
    "write_sigmf",
]
