"""The spectrogram and its boxes, as the mouse sees them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph
from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen, QWheelEvent

from arraylab.arrays import Floats, Integers
from arraylab.labelling.boxes import Box
from arraylab.labelling.qt import look, painting
from arraylab.labelling.qt.editor import Editor
from arraylab.labelling.qt.jobs import Job
from arraylab.labelling.spectrogram import MAX_BINS, Spectrogram, spectrograms

GRIP_PIXELS, MIN_DRAG_PIXELS, TICK_PIXELS = 5, 4, 80
MIN_VIEW_SAMPLES, WHEEL_STEP = 64, 0.8

# Which of a box's start, end, lower and upper edge a drag moves.
Grip = tuple[bool, bool, bool, bool]
_WHOLE: Grip = True, True, True, True


@dataclass
class _Drag:
    origin: QPointF
    now: QPointF
    view: Box
    pans: bool
    grip: Grip | None  # None draws a box, or with Shift selects
    has_moved: bool = False


class _Axis(pyqtgraph.AxisItem):
    """The default may label only one tick, and rounds 915.0001 to 915."""

    def tickSpacing(self, low: float, high: float, pixels: float) -> list[tuple[float, int]]:
        least = (high - low) * TICK_PIXELS / max(pixels, 1)
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
        return [(steps[steps >= least][0], 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        places = max(int(np.ceil(-np.log10(spacing * scale) - 1e-6)), 0)
        return [f"{round(value * scale, places) + 0.0:.{places}f}" for value in values]


class Canvas(pyqtgraph.PlotWidget):
    """pyqtgraph draws the axes. The rest is painted in pixels, since an item for each box would be
    slow, and its transforms lose a microsecond within an hour."""

    view_changed, pointed, opened = pyqtSignal(), pyqtSignal(str), pyqtSignal()

    def __init__(self, editor: Editor) -> None:
        axes = {side: _Axis(side, textPen=look.FOREGROUND) for side in ("left", "bottom")}
        super().__init__(background=look.BACKGROUND, axisItems=axes, enableMenu=False)
        self.editor, self.sheet, self.plane = editor, editor.sheet, editor.sheet.plane
        self.view, self.contrast, self.shows_boxes = self.plane.whole, 1.0, True
        self.spectrogram: Spectrogram | None = None
        self.job = Job(self, self._show)
        self._image = QImage()
        self._drag: _Drag | None = None
        self.hideButtons()
        self.getPlotItem().setContentsMargins(4, 10, 14, 4)
        axes["left"].setWidth(84)
        for axis in axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickLength=5)
        self.setViewportUpdateMode(self.FullViewportUpdate)
        self.setContextMenuPolicy(Qt.PreventContextMenu)
        self.getViewBox().sigResized.connect(lambda: self.set_view(self.view))
        editor.selected.connect(self.cancel_drag)
        editor.changed.connect(self.viewport().update)

    @property
    def area(self) -> QRectF:
        return self.getViewBox().mapRectToScene(self.getViewBox().rect())

    def set_view(self, view: Box) -> None:
        whole = np.reshape(self.plane.whole, (2, 2))
        least = MIN_VIEW_SAMPLES, 32 * self.plane.rate / MAX_BINS
        spans = np.clip(np.subtract(view[1::2], view[::2]), least, whole[:, 1] - whole[:, 0])
        lows = np.add(view[1::2], view[::2]) / 2 - spans / 2
        lows = np.clip(lows, whole[:, 0], whole[:, 1] - spans)
        self.view = Box(*np.transpose([lows, lows + spans]).ravel().tolist())
        self._label_axes()
        size = self.area.size().toSize()
        pixels = max(size.width(), 64), max(size.height(), 64)
        self.job.start(spectrograms(self.editor.recording, self.view, *pixels))
        self.viewport().update()
        self.view_changed.emit()

    def zoom(self, in_time: float, in_band: float, about: QPointF | None = None) -> None:
        fixed = self.from_pixels(self.area.center() if about is None else about)
        self.set_view(Box(*fixed + (self.view - fixed) * np.repeat([in_time, in_band], 2)))

    def pan(self, across: float, up: float) -> None:
        """By shares of the view."""
        self.set_view(Box(*self.view + self._spans * np.repeat([across, up], 2)))

    def frame(self, rows: Integers) -> None:
        boxes = self.sheet.boxes[rows]
        lows, highs = boxes[:, ::2].min(axis=0), boxes[:, 1::2].max(axis=0)
        margins = (highs - lows) * (2 if len(rows) == 1 else 0.1)
        self.set_view(Box(*np.transpose([lows - margins, highs + margins]).ravel()))

    def reveal(self, row: int) -> None:
        """Pan, if the box is out of view, to put its start a third of the way in."""
        box, view = self.sheet.box(row), self.view
        fits = view.start <= box.start < view.end - 0.05 * self._spans[0]
        across = 0 if fits else (box.start - view.start) / self._spans[0] - 0.3
        middle = (box.lower + box.upper) / 2
        up = (
            0
            if view.lower <= middle <= view.upper
            else (middle - view.lower) / self._spans[2] - 0.5
        )
        if across or up:
            self.pan(across, up)

    def set_contrast(self, contrast: float) -> None:
        self.contrast = min(max(contrast, 0.25), 8)
        if self.spectrogram:
            self._show(self.spectrogram)

    def show_boxes(self, shown: bool) -> None:
        self.shows_boxes = shown
        self.viewport().update()

    def nudge(self, across: float, up: float, resize: bool) -> None:
        """By pixels. Resizing moves the end and the upper edge."""
        if len(self.editor.selection):
            grip = (False, True, False, True) if resize else _WHOLE
            self.editor.move(self._dragged(grip, QPointF(across, -up)))

    def cancel_drag(self) -> bool:
        drag, self._drag = self._drag, None
        self.viewport().update()
        return drag is not None

    def to_pixels(self, boxes: Any) -> Floats:
        """[n, 4] -> [n, (left, right, bottom, top)]"""
        area = self.area
        corner = np.repeat([area.left(), area.bottom()], 2)
        return corner + (np.reshape(boxes, (-1, 4)) - np.repeat(self.view[::2], 2)) * self._scale

    def from_pixels(self, point: QPointF) -> Floats:
        """As a box with no size."""
        offset = point - self.area.bottomLeft()
        return np.repeat(self.view[::2], 2) + np.repeat([offset.x(), offset.y()], 2) / self._scale

    @property
    def _spans(self) -> Floats:
        return np.repeat(np.subtract(self.view[1::2], self.view[::2]), 2)

    @property
    def _scale(self) -> Floats:
        return np.repeat([max(self.area.width(), 1), -max(self.area.height(), 1)], 2) / self._spans

    def _label_axes(self) -> None:
        centre, seconds = (
            self.plane.only_centre(self.view),
            np.divide(self.view[:2], self.plane.rate),
        )
        band = np.add(self.view[2:], centre or 0)
        title = "Frequency" if centre else "Offset from the centre"
        per_second, time_unit = (1, "s") if seconds[1] >= 1 else (1e3, "ms")
        hertz, band_unit = (1e6, "MHz") if abs(band).max() >= 1e6 else (1e3, "kHz")
        self.getViewBox().setRange(xRange=seconds * per_second, yRange=band / hertz, padding=0)
        self.getAxis("bottom").setLabel(f"Time ({time_unit})")
        self.getAxis("left").setLabel(f"{title} ({band_unit})")

    def _show(self, spectrogram: Spectrogram) -> None:
        self.spectrogram, self._image = spectrogram, look.image(spectrogram.shades(self.contrast))
        self.viewport().update()

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        area, drag = self.area, self._drag
        painter.setClipRect(area)
        if self.spectrogram:
            painting.draw_image(
                painter, area, self._image, self.to_pixels(self.spectrogram.extent)[0]
            )
            if self.spectrogram.share < 1:
                text = f"Drawn from {100 * self.spectrogram.share:.2g}% of the samples"
                painting.draw_corner_note(painter, area, text)
        painter.setPen(QPen(QColor(look.FOREGROUND), 1, Qt.DotLine))
        retunes = self.to_pixels(np.repeat(self.plane.retunes[1:], 4))[:, 0]
        retunes = retunes[(retunes > area.left()) & (retunes < area.right())]
        for x in retunes if len(retunes) < area.width() / 10 else ():
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        if self.shows_boxes:
            rows = self.sheet.touching(self.view)
            chosen = np.isin(rows, self.editor.selection)
            boxes = self.sheet.boxes[rows]
            if drag and drag.has_moved and drag.grip:
                boxes[chosen] = self._shifted(boxes[chosen], drag.grip, drag.now - drag.origin)
            painting.draw_boxes(painter, area, self.sheet, rows, self.to_pixels(boxes), chosen)
        if drag and drag.has_moved and not (drag.grip or drag.pans):
            painter.setPen(QPen(Qt.white, 1, Qt.DashLine))
            painter.setBrush(QColor(255, 255, 255, 30))
            painter.drawRect(QRectF(drag.origin, drag.now).normalized())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        point, pans = event.localPos(), event.button() != Qt.LeftButton
        if self.area.adjusted(-8, -8, 8, 8).contains(point):
            grip = None if pans or event.modifiers() else self._grip_at(point)
            self._drag = _Drag(point, point, self.view, pans, grip)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, drag = event.localPos(), self._drag
        self._describe(point)
        if not drag:
            self.viewport().setCursor(_cursor(self._grip_at(point)))
            return
        drag.now = point
        drag.has_moved |= (point - drag.origin).manhattanLength() >= MIN_DRAG_PIXELS
        if drag.pans and drag.has_moved:
            shift = self.from_pixels(drag.origin) - self.from_pixels(point)
            self.set_view(Box(*drag.view + shift))
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, editor, point = self._drag, self.editor, event.localPos()
        self.cancel_drag()
        if not drag or drag.pans:
            return
        adds = event.modifiers() & (Qt.ControlModifier | Qt.ShiftModifier)
        if not drag.has_moved:
            under = self._smallest_at(point)
            editor.select(np.setxor1d(editor.selection, under) if adds else under)
        elif drag.grip:
            editor.move(self._dragged(drag.grip, point - drag.origin))
        else:
            corners = np.array([self.from_pixels(each)[::2] for each in (drag.origin, point)])
            box = Box(*np.sort(corners.T).ravel())
            if adds:
                rows = self.sheet.touching(box)
                boxes = self.sheet.boxes[rows]
                within = ((boxes[:, ::2] >= box[::2]) & (boxes[:, 1::2] <= box[1::2])).all(axis=1)
                editor.select(rows[within])
            else:
                editor.add(box)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        under = self._smallest_at(event.localPos())
        if event.button() == Qt.LeftButton and len(under) and not event.modifiers():
            self.editor.select(under)
            self.opened.emit()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, point = event.angleDelta(), event.position()
        factor = WHEEL_STEP ** (turn.y() / 120)
        if self._drag:
            return
        if abs(turn.x()) > abs(turn.y()):
            self.pan(-turn.x() / 1200, 0)
        elif event.modifiers() & Qt.ShiftModifier or point.x() < self.area.left():
            self.zoom(1, factor, point)
        else:
            self.zoom(factor, factor if event.modifiers() & Qt.ControlModifier else 1, point)

    def _describe(self, point: QPointF) -> None:
        sample, offset = self.from_pixels(point)[::2]
        hertz = offset + self.plane.centre_at(sample)
        text = f"{sample / self.plane.rate:.6f} s   sample {sample:,.0f}   {hertz / 1e6:.6f} MHz"
        self.pointed.emit(text if self.area.contains(point) else "")

    def _at(self, rows: Integers, point: QPointF) -> Integers:
        left, right, bottom, top = self.to_pixels(self.sheet.boxes[rows]).T
        x, y = point.x(), point.y()
        outside = np.max([left - x, x - right, top - y, y - bottom], axis=0)
        return rows[(outside <= GRIP_PIXELS) & self.shows_boxes]

    def _smallest_at(self, point: QPointF) -> Integers:
        rows = self._at(self.sheet.touching(self.view), point)
        boxes = self.sheet.boxes[rows]
        return rows[np.argsort((boxes[:, 1::2] - boxes[:, ::2]).prod(axis=1))[:1]]

    def _grip_at(self, point: QPointF) -> Grip | None:
        """Only what is selected can be dragged, so a new box can be drawn within another."""
        selection = self.editor.selection
        if not len(self._at(selection, point)):
            return None
        if len(selection) > 1:
            return _WHOLE
        left, right, bottom, top = self.to_pixels(self.sheet.boxes[selection])[0]
        # A narrow box keeps its middle for moving.
        across, up = (min(GRIP_PIXELS, side / 4) for side in (right - left, bottom - top))
        x, y = point.x(), point.y()
        grip = x < left + across, x > right - across, y > bottom - up, y < top + up
        return grip if any(grip) else _WHOLE

    def _shifted(self, boxes: Floats, grip: Grip, by: QPointF) -> Floats:
        shift = np.repeat([by.x(), by.y()], 2) / self._scale
        if grip == _WHOLE and len(boxes):  # It stops at the recording's edge, and keeps its size.
            whole = self.plane.whole
            least = np.minimum(whole[::2] - boxes[:, ::2].min(axis=0), 0)
            most = np.maximum(whole[1::2] - boxes[:, 1::2].max(axis=0), 0)
            shift = np.repeat(np.clip(shift[::2], least, most), 2)
        return np.sort((boxes + shift * grip).reshape(-1, 2, 2)).reshape(-1, 4)

    def _dragged(self, grip: Grip, by: QPointF) -> dict[int, Box]:
        rows = self.editor.selection
        boxes = self._shifted(self.sheet.boxes[rows], grip, by)
        return {row: Box(*box) for row, box in zip(rows.tolist(), boxes.tolist(), strict=True)}


def _cursor(grip: Grip | None) -> Qt.CursorShape:
    if grip is None or grip == _WHOLE:
        return Qt.SizeAllCursor if grip else Qt.CrossCursor
    start, end, lower, upper = grip
    if (start or end) and (lower or upper):
        return Qt.SizeBDiagCursor if start == lower else Qt.SizeFDiagCursor
    return Qt.SizeHorCursor if start or end else Qt.SizeVerCursor
