"""Reading recordings in the formats that SDR programs write, and writing SigMF."""

from arraylab.recording.annotating import check_annotation_target, write_annotated
from arraylab.recording.opening import RecordingLike, find_recordings, open_recording
from arraylab.recording.options import ReadOptions
from arraylab.recording.reader import Recording
from arraylab.recording.source import Annotation
from arraylab.recording.streaming import SampleStream, open_stream
from arraylab.recording.timeline import Capture
from arraylab.recording.writing import write_sigmf

__all__ = [
    "Annotation",
    "Capture",
    "ReadOptions",
    "Recording",
    "RecordingLike",
    "SampleStream",
    "check_annotation_target",
    "find_recordings",
    "open_recording",
    "open_stream",
    "write_annotated",
    "write_sigmf",
]
