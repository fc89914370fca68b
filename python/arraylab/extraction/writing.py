"""Extracted signals as single-channel SigMF."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from arraylab._core import default_threads
from arraylab.arrays import Complexes
from arraylab.extraction.baseband import Baseband, OutputRate
from arraylab.extraction.excerpts import of_row
from arraylab.files import reporting_os_errors
from arraylab.recording import Recording, fields
from arraylab.recording.metadata import DATA, META, dump_metadata
from arraylab.recording.writing import new_recording
from arraylab.signals import Signal
from arraylab.workers import in_order

MAX_WAITING = 256


def write_basebands(
    recording: Recording,
    basebands: Sequence[Baseband],
    out: Path,
    overwrite: bool = False,
    signal: Signal | None = None,
    advance: Callable[[int], object] | None = None,
) -> Path:
    """Each is a capture. With `advance`, which hears of the samples read, reading is threaded."""
    with new_recording(out, overwrite=overwrite, source=recording) as (draft,):
        with draft.data.open("wb") as file:
            for baseband in basebands:
                for block in (
                    _read_ahead(recording, baseband, advance)
                    if advance
                    else baseband.blocks(recording.read)
                ):
                    file.write(block.data)
        draft.document = _describe(recording, basebands, signal)
    return draft.path


def _read_ahead(
    recording: Recording, baseband: Baseband, advance: Callable[[int], object]
) -> Iterator[Complexes]:
    pieces = baseband.pieces()
    for number, samples in enumerate(in_order(lambda piece: recording.read(*piece), pieces), 1):
        yield baseband.process(samples, number == len(pieces))
        advance(samples.shape[1])


class RowWriter:
    """Writes a pair for each row that it is given, while the detector goes on."""

    def __init__(
        self, recording: Recording, folder: Path, rate: OutputRate, overwrite: bool
    ) -> None:
        self._recording, self._folder, self._rate, self._overwrite = (
            recording,
            folder,
            rate,
            overwrite,
        )
        self._pool, self._waiting = ThreadPoolExecutor(default_threads()), deque[Future[int]]()
        self._names: set[str] = set()
        self.written = self.too_wide = self.non_finite = 0

    def add(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            if not self._rate.holds(signal.bandwidth, self._recording.require_sample_rate()):
                self.too_wide += 1
                continue
            name = f"{signal.sample_start:012d}-{signal.centre:.0f}Hz"
            while name in self._names:
                name += "+"
            self._names.add(name)
            self._waiting.append(self._pool.submit(self._write, signal, self._folder / name))
            self._collect(MAX_WAITING)

    def close(self, abandon: bool = False) -> None:
        self._pool.shutdown(cancel_futures=abandon)
        self._collect(0)

    def _collect(self, keep: int) -> None:
        while len(self._waiting) > keep:
            if not (job := self._waiting.popleft()).cancelled():
                self.non_finite += job.result()
                self.written += 1

    def _write(self, signal: Signal, out: Path) -> int:
        recording, rate = self._recording, self._recording.require_sample_rate()
        output_rate = self._rate.of(signal.bandwidth, rate)
        baseband = Baseband(of_row(recording, signal), recording.num_channels, rate, output_rate)
        if self._overwrite:
            write_basebands(recording, [baseband], out, True, signal)
        else:
            _write_new(
                out, baseband.blocks(recording.read), _describe(recording, [baseband], signal)
            )
        return baseband.non_finite


def _write_new(base: Path, blocks: Iterable[Complexes], document: dict[str, Any]) -> None:
    """It replaces nothing, so it needs none of the checks that take longer than a burst does."""
    data, meta = f"{base}{DATA}", f"{base}{META}"
    contents: list[Iterable[Any]] = [blocks, [dump_metadata(document, base)]]
    with reporting_os_errors(base, "write"), ExitStack() as undo:
        os.makedirs(base.parent, exist_ok=True)
        for path, parts in zip((data, meta), contents, strict=True):
            with open(path, "xb") as file:
                undo.callback(os.remove, path)
                file.writelines(parts)
        undo.pop_all()


def _describe(
    recording: Recording, basebands: Sequence[Baseband], signal: Signal | None
) -> dict[str, Any]:
    rate, output_rate, start = recording.require_sample_rate(), basebands[0].output_rate, 0
    captures, annotations = [], []
    for baseband in basebands:
        excerpt, count = baseband.excerpt, baseband.count
        capture = recording.capture_at(excerpt.start)
        time_ns = capture.time_at(excerpt.start - capture.sample_start, rate)
        captures.append(fields.capture_fields(start, excerpt.middle, time_ns))
        captures[-1]["arraylearn:source_sample_start"] = excerpt.start
        annotations.append(fields.annotation_fields(start, count, excerpt.lower, excerpt.upper))
        start += count
    if signal:  # Its own row, on the output's samples.
        first = round((signal.sample_start - excerpt.start) * output_rate / rate)
        count = min(max(round(signal.sample_count * output_rate / rate), 1), start - first)
        annotations = [signal._replace(sample_start=first, sample_count=count).to_annotation()]
    description = f"Beamformed from {Path(recording.name).name}"
    own = fields.global_fields(
        "cf32_le", 1, output_rate, recorder=fields.RECORDER, description=description
    )
    decimation = rate / output_rate
    own["arraylearn:decimation"] = (
        round(decimation) if abs(decimation - round(decimation)) < 1e-9 else decimation
    )
    return {"global": own, "captures": captures, "annotations": annotations}
