"""The labelling window."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PyQt5 import QtWidgets
from PyQt5.QtCore import QSize, Qt
from PyQt5.QtGui import QCloseEvent
from PyQt5.QtWidgets import QMessageBox

from arraylab.detection.detector import Detector
from arraylab.embedding.encoder import SignalEncoder
from arraylab.errors import InputError
from arraylab.labelling.boxes import Box
from arraylab.labelling.drafts import Found, detect_within, not_yet_boxed
from arraylab.labelling.qt import look
from arraylab.labelling.qt.canvas import Canvas
from arraylab.labelling.qt.clusters import Clusters
from arraylab.labelling.qt.editor import Editor
from arraylab.labelling.qt.jobs import Job
from arraylab.labelling.qt.menus import MOUSE_HELP, NUDGE_PIXELS, add_menus
from arraylab.labelling.qt.overview import Overview
from arraylab.labelling.qt.panel import Panel
from arraylab.recording.metadata import META

OPENING_SAMPLES = 1 << 22  # in view at first
MAX_BOXES = 200_000  # Many more would not fit in a metadata file.
TOOLS = "Save", "Undo", "Redo", "Detect in view", "Clusters", "Accept", "Delete", "Whole recording"
NEED_SELECTION = "Name", "Accept", "Delete", "Zoom to the selection"


class Window(QtWidgets.QMainWindow):
    def __init__(
        self,
        editor: Editor,
        detector: Detector,
        detect: bool | None = None,
        encoder: SignalEncoder | None = None,
    ) -> None:
        """By default it detects in the opening view, if the recording has no annotations."""
        super().__init__()
        self.editor, self.sheet, self._detector = editor, editor.sheet, detector
        self.canvas = Canvas(editor)
        self.panel = Panel(editor, self.canvas)
        self.detection = Job(self, self._add_found)
        self.clusters = Clusters(editor, self.canvas, encoder)
        self.banner = look.plain_label(wrap=True)
        self._found: list[Found] = []
        self._last_start = -1.0, 0.0
        self._progress = QtWidgets.QProgressBar(maximumWidth=160, visible=False)
        self._pointer = QtWidgets.QLabel()
        self._lay_out()
        self.commands = add_menus(self)
        tools = self.addToolBar("Tools")
        tools.setMovable(False)
        for title in TOOLS:
            tools.addAction(action := self.commands[title])
            action.setToolTip(f"{title} ({action.shortcut().toString()})")

        editor.changed.connect(self._refresh)
        editor.selected.connect(self._refresh)
        editor.said.connect(self.statusBar().showMessage)
        for warning in (
            editor.warned,
            self.detection.failed,
            self.canvas.job.failed,
            self.clusters.job.failed,
        ):
            warning.connect(self.warn)
        self.detection.ended.connect(self._end_detection)
        self.canvas.pointed.connect(self._pointer.setText)
        self.canvas.opened.connect(self.panel.edit_name)
        self.panel.picked.connect(self._go_to)

        whole = self.sheet.plane.whole
        start = self.sheet.boxes[self.sheet.alive, 0].min(initial=whole.end) % whole.end
        start = max(start - OPENING_SAMPLES // 16, 0)
        self.canvas.set_view(whole._replace(start=start, end=start + OPENING_SAMPLES))
        self.warn("Edits that were not saved last time have been restored." * editor.was_restored)
        self._refresh()
        if detect:
            self.detect(whole)
        elif detect is None and not self.sheet.alive.any():
            self.detect(self.canvas.view, asked=False)

    def _lay_out(self) -> None:
        self.banner.setStyleSheet("background: #ffe9a8; color: black; padding: 6px")
        left = QtWidgets.QWidget()
        column = QtWidgets.QVBoxLayout(left, spacing=0)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.banner, self.canvas, Overview(self.canvas)):
            column.addWidget(widget)
        self._rows = QtWidgets.QSplitter(Qt.Vertical, childrenCollapsible=False)
        self._rows.addWidget(left)
        self._rows.addWidget(self.clusters)
        self._rows.setStretchFactor(0, 1)
        columns = QtWidgets.QSplitter()
        columns.addWidget(self._rows)
        columns.addWidget(self.panel)
        columns.setStretchFactor(0, 1)
        self.setCentralWidget(columns)
        self.setContextMenuPolicy(Qt.NoContextMenu)
        self.statusBar().addPermanentWidget(self._progress)
        self.statusBar().addPermanentWidget(self._pointer)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 950)))
        self.canvas.setFocus()

    def warn(self, text: str) -> None:
        self.banner.setText(text)
        self.banner.setVisible(bool(text))

    def name_by_digit(self, digit: int) -> None:
        if len(self.editor.selection) and digit < len(self.panel.kinds):
            self.editor.name(self.sheet.names[self.panel.kinds[digit]])

    def add_box(self) -> None:
        view = np.reshape(self.canvas.view, (2, 2))
        self.editor.add(Box(*(view @ [[0.55, 0.45], [0.45, 0.55]]).ravel()))

    def arrow(self, across: int, up: int) -> None:
        if len(self.editor.selection):
            self.canvas.nudge(NUDGE_PIXELS * across, NUDGE_PIXELS * up, resize=False)
        else:
            self.canvas.pan(across / 10, up / 10)

    def step(self, direction: int, unnamed: bool = False) -> None:
        """From the selected box, or the last one that was, or else the start of the view."""
        rows, view = self.sheet.rows, self.canvas.view
        start, lower = self._last_start
        if not (len(self.editor.selection) == 1 or view.start <= start <= view.end):
            start, lower = view.start, -np.inf
        starts, lowers = self.sheet.boxes[rows, ::2].T
        side = np.where(starts == start, lowers - lower, starts - start)
        if len(self.editor.selection) == 1:  # Boxes may share a corner.
            side = np.arange(len(rows)) - np.argmax(rows == self.editor.selection[0])
        ahead = rows[(side * direction > 0) & ~(unnamed & (self.sheet.kinds[rows] > 0))]
        if len(ahead):
            self._go_to(ahead[0 if direction > 0 else -1])
        else:
            self.statusBar().showMessage("There are no more that way")

    def revisit(self, undo_or_redo: Callable[[], None]) -> None:
        undo_or_redo()
        if len(self.editor.selection) == 1:
            self.canvas.reveal(self.editor.selection[0])

    def escape(self) -> None:
        if self.detection.is_running:
            self.detection.stop()
            self._end_detection()
        elif not self.canvas.cancel_drag():
            self.warn("")
            self.editor.select([])

    def detect(self, view: Box, asked: bool = True) -> None:
        self._end_detection()
        self.editor.is_edited |= asked
        self.detection.start(self._detect_while_there_is_room(view))
        self._progress.setValue(0)
        self._progress.show()
        self.statusBar().showMessage("Detecting; Esc stops")

    def _detect_while_there_is_room(self, view: Box) -> Iterator[Found]:
        room = MAX_BOXES - int(self.sheet.alive.sum())
        for found in detect_within(self.editor.recording, self._detector, view):
            if (room := room - len(found.signals)) < 0:
                raise InputError(
                    f"Detection stopped, since a recording has room for {MAX_BOXES:,} boxes."
                )
            yield found

    def _add_found(self, found: Found) -> None:
        self._found.append(found)
        self._progress.setValue(round(100 * found.share))

    def _end_detection(self) -> None:
        """The boxes come all at once, so that they are one step to undo."""
        found, self._found = self._found, []
        self._progress.hide()
        self.statusBar().clearMessage()
        if found:
            signals = [signal for each in found for signal in each.signals]
            new = not_yet_boxed(self.sheet, signals, self._detector.shape.samples)
            self.sheet.edit("Detect", new=new)
            self.editor.changed.emit()
            notes = [f"The detector found {len(signals):,}, of which {len(new):,} are new"]
            self.statusBar().showMessage("; ".join(notes + found[-1].remarks))

    def save(self) -> bool:
        self.canvas.setFocus()  # which enters a name that is being typed
        try:
            QtWidgets.QApplication.setOverrideCursor(Qt.WaitCursor)
            self.editor.save()
        except InputError as error:
            self.warn(f"Not saved. {error}. Save again later, or elsewhere from the File menu.")
            return False
        finally:
            QtWidgets.QApplication.restoreOverrideCursor()
        return True

    def save_elsewhere(self) -> None:
        suggested = str(Path.home() / self.editor.home.metas[0].name)
        name, _ = QtWidgets.QFileDialog.getSaveFileName(
            self, "Save the labels", suggested, f"*{META}"
        )
        if name:
            try:
                annotations = [self.sheet.fields[row] for row in self.sheet.rows]
                self.editor.home.save_elsewhere(annotations, Path(name))
                self.statusBar().showMessage(f"Wrote {name}")
            except InputError as error:
                self.warn(f"Not saved. {error}")

    def show_help(self) -> None:
        QMessageBox(QMessageBox.NoIcon, "Mouse and keys", MOUSE_HELP, QMessageBox.Ok, self).exec()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.canvas.setFocus()
        if self.editor.has_unsaved_work:
            buttons = QMessageBox.Save | QMessageBox.Discard | QMessageBox.Cancel
            question = "Save the labels before closing?"
            answer = QMessageBox.question(
                self, "Unsaved labels", question, buttons, QMessageBox.Save
            )
            if answer != QMessageBox.Discard and not (answer == QMessageBox.Save and self.save()):
                event.ignore()
                return
        self.finish(keep_journal=False)

    def finish(self, keep_journal: bool) -> None:
        self.editor.journal.close(keep_journal)
        for job in self.findChildren(Job):
            job.close()

    def _go_to(self, row: int) -> None:
        self.editor.select([row])
        self.canvas.reveal(row)

    def _refresh(self) -> None:
        selection = self.editor.selection
        if len(selection) == 1:
            self._last_start = tuple(self.sheet.boxes[selection[0], ::2])
        for title in NEED_SELECTION:
            self.commands[title].setEnabled(len(selection) > 0)
        for title, step in zip(("Undo", "Redo"), self.sheet.titles, strict=True):
            self.commands[title].setEnabled(bool(step))
            self.commands[title].setStatusTip(f"{title}: {step}" * bool(step))
        name = Path(self.editor.recording.name).name
        self.setWindowTitle(f"{'*' * (not self.sheet.is_saved)}{name} - arraylearn label")
