"""A strip for the whole recording: where its boxes are, and which part is in view."""

import numpy as np
from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from arraylab.labelling.qt import look
from arraylab.labelling.qt.canvas import Canvas

HEIGHT, MIN_WIDTH = 26, 5


class Overview(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(cursor=Qt.PointingHandCursor, toolTip="The whole recording")
        self._canvas = canvas
        self.setFixedHeight(HEIGHT)
        canvas.view_changed.connect(self.update)
        canvas.editor.changed.connect(self.update)

    def paintEvent(self, _: QPaintEvent) -> None:
        sheet, view, area = self._canvas.sheet, self._canvas.view, self._canvas.area
        scale, painter = area.width() / sheet.plane.whole.end, QPainter(self)
        painter.fillRect(self.rect(), QColor(look.BACKGROUND))
        painter.fillRect(QRectF(area.left(), 4, area.width(), HEIGHT - 10), QColor("#262a32"))
        kinds = np.full(int(area.width()) + 1, -1)  # A name shows over no name.
        starts = (sheet.boxes[sheet.alive, 0] * scale).clip(0, len(kinds) - 1).astype(int)
        kinds[starts] = 0
        named = sheet.kinds[sheet.alive] > 0
        kinds[starts[named]] = sheet.kinds[sheet.alive][named]
        for x in np.flatnonzero(kinds >= 0).tolist():
            painter.fillRect(QRectF(area.left() + x, 7, 1, HEIGHT - 16), look.colour(kinds[x]))
        painter.setPen(Qt.white)
        painter.setBrush(QColor(255, 255, 255, 40))
        width = max((view.end - view.start) * scale, MIN_WIDTH)
        painter.drawRect(QRectF(area.left() + view.start * scale, 2, width, HEIGHT - 7))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        middle = (event.x() - canvas.area.left()) / canvas.area.width() * canvas.plane.whole.end
        canvas.pan((middle - canvas.view.start) / (canvas.view.end - canvas.view.start) - 0.5, 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
