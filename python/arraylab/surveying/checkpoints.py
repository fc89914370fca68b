"""Keeps each scanned piece on disk, so that a stopped survey resumes."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from arraylab import _core
from arraylab.detection.detector import Detector
from arraylab.embedding.encoder import SHIPPED_ENCODER
from arraylab.files import new_file
from arraylab.naming.classes import Classes
from arraylab.surveying.pieces import Piece, Scanned, Settings

VERSION = 1
FOLDER = ".unfinished"


class Checkpoints:
    """A piece's file is named for all that its rows depend on, so a stale one is never found."""

    def __init__(self, out: Path, settings: Settings, detector: Detector) -> None:
        self.folder = out / FOLDER
        named = [each for each in settings.stream.values() if isinstance(each, str | Path)]
        stamps = [_stamp(path) for path in (_core.__file__, SHIPPED_ENCODER, *named)]
        stream = {name: _told(value) for name, value in settings.stream.items()}
        self._settings = repr((VERSION, settings.detector, stream, detector.model.sha256, stamps))

    def load(self, piece: Piece) -> Scanned | None:
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
            with np.load(self._path(piece)) as stored:
                rows = dict(stored)
            rest = json.loads(rows.pop("rest").tobytes())
            for name, values in rest["objects"].items():
                tuples = (tuple(each) if isinstance(each, list) else each for each in values)
                rows[name] = np.fromiter(tuples, object)
            return Scanned(rows, rest["notes"], rest["damaged"])
        return None

    def save(self, piece: Piece, scanned: Scanned) -> None:
        if not piece.recording.source.path.exists():  # It is an array, or was piped.
            return
        objects = {name: own.tolist() for name, own in scanned.rows.items() if own.dtype == object}
        rest = json.dumps({"objects": objects, "notes": scanned.notes, "damaged": scanned.damaged})
        numbers = {name: own for name, own in scanned.rows.items() if name not in objects}
        with new_file(self._path(piece), overwrite=True) as partial:
            np.savez(partial, rest=np.frombuffer(rest.encode(), np.uint8), **numbers)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, piece: Piece) -> Path:
        recording, streams = piece.recording, piece.recording.source.streams
        paths = [
            recording.source.path,
            *(each.metadata_path for each in streams if each.metadata_path),
            *(each.samples.region.path for each in streams if not each.samples.region.spool),
        ]
        facts = self._settings, [*map(_stamp, paths)], recording.options, piece[1:]
        return self.folder / f"{hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]}.npz"


def _told(setting: object) -> object:
    """In full, where `repr` would abridge it."""
    if isinstance(setting, Classes):
        return hashlib.sha256(setting.to_json(with_encoder=False)).hexdigest()
    return setting.tolist() if isinstance(setting, np.ndarray) else setting


def _stamp(path: str | Path) -> tuple[object, ...]:
    with suppress(OSError):
        status = os.stat(path)
        return os.path.realpath(path), status.st_size, status.st_mtime_ns
    return (path,)
