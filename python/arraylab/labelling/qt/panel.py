"""Beside the spectrogram: a field for the selection's name, the names in use, and every box."""

from typing import Any

import numpy as np
from PyQt5 import QtWidgets
from PyQt5.QtCore import QAbstractTableModel, QEvent, QModelIndex, QStringListModel, Qt, pyqtSignal
from PyQt5.QtGui import QIcon, QPainter, QPixmap

from arraylab.labelling.qt import look
from arraylab.labelling.qt.editor import Editor

COLUMNS = "Name", "Start (s)", "Length", "Centre (MHz)", "Width"
NUMBERED_NAMES = 9


def swatch(kind: int, hollow: bool = False) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(look.colour(kind))
    if hollow:
        QPainter(square).fillRect(3, 3, 6, 6, Qt.white)
    return QIcon(square)


class NameField(QtWidgets.QLineEdit):
    """What is typed counts at Enter, or when the user moves on; Esc drops it."""

    entered, left = pyqtSignal(str), pyqtSignal()

    def __init__(self, hint: str) -> None:
        super().__init__(placeholderText=hint, focusPolicy=Qt.ClickFocus)
        self.known = QStringListModel(self)
        self.setCompleter(
            QtWidgets.QCompleter(self.known, self, caseSensitivity=Qt.CaseInsensitive)
        )
        self.editingFinished.connect(lambda: self._enter(self.isModified()))
        self.returnPressed.connect(lambda: self._enter(self.isModified() or bool(self.text())))
        self.returnPressed.connect(self.left)

    def _enter(self, is_meant: bool) -> None:
        if is_meant:
            self.setModified(False)
            self.entered.emit(self.text())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.ShortcutOverride and not event.modifiers() & Qt.ControlModifier:
            event.accept()  # These keys are for the name, and not for the window's commands.
            return True
        if event.type() == QEvent.KeyPress and event.key() == Qt.Key_Escape:
            self.setModified(False)
            self.left.emit()
            return True
        return super().event(event)


