"""Cuts recordings into pieces that can be scanned apart, and joins their rows again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arraylab.arrays import Floats
from arraylab.detection.detector import Detector
from arraylab.detection.offline import remarks, scan, stream_for
from arraylab.detection.scoring import match
from arraylab.detection.stream import SignalStream
from arraylab.embedding.encoder import EMBEDDING_SIZE
from arraylab.emitters.bursts import Columns, concatenated, heard_columns, taken
from arraylab.errors import InputError
from arraylab.naming.classes import SHIPPED
from arraylab.recording import Recording
from arraylab.recording.compressed_format import is_damaged
from arraylab.recording.geometry import read_positions

PIECE_FRAMES = 4096
OVERLAP_FRAMES = 64  # that are scanned on each side too, so that a seam cuts no burst
SEAM_IOU = 0.3


class Stopped(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    """For `Detector` and `stream_for`."""

    detector: Mapping[str, Any]
    stream: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """From the arguments of `arraylab.detect`. Paths become absolute, for a cluster's sake."""
        values = {
            name: Path(value).absolute()
            if value and isinstance(value, str | Path) and name != "provider" and value != SHIPPED
            else value
            for name, value in sorted(given.items())
            if value is not None
        }
        detector = {
            name: values.pop(name) for name in signature(Detector).parameters.keys() & values
        }
        return cls(dict(sorted(detector.items())), values)


class Piece(NamedTuple):
    recording: Recording
    start: int
    end: int
    overlap: int


class Scanned(NamedTuple):
    rows: Columns  # from `heard_columns`
    notes: Sequence[str] = ()
    damaged: bool = False


def pieces_of(recording: Recording, frame: int) -> list[Piece]:
    """They depend on nothing but the recording, so neither do the results."""
    length, seams = PIECE_FRAMES * frame, [0]
    for place in range(length, recording.num_samples - length // 4, length):
        seams.append(place - (place - recording.capture_at(place).sample_start) % frame)
    spans = pairwise([*seams, recording.num_samples])
    return [Piece(recording, *span, OVERLAP_FRAMES * frame) for span in spans]


def scan_piece(
    piece: Piece,
    settings: Settings,
    detector: Detector | None = None,
    threads: int = 1,
    is_stopped: Callable[[], bool] = bool,
) -> Scanned:
    """Every row that touches it."""
    recording, notes = piece.recording, list[str]()
    stream = _stream(recording, detector or Detector(**settings.detector), settings, threads, notes)
    span = (
        max(piece.start - piece.overlap, 0),
        min(piece.end + piece.overlap, recording.num_samples),
    )
    for capture in recording.captures if stream.bearings else ():
        if stream.bearings and capture.sample_start < span[0]:  # A retune makes bearings stale.
            stream.bearings.finder.tune(capture.frequency or 0)
    tables, embedding_size = [], EMBEDDING_SIZE if stream.namer else 0
    for report in scan(recording, stream, span=span):
        if is_stopped():
            raise Stopped
        tables.append(heard_columns(report.ended, recording.num_channels, embedding_size))
    rows = concatenated(tables)
    starts, ends = _boxes(rows)[:, :2].T
    own = taken(rows, (starts < piece.end) & (ends > piece.start))
    return Scanned(own, [*notes, *remarks(stream)], is_damaged(recording.source))


def joined(scanned: Sequence[tuple[Piece, Columns]]) -> Columns:
    """One recording's rows, in the order of `detect`'s table. A piece may be missing."""
    done, rows = [], scanned[0][1]
    for (before, _), (piece, later) in pairwise(scanned):
        later = {name: column.copy() for name, column in later.items()}
        window = piece.start - piece.overlap, piece.start + piece.overlap
        old, new = _repeats(rows, later, window) if before.end == piece.start else ([], [])
        for first, second in zip(old, new, strict=True):
            start = rows["sample_start"][first]
            end = later["sample_start"][second] + later["sample_count"][second]
            if rows["sample_count"][first] > later["sample_count"][second]:
                for name, column in later.items():
                    column[second] = rows[name][first]
            later["sample_start"][second], later["sample_count"][second] = start, end - start
        done.append({name: np.delete(column, old, 0) for name, column in rows.items()})
        rows = later
    rows = concatenated([*done, rows])
    return taken(rows, np.lexsort((rows["freq_lower_edge"], rows["sample_start"], rows["line"])))


def _repeats(
    earlier: Columns, later: Columns, window: tuple[int, int]
) -> tuple[list[int], list[int]]:
    """The rows that are one signal, seen from both sides of a seam."""
    boxes = [_boxes(earlier), _boxes(later)]
    for each in boxes:
        each[:, :2] = each[:, :2].clip(*window)
    old, new = (np.flatnonzero(each[:, 1] > each[:, 0]) for each in boxes)
    first, second, _ = match(boxes[0][old], boxes[1][new], SEAM_IOU)
    return old[first].tolist(), new[second].tolist()


def _boxes(rows: Columns) -> Floats:
    starts, edges = rows["sample_start"], (rows["freq_lower_edge"], rows["freq_upper_edge"])
    return np.column_stack([starts, starts + rows["sample_count"], *edges])


def _stream(
    recording: Recording, detector: Detector, settings: Settings, threads: int, notes: list[str]
) -> SignalStream:
    """Bearings that were not asked for are given wherever the recording allows them.

    Embeddings cost a fifth more time, and add little to directions. One antenna has none of those.
    """
    options = {**settings.stream, "steering": True, "threads": threads}
    options["embeddings"] = recording.num_channels == 1
    stream = stream_for(recording, detector, **options)
    if stream.bearings or recording.num_channels < 2:
        return stream
    try:
        if read_positions(recording) is not None and all(c.frequency for c in recording.captures):
            return stream_for(recording, detector, **options | {"azimuth": True})
    except InputError as error:
        notes.append(f"has no bearings: {str(error).removeprefix(f'{recording.name}: ')}")
    return stream
