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
from arraylab.files import GrowingOutput
from arraylab.recording import fields
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.growing import GrowingRecording, next_part
from arraylab.recording.metadata import DATA, Fields, sigmf_file
from arraylab.recording.writing import check_new_recording, other_files, pair_files, remove_files
from arraylab.signals import Signal

from .arraylearn_python import sample_writer
from .scheduler import lifetimes

# These keep one pair's metadata well within what readers accept.
MAX_CAPTURES = 20_000
MAX_ANNOTATIONS = 100_000
SAVING_SHARE = 0.05  # of the time, at most, goes on rewriting annotations
MIN_SAVING_INTERVAL = 1.0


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

    def __init__(
        self,
        path: Path,
        datatype: str,
        num_channels: int,
        description: str,
        geometry: Fields,
        overwrite: bool,
    ) -> None:
        (meta,) = check_new_recording(path, overwrite=overwrite)
        self.error: Exception | None = None
        self._output = GrowingOutput(meta, overwrite, pair_files)  # the first part's
        self._datatype, self._num_channels = datatype, num_channels
        self._description, self._geometry = description, geometry
        self._run_failed = lifetimes.watch_for_failure()
        self._has_replaced = False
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
                or len(part.recording.captures) == MAX_CAPTURES
            ):
                self._close(totals)
                part = self._new_part(capture, totals)
            else:
                part.lost += capture.lost_before
                part.recording.fields.pop(fields.CLIPPED, None)  # It would be stale after a kill.
            start = totals.samples - part.first_sample
            entry = fields.capture_fields(
                start,
                capture.frequency or None,
                capture.time_ns,
                lost=part.lost,
                gain_db=capture.gain,
            )
            file = part.recording.data_file()
            part.recording.add_capture(entry | self._geometry)
            return file
        return -1

    def stop(self, totals: sample_writer.totals, errno: int) -> None:
        with self._guard():
            if errno:
                name = sigmf_file(self._parts[-1].recording.path, DATA)
                self._fail(InputError(f"{name}: cannot write: {os.strerror(errno)}"))
            self._close(totals)
        self.save_annotations()
        with self._guard():
            self._finish()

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
            self._next_save = began + max(taken / SAVING_SHARE, MIN_SAVING_INTERVAL)

    def _annotate_part(self, part: _Part) -> None:
        first, recording = part.first_sample, part.recording
        signals = [signal for signal in self._unsaved if signal.sample_start >= first]
        self._unsaved = [signal for signal in self._unsaved if signal.sample_start < first]
        room = MAX_ANNOTATIONS - len(recording.annotations)
        if not (signals and room):
            return
        recording.annotations += [
            signal._replace(sample_start=signal.sample_start - first).to_annotation()
            for signal in signals[:room]
        ]
        recording.save()
        if len(signals) >= room:
            self._log.warn(
                f"{recording.path}: is full at {MAX_ANNOTATIONS:,} annotations; "
                "a Detection Sink has no limit"
            )

    def _new_part(self, capture: sample_writer.capture, totals: sample_writer.totals) -> _Part:
        own = fields.global_fields(
            self._datatype,
            self._num_channels,
            capture.sample_rate or None,
            recorder=fields.RECORDER,
            description=self._description or None,
            hardware=capture.radio or None,
        )
        output = self._output
        output.open()
        if self._parts:
            first = self._parts[0].recording
            if fields.SERIES not in first.fields:
                first.fields[fields.SERIES] = os.urandom(8).hex()
                first.save()
            own[fields.SERIES] = first.fields[fields.SERIES]
            if len(self._parts) > 1:
                self._parts[-1].recording.output.close()
            output = GrowingOutput(next_part(output.place), False, pair_files)
            output.open()
        row_bytes = parse_datatype(self._datatype, "").sample_bytes * self._num_channels
        recording = GrowingRecording(output, own, row_bytes)
        self._parts.append(_Part(recording, capture.sample_rate, totals.samples, totals.clipped))
        return self._parts[-1]

    def _finish(self) -> None:
        """Takes the place of the recording that had this name, unless the run failed."""
        output, succeeded = self._output, not (self.error or self._run_failed())
        try:
            if self._parts and succeeded and not self._has_replaced:
                self._has_replaced = True
                own = {path for part in self._parts for path in pair_files(part.recording.path)}
                remove_files(set(other_files(output.path)) - own)
                for part in self._parts[1:] if output.place != output.path else ():
                    part.recording.output.replace(next_part(output.path))
            output.finish(succeeded, self._log.warn)
        finally:
            for part in self._parts[:1] + self._parts[-1:]:
                part.recording.output.close()

    def _close(self, totals: sample_writer.totals) -> None:
        if self._parts:
            part = self._parts[-1]
            part.recording.fields[fields.CLIPPED] = clipped = [
                now - before
                for now, before in zip(totals.clipped, part.clipped_before, strict=True)
            ]
            part.recording.close()
            if any(clipped) and self._datatype == "ci16_le":
                self._log.warn(f"{part.recording.path}: {sum(clipped):,} samples were clipped")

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