class BoxTable(QAbstractTableModel):
    """It paints the selection itself: Qt's own takes minutes over many scattered rows."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.rows = editor, editor.sheet.rows

    def reload(self) -> None:
        self.beginResetModel()
        self.rows = self._editor.sheet.rows
        self.endResetModel()

    def rowCount(self, parent: QModelIndex) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, _: QModelIndex) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int) -> Any:
        return COLUMNS[section] if (orientation, role) == (Qt.Horizontal, Qt.DisplayRole) else None

    def data(self, index: QModelIndex, role: int) -> Any:
        sheet, row, column = self._editor.sheet, self.rows[index.row()], index.column()
        if role == Qt.DisplayRole:
            start, end, lower, upper = sheet.box(row)
            return (
                sheet.names[sheet.kinds[row]],
                f"{start / sheet.plane.rate:.6f}",
                look.quantity((end - start) / sheet.plane.rate, "s"),
                f"{((lower + upper) / 2 + sheet.plane.centre_at(start)) / 1e6:.4f}",
                look.quantity(upper - lower, "Hz"),
            )[column]
        if role == Qt.DecorationRole and column == 0:
            return swatch(sheet.kinds[row], hollow=sheet.drafts[row])
        if role == Qt.TextAlignmentRole and column:
            return int(Qt.AlignRight | Qt.AlignVCenter)
        if role in (Qt.BackgroundRole, Qt.ForegroundRole) and row in self._editor.selection:
            palette = QtWidgets.QApplication.palette()
            return palette.highlight() if role == Qt.BackgroundRole else palette.highlightedText()
        return None


class Panel(QtWidgets.QWidget):
    picked = pyqtSignal(int)

    def __init__(self, editor: Editor, canvas: QtWidgets.QWidget) -> None:
        super().__init__()
        self._editor, self._anchor = editor, 0
        self.kinds = [0]  # of the list's lines
        self.summary = look.plain_label()
        self.field = NameField("Name (Enter)")
        self.field.entered.connect(editor.name)
        self.field.left.connect(self._describe)
        self.field.left.connect(canvas.setFocus)

        self.names = QtWidgets.QTreeWidget(rootIsDecorated=False, columnCount=3)
        self.names.setHeaderLabels(["Names", "Key", "Boxes"])
        self.names.clicked.connect(self._select_kind)
        self._model = BoxTable(editor)
        self.table = QtWidgets.QTableView(showGrid=False, wordWrap=False)
        self.table.setModel(self._model)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.table.clicked.connect(self._select_line)
        digit = self.fontMetrics().horizontalAdvance("0")
        for view, header, digits in (
            (self.names, self.names.header(), (0, 5, 8)),
            (self.table, self.table.horizontalHeader(), (0, 10, 8, 12, 9)),
        ):
            view.setFocusProxy(canvas)  # The keys stay with the spectrogram.
            view.setSelectionMode(view.NoSelection)
            header.setStretchLastSection(False)
            for column, count in enumerate(digits):
                header.resizeSection(column, digit * count + 4)
            header.setSectionResizeMode(0, header.Stretch)
        self.setMinimumWidth(60 * digit)

        layout = QtWidgets.QVBoxLayout(self)
        for widget, stretch in (
            (self.summary, 0),
            (self.field, 0),
            (self.names, 1),
            (self.table, 3),
        ):
            layout.addWidget(widget, stretch)
        editor.changed.connect(self._list)
        editor.selected.connect(self._describe)
        self._list()
        self._describe()

    def edit_name(self) -> None:
        self.field.setFocus()
        self.field.selectAll()

    def _list(self) -> None:
        sheet, place = self._editor.sheet, self.table.verticalScrollBar().value()
        counts = np.bincount(sheet.kinds[sheet.alive], minlength=len(sheet.names))
        # A name keeps its line, and so its key, until it is unused and another needs the room.
        for kind in np.setdiff1d(np.flatnonzero(counts), self.kinds).tolist():
            free = (line for line, old in enumerate(self.kinds) if old and not counts[old])
            line = next(free, len(self.kinds))
            self.kinds[line : line + 1] = [kind]
        self.names.clear()
        for line, kind in enumerate(self.kinds):
            key = str(line) if line <= NUMBERED_NAMES else ""
            cells = [sheet.names[kind] or "(no name)", key, f"{counts[kind]:,}"]
            QtWidgets.QTreeWidgetItem(self.names, cells).setIcon(0, swatch(kind))
        self.field.known.setStringList([sheet.names[kind] for kind in self.kinds[1:]])
        self._model.reload()
        self.table.verticalScrollBar().setValue(place)

    def _describe(self) -> None:
        sheet, rows = self._editor.sheet, self._editor.selection
        kinds = np.unique(sheet.kinds[rows])
        self.field.setText(sheet.names[kinds[0]] if len(kinds) == 1 else "")
        self.field.setEnabled(len(rows) > 0)
        text = f"{len(rows):,} selected" if len(rows) else "Click a box, or drag to draw one"
        if len(rows) == 1:
            fields = sheet.fields[rows[0]]
            notes = [fields.get("core:comment"), fields.get("core:generator")]
            if isinstance(snr := fields.get("arraylearn:snr_db"), float):
                notes.insert(0, f"SNR {snr:.1f} dB")
            if fields.get("core:freq_lower_edge") is None:
                notes.insert(0, "No frequency edges")
            text = " \N{MIDDLE DOT} ".join(" ".join(str(n).split()) for n in notes if n) or text
            self.table.scrollTo(self._model.index(np.argmax(self._model.rows == rows[0]), 0))
        self.summary.setText(text)
        self.table.viewport().update()

    def _select_kind(self, index: QModelIndex) -> None:
        sheet = self._editor.sheet
        self._editor.select(np.flatnonzero(sheet.alive & (sheet.kinds == self.kinds[index.row()])))

    def _select_line(self, index: QModelIndex) -> None:
        keys, rows, line = QtWidgets.QApplication.keyboardModifiers(), self._model.rows, index.row()
        if keys & Qt.ShiftModifier:
            self._editor.select(rows[min(self._anchor, line) : max(self._anchor, line) + 1])
        elif keys & Qt.ControlModifier:
            self._editor.toggle(rows[line])
        else:
            self._anchor = line
            self.picked.emit(rows[line])
