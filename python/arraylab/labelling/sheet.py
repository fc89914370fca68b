"""The annotations in hand, with undo."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab.arrays import Integers
from arraylab.labelling.boxes import Box, Plane, from_first_sample, is_draft, name_of
from arraylab.recording import Recording
from arraylab.recording.metadata import Fields, identity
from arraylab.signals import label_key

Rows = Sequence[int] | Integers


class Entry(NamedTuple):
    fields: Fields  # Its start counts from the recording's first sample.
    stream: int = 0  # whose metadata holds it


class Change(NamedTuple):
    removed: Sequence[Entry]
    added: Sequence[Entry]


class _Step(NamedTuple):
    title: str
    removed: Integers
    added: Integers


class Sheet:
    """A row is one version of an annotation, and never changes: an edit retires rows and appends
    others. So undo only flips `alive`, and what is unsaved is where that differs from the files.

    Antennas' files that hold the same annotation share a row.
    """

    def __init__(self, recording: Recording) -> None:
        self.plane = Plane(recording)
        self.fields: list[Fields] = []
        self.boxes = np.empty((0, 4))
        self.alive, self.drafts = np.empty(0, bool), np.empty(0, bool)
        self.kinds = np.empty(0, int)  # indices into `names`
        self.names = [""]
        self.listeners: list[Callable[[Change], object]] = []
        self._streams: list[tuple[int, ...]] = []
        self._saved = np.empty(0, bool)
        self._done: list[_Step] = []
        self._undone: list[_Step] = []
        self.reload(recording)

    @property
    def rows(self) -> Integers:
        """Those that are alive, by start."""
        rows = np.flatnonzero(self.alive)
        return rows[np.lexsort((self.boxes[rows, 2], self.boxes[rows, 0]))]

    @property
    def is_saved(self) -> bool:
        return np.array_equal(self.alive, self._saved)

    @property
    def titles(self) -> tuple[str, str]:
        """Of what `undo` and `redo` would do; empty for nothing."""
        undo, redo = (steps[-1].title if steps else "" for steps in (self._done, self._undone))
        return undo, redo

    def box(self, row: int) -> Box:
        return Box(*self.boxes[row].tolist())

    def touching(self, view: Box) -> Integers:
        starts, ends, lowers, uppers = self.boxes.T
        in_time = (starts <= view.end) & (ends >= view.start)
        return np.flatnonzero(
            self.alive & in_time & (lowers <= view.upper) & (uppers >= view.lower)
        )

    def spelling(self, typed: str, renamed: Rows) -> str:
        """A name that the other rows have already, if it differs only in case or spaces."""
        name, others = " ".join(unicodedata.normalize("NFC", typed).split()), self.alive.copy()
        others[renamed] = False
        in_use = (self.names[kind] for kind in np.unique(self.kinds[others]))
        return next((each for each in in_use if label_key(each) == label_key(name)), name)

    def edit(
        self, title: str, changed: Mapping[int, Fields | None] = {}, new: Sequence[Fields] = ()
    ) -> Integers:
        """One step, in which None deletes. Returns the rows that `changed` and `new` now are."""
        same = [row for row, fields in changed.items() if fields == self.fields[row]]
        removed = sorted(changed.keys() - same)
        kept = {row: fields for row in removed if (fields := changed[row])}
        streams = [self._streams[row] for row in kept] + [(0,)] * len(new)
        added = self._append([*kept.values(), *new], streams)
        self._take(_Step(title, np.array(removed, int), added))
        return np.append(added, same).astype(int)

    def apply(self, title: str, change: Change) -> None:
        """A change that was made to an earlier state of the files, or that they have in part."""
        rows = self._rows_by_identity()
        gone = {row for entry in change.removed for row in rows.pop(identity(entry.fields), ())}
        new = _grouped(change.added)
        for known in rows:
            new.pop(known, None)
        self._take(_Step(title, np.array(sorted(gone), int), self._append_groups(new.values())))

    def undo(self) -> Integers:
        """This and `redo` return the rows that came to life."""
        self._undone.append(step := self._done.pop())
        return self._swap(step.added, step.removed)

    def redo(self) -> Integers:
        self._done.append(step := self._undone.pop())
        return self._swap(step.removed, step.added)

    def unsaved(self) -> Change:
        return self._change(self._saved & ~self.alive, self.alive & ~self._saved)

    def reload(self, recording: Recording) -> int:
        """Become what the files hold. Returns how many rows that added or removed."""
        stored = _grouped(
            Entry(from_first_sample(annotation), index)
            for index, stream in enumerate(recording.source.streams)
            for annotation in stream.annotations
        )
        before = self.alive.sum()
        for known, (first, *repeats) in self._rows_by_identity().items():
            self.alive[repeats], self.alive[first] = False, known in stored
            if entries := stored.pop(known, None):
                self._streams[first] = tuple(entry.stream for entry in entries)
        removed, added = before - self.alive.sum(), self._append_groups(stored.values())
        self.alive[added] = True
        self._saved = self.alive.copy()
        return int(removed) + len(added)

    def _rows_by_identity(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row in np.flatnonzero(self.alive).tolist():
            rows[identity(self.fields[row])].append(row)
        return rows

    def _take(self, step: _Step) -> None:
        if len(step.removed) or len(step.added):
            self._undone = [step]
            self.redo()

    def _swap(self, removed: Integers, added: Integers) -> Integers:
        self.alive[removed], self.alive[added] = False, True
        change = self._change(removed, added)
        for listener in self.listeners:
            listener(change)
        return added

    def _change(self, *sides: Integers | NDArray[np.bool_]) -> Change:
        removed, added = (np.arange(len(self.alive))[side].tolist() for side in sides)
        return Change(self._entries(removed), self._entries(added))

    def _entries(self, rows: Sequence[int]) -> list[Entry]:
        return [Entry(self.fields[row], stream) for row in rows for stream in self._streams[row]]

    def _append_groups(self, groups: Iterable[Sequence[Entry]]) -> Integers:
        groups = list(groups)
        streams = [tuple(entry.stream for entry in group) for group in groups]
        return self._append([group[0].fields for group in groups], streams)

    def _append(self, annotations: Sequence[Fields], streams: list[tuple[int, ...]]) -> Integers:
        names = list(map(name_of, annotations))
        self.names += sorted(set(names) - set(self.names))
        kinds = {name: kind for kind, name in enumerate(self.names)}
        self.fields += annotations
        self._streams += streams
        self.boxes = np.vstack([self.boxes, self.plane.boxes(annotations)])
        self.kinds = np.append(self.kinds, np.array([kinds[name] for name in names], int))
        self.drafts = np.append(self.drafts, np.array(list(map(is_draft, annotations)), bool))
        self.alive, self._saved = (np.pad(x, (0, len(names))) for x in (self.alive, self._saved))
        return np.arange(len(self.alive) - len(names), len(self.alive))


def _grouped(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[identity(entry.fields)].append(entry)
    return groups
