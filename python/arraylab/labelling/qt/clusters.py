"""Under the spectrogram: a map of the boxes by likeness, and their clusters, to name at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PyQt5 import QtWidgets
from PyQt5.QtCore import QModelIndex, QSize, Qt

# isort: split
import pyqtgraph

from arraylab.arrays import Floats, Integers
from arraylab.embedding.encoder import SignalEncoder
from arraylab.labelling.clusters import MAX_CLUSTERS, Tree, describe_boxes
from arraylab.labelling.qt import look
from arraylab.labelling.qt.canvas import Canvas
from arraylab.labelling.qt.editor import Editor
from arraylab.labelling.qt.jobs import Job
from arraylab.labelling.qt.panel import NameField

MAX_DOTS, HEIGHT = 3000, 260
COLUMNS = "Cluster", "Boxes", "Width", "Length", "Name"


class Clusters(QtWidgets.QWidget):
    """Embeddings are kept by box, so naming, undoing and saving compute none again."""

    def __init__(self, editor: Editor, canvas: Canvas, encoder: SignalEncoder | None) -> None:
        super().__init__(visible=False, minimumHeight=HEIGHT // 2)
        self._editor, self._canvas, self._encoder = editor, canvas, encoder
        self._embeddings: dict[bytes, Floats] = {}  # Only the job's thread uses it.
        self._boxes = np.empty((0, 4))  # that the tree is of, or will be
        self._tree: Tree | None = None
        self._rows = self._clusters = np.empty(0, int)
        self.job = Job(self, self._receive)

        self.map = pyqtgraph.PlotWidget(background=look.BACKGROUND, enableMenu=False)
        for side in ("left", "bottom"):
            self.map.hideAxis(side)
        self.dots = pyqtgraph.ScatterPlotItem(size=8, pen=None)
        self._rings = pyqtgraph.ScatterPlotItem(size=11, pen="w", brush=None)
        self.map.addItem(self._rings)
        self.map.addItem(self.dots)
        self.dots.sigClicked.connect(self._pick_dot)
        self.table = QtWidgets.QTreeWidget(rootIsDecorated=False)
        self.table.setHeaderLabels(COLUMNS)
        self.table.header().setSectionResizeMode(QtWidgets.QHeaderView.ResizeToContents)
        self.table.clicked.connect(self._pick_line)
        self.count = QtWidgets.QSpinBox(minimum=1, maximum=MAX_CLUSTERS, suffix=" clusters")
        self.count.valueChanged.connect(self._show)
        self.field = NameField("Their name")
        self.field.entered.connect(lambda name: editor.name(name, by_cluster=True))
        self.field.left.connect(canvas.setFocus)
        for view in (self.map, self.table):
            view.setFocusProxy(canvas)

        layout = QtWidgets.QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.map, 0, 0, 2, 1)
        layout.addWidget(self.count, 0, 1)
        layout.addWidget(self.field, 0, 2)
        layout.addWidget(self.table, 1, 1, 1, 2)
        layout.setColumnStretch(0, 4)
        layout.setColumnStretch(2, 3)
        editor.changed.connect(self._update)
        editor.selected.connect(self._ring)

    def sizeHint(self) -> QSize:
        return QSize(600, HEIGHT)

    def toggle(self) -> None:
        self.setVisible(self.isHidden())
        self._update()

    def _update(self) -> None:
        if self.isHidden():
            return
        sheet = self._editor.sheet
        self._rows = sheet.rows[np.lexsort(sheet.boxes[sheet.rows].T[::-1])]
        if not np.array_equal(boxes := sheet.boxes[self._rows], self._boxes):
            self._boxes, self._tree = boxes, None
            self.job.start(self._grow(boxes))
        self._show()

    def _grow(self, boxes: Floats) -> Iterator[Tree | float]:
        """Yields the share that is done, and then the tree."""
        self._encoder = self._encoder or SignalEncoder()
        known, editor, done = self._embeddings, self._editor, 0
        new = boxes[np.array([box.tobytes() not in known for box in boxes], bool)]
        for found in describe_boxes(editor.recording, editor.sheet.plane, new, self._encoder):
            keys = map(np.ndarray.tobytes, new[done:])
            known.update(zip(keys, found.embeddings, strict=False))
            yield (done := done + len(found.embeddings)) / len(new)
        if len(boxes):
            yield Tree(np.array([known[box.tobytes()] for box in boxes]))

    def _receive(self, result: Tree | float) -> None:
        if not isinstance(result, Tree):
            self._editor.said.emit(f"Comparing the boxes: {result:.0%}")
            return
        if not len(self._clusters):
            self.count.setValue(result.usual_count)
        self._tree = result
        self._editor.said.emit("Click a cluster or a dot to select the cluster, and then name it")
        self._show()

    def _show(self) -> None:
        sheet, place = self._editor.sheet, self.table.verticalScrollBar().value()
        self.table.clear()
        self.dots.clear()
        if self._tree:
            self._clusters = self._tree.cut(self.count.value())
            shown = self._thinned(np.arange(len(self._rows)))
            brushes = [pyqtgraph.mkBrush(look.colour(n + 1)) for n in range(MAX_CLUSTERS)]
            colours = [brushes[cluster] for cluster in self._clusters[shown]]
            self.dots.setData(pos=self._tree.places[shown], brush=colours, data=shown)
        for cluster in range(self._clusters.max() + 1 if self._tree else 0):
            rows = self._rows[self._clusters == cluster]
            length, width = np.median(np.diff(sheet.boxes[rows])[:, ::2], axis=0)
            sizes = look.quantity(width, "Hz"), look.quantity(length / sheet.plane.rate, "s")
            name = sheet.names[np.bincount(sheet.kinds[rows]).argmax()]
            cells = [str(cluster + 1), f"{len(rows):,}", *sizes, name]
            line = QtWidgets.QTreeWidgetItem(self.table, cells)
            line.setBackground(0, look.colour(cluster + 1))
            line.setForeground(0, Qt.black)
        self.table.verticalScrollBar().setValue(place)
        self._ring()

    def _ring(self) -> None:
        selection = self._editor.selection
        self.field.setText("")  # `clear` would count as typing
        self.field.setEnabled(len(selection) > 0)
        self._rings.clear()
        if self._tree and not self.isHidden():
            chosen = self._thinned(np.flatnonzero(np.isin(self._rows, selection)))
            self._rings.setData(pos=self._tree.places[chosen])

    def _thinned(self, indices: Integers) -> Integers:
        return indices[:: len(indices) // MAX_DOTS + 1]

    def _pick_dot(self, _: object, dots: Any) -> None:
        self._pick(self._clusters[index := dots[0].data()], self._rows[index])

    def _pick_line(self, index: QModelIndex) -> None:
        self._pick(index.row(), self._rows[np.argmax(self._clusters == index.row())])

    def _pick(self, cluster: int, shown: int) -> None:
        self._editor.select(self._rows[self._clusters == cluster])
        self._canvas.reveal(shown)
        self.field.setFocus()
