"""Keeps the files and the metadata for a `sample_writer`."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from gnuradio import gr

from arraylab.errors import InputError
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.growing import GrowingRecording, check_new_pair
from arraylab.recording.metadata import DATA, META, Fields, sigmf_file
from arraylab.recording.timeline import format_datetime
from arraylab.signals import Signal

from .arraylearn_python import sample_writer

CLIPPED = "arraylearn:clipped_samples"

# These keep one pair's metadata well within what readers accept.
MOST_CAPTURES = 20_000
MOST_ANNOTATIONS = 100_000
SAVING_SHARE = 0.05  # of the time, at most, goes on rewriting annotations
LEAST_SAVING_INTERVAL = 1.0


@dataclass
class _Part:
    """One pair of files. SigMF allows it one sample rate."""

    recording: GrowingRecording
    sample_rate: float
    first_sample: int
    clipped_before: list[int]
    lost: int = 0


class SigmfFiles:
    """Its methods are called from the blocks' threads, so they log errors and keep the first."""

    def __init__(self, base: Path, fields: Fields, capture_fields: Fields, overwrite: bool) -> None:
        check_new_pair(base, overwrite)
        self.error: Exception | None = None
        self._base, self._overwrite = sigmf_file(base, META), overwrite
        self._fields, self._capture_fields = fields, capture_fields
        self._parts: list[_Part] = []
        self._lock = Lock()
        self._log = gr.logger("sigmf_sink")
        self._unsaved: list[Signal] = []
        self._next_save = 0.0

    @property
    def paths(self) -> list[Path]:
        return [part.recording.path for part in self._parts]

    def begin_capture(self, capture: sample_writer.capture, totals: sample_writer.totals) -> int:
        with self._guard():
            part = self._parts[-1] if self._parts else None
            if (
                part is None
                or part.sample_rate != capture.sample_rate
                or len(part.recording.captures) == MOST_CAPTURES
            ):
                self._close(totals)
                part = self._new_part(capture, totals)
            else:
                part.lost += capture.lost_before
                part.recording.fields.pop(CLIPPED, None)  # It would be stale after a kill.
            start = totals.samples - part.first_sample
            entry = {
                "core:sample_start": start,
                "core:global_index": start + part.lost,
                "core:frequency": capture.frequency or None,
                "core:datetime": capture.time_ns and format_datetime(capture.time_ns),
                "arraylearn:gain_db": capture.gain,
            }
            file = part.recording.data_file()
            part.recording.add_capture(_known(entry) | self._capture_fields)
            return file
        return -1

    def stop(self, totals: sample_writer.totals, errno: int) -> None:
        with self._guard():
            if errno:
                name = sigmf_file(self._parts[-1].recording.path, DATA)
                self._fail(InputError(f"{name}: cannot write: {os.strerror(errno)}"))
            self._close(totals)
        self.save_annotations()

    def annotate(self, signal: Signal) -> None:
        with self._lock:
            self._unsaved.append(signal)
        if time.monotonic() > self._next_save:
            self.save_annotations()

    def save_annotations(self) -> None:
        with self._guard():
            began = time.monotonic()
            for part in reversed(self._parts):
                self._annotate_part(part)
            taken = time.monotonic() - began
            self._next_save = began + max(taken / SAVING_SHARE, LEAST_SAVING_INTERVAL)

    def _annotate_part(self, part: _Part) -> None:
        first, recording = part.first_sample, part.recording
        signals = [signal for signal in self._unsaved if signal.sample_start >= first]
        self._unsaved = [signal for signal in self._unsaved if signal.sample_start < first]
        room = MOST_ANNOTATIONS - len(recording.annotations)
        if not (signals and room):
            return
        recording.annotations += [
            signal._replace(sample_start=signal.sample_start - first).to_annotation()
            for signal in signals[:room]
        ]
        recording.save()
        if len(signals) >= room:
            self._log.warn(
                f"{recording.path}: is full at {MOST_ANNOTATIONS:,} annotations; "
                "a Detection Sink has no limit"
            )

    def _new_part(self, capture: sample_writer.capture, totals: sample_writer.totals) -> _Part:
        base = self._base
        if self._parts:
            base = base.with_stem(f"{base.stem}-{len(self._parts) + 1}")
        described = {
            "core:sample_rate": capture.sample_rate or None,
            "core:hw": capture.radio or None,
        }
        fields = self._fields | _known(described)
        sample_bytes = parse_datatype(fields["core:datatype"], "datatype").sample_bytes
        row_bytes = sample_bytes * fields["core:num_channels"]
        recording = GrowingRecording(base, fields, row_bytes, self._overwrite)
        self._parts.append(_Part(recording, capture.sample_rate, totals.samples, totals.clipped))
        return self._parts[-1]

    def _close(self, totals: sample_writer.totals) -> None:
        if self._parts:
            part = self._parts[-1]
            part.recording.fields[CLIPPED] = [
                now - before
                for now, before in zip(totals.clipped, part.clipped_before, strict=True)
            ]
            part.recording.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            self._log.error(str(error))


def _known(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}
