"""What the window's parts share: the sheet, the selection, and the edits that they can make."""

from collections.abc import Mapping

import numpy as np
from PyQt5.QtCore import QObject, pyqtSignal

from arraylab.errors import InputError
from arraylab.labelling import boxes
from arraylab.labelling.boxes import Box
from arraylab.labelling.home import Home
from arraylab.labelling.journal import Journal
from arraylab.labelling.sheet import Change, Rows, Sheet
from arraylab.wording import plural


class Editor(QObject):
    changed, selected = pyqtSignal(), pyqtSignal()
    said, warned = pyqtSignal(str), pyqtSignal(str)

    def __init__(self, home: Home) -> None:
        super().__init__()
        home.check_writable()
        self.home, self.recording, self.sheet = home, home.recording, Sheet(home.recording)
        self.selection = np.empty(0, int)
        self.journal = Journal(home)
        self.sheet.apply("Restore", self.journal.recover())
        self.sheet.listeners.append(self._record)
        # The boxes that the window finds unasked are not worth a question at closing.
        self.was_restored = self.is_edited = not self.sheet.is_saved

    @property
    def has_unsaved_work(self) -> bool:
        return self.is_edited and not self.sheet.is_saved

    def select(self, rows: Rows) -> None:
        self.selection = np.unique(np.array(rows, int))
        self.selected.emit()

    def toggle(self, row: int) -> None:
        self.select(np.setxor1d(self.selection, [row]))

    def add(self, box: Box) -> None:
        if place := self.sheet.plane.place(box):
            self._edited(self.sheet.edit("Add", new=[boxes.named(place, "")]))

    def move(self, targets: Mapping[int, Box]) -> None:
        """A box that would leave the recording stays where it is."""
        sheet = self.sheet
        places = {row: sheet.plane.place(box) for row, box in targets.items()}
        changed = {
            row: boxes.moved(sheet.fields[row], place) if place else sheet.fields[row]
            for row, place in places.items()
        }
        self._edited(sheet.edit("Move", changed))

    def name(self, typed: str, by_cluster: bool = False) -> None:
        """A cluster's name does not replace those that a person gave singly."""
        sheet, rows = self.sheet, self.selection
        if by_cluster:
            rows = rows[sheet.drafts[rows] | (sheet.kinds[rows] == 0)]
        name = sheet.spelling(typed, rows)
        changed = {row: boxes.named(sheet.fields[row], name, by_cluster) for row in rows.tolist()}
        spared = np.setdiff1d(self.selection, rows)
        self._edited(np.append(sheet.edit("Name", changed), spared))
        done = f"Gave {_boxes(len(rows))} " + (f"the name {name}" if name else "no name")
        self.said.emit(
            done + f"; {len(spared):,} named by hand stay as they are" * bool(len(spared))
        )

    def accept(self) -> None:
        sheet, rows = self.sheet, self.selection
        drafts = rows[sheet.drafts[rows]].tolist()
        accepted = sheet.edit("Accept", {row: boxes.by_hand(sheet.fields[row]) for row in drafts})
        self._edited(np.append(accepted, np.setdiff1d(rows, drafts)))

    def delete(self) -> None:
        self.said.emit(f"Deleted {_boxes(len(self.selection))}")
        self._edited(self.sheet.edit("Delete", dict.fromkeys(self.selection.tolist())))

    def undo(self) -> None:
        self._edited(self.sheet.undo())

    def redo(self) -> None:
        self._edited(self.sheet.redo())

    def save(self) -> None:
        self.home.save(self.sheet.unsaved())
        merged = self.sheet.reload(self.home.recording)
        self.journal.clear()
        self._edited(self.selection[self.sheet.alive[self.selection]])
        self.warned.emit("")
        others = f", with {plural(merged, 'change')} that another program had made" * bool(merged)
        self.said.emit(
            f"Saved {_boxes(self.sheet.alive.sum())} to {self.home.metas[0].name}{others}"
        )

    def _edited(self, rows: Rows) -> None:
        self.is_edited, self.selection = True, np.unique(np.array(rows, int))
        self.changed.emit()
        self.selected.emit()

    def _record(self, change: Change) -> None:
        try:
            self.journal.append(change)
        except InputError as error:
            self.warned.emit(f"A crash would lose the latest edits, so save soon. {error}")


def _boxes(count: int) -> str:
    return f"{count:,} box{'es' * int(count != 1)}"
