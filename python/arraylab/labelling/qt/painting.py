"""Draws on the canvas. Places are in pixels: left, right, bottom and top."""

import numpy as np
from numpy.typing import NDArray
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPen

from arraylab.arrays import Floats, Integers
from arraylab.labelling.qt import look
from arraylab.labelling.sheet import Sheet

MAX_BOXES, MAX_CAPTIONS, CAPTION_PIXELS, HANDLE_PIXELS = 4000, 30, 160, 6


def draw_image(painter: QPainter, area: QRectF, image: QImage, place: Floats) -> None:
    """While the next is made, the last picture may be far larger than the window."""
    whole = _rectangles(place[None])[0]
    shown = whole.intersected(area)
    if not shown.isEmpty():
        across, down = image.width() / whole.width(), image.height() / whole.height()
        part = shown.translated(-whole.topLeft())
        part = QRectF(
            part.x() * across, part.y() * down, part.width() * across, part.height() * down
        )
        painter.setRenderHint(QPainter.SmoothPixmapTransform)
        painter.drawImage(shown, image, part)


def draw_corner_note(painter: QPainter, area: QRectF, text: str) -> None:
    room = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-6, -2, 6, 2)
    room.moveBottomRight(area.bottomRight())
    _draw_tag(painter, room, text, QColor(look.FOREGROUND))


def draw_boxes(
    painter: QPainter,
    area: QRectF,
    sheet: Sheet,
    rows: Integers,
    places: Floats,
    chosen: NDArray[np.bool_],
) -> None:
    """The detector's are dashed, and the chosen are filled."""
    lows, highs = (np.repeat([p.x(), p.y()], 2) for p in (area.topLeft(), area.bottomRight()))
    places = places.clip(lows - 10, highs + 10).round()
    styles = 4 * sheet.kinds[rows] + 2 * sheet.drafts[rows] + chosen
    drawn = np.arange(len(rows))
    if len(rows) > MAX_BOXES:  # Of those that all but coincide, one will do.
        cells = (places // 4 + 8).astype(int) @ 4096 ** np.arange(4) * 2 + chosen
        drawn = np.unique(cells, return_index=True)[1]
        drawn = drawn[np.argsort(~chosen[drawn], kind="stable")][: 10 * MAX_BOXES]
    for style in sorted(np.unique(styles[drawn]).tolist(), key=lambda style: style % 2):
        kind, is_draft, is_chosen = style // 4, style & 2, style & 1
        line = Qt.DashLine if is_draft and len(rows) < MAX_BOXES / 4 else Qt.SolidLine
        fill = look.colour(kind)
        fill.setAlpha(60 * is_chosen)
        is_bold = is_chosen and chosen.sum() < MAX_BOXES / 4
        painter.setPen(QPen(look.colour(kind), 2 if is_bold else 1, line, join=Qt.MiterJoin))
        painter.setBrush(fill if is_chosen else Qt.NoBrush)
        painter.drawRects(_rectangles(places[drawn[styles[drawn] == style]]))
    _draw_captions(painter, area, sheet, rows, places, chosen)
    if chosen.sum() == 1:
        painter.setPen(Qt.black)
        painter.setBrush(Qt.white)
        left, right, bottom, top = places[chosen][0]
        for x, y in ((left, top), (right, top), (left, bottom), (right, bottom)):
            x, y = x - HANDLE_PIXELS * (x == left), y - HANDLE_PIXELS * (y == top)
            painter.drawRect(QRectF(x, y, HANDLE_PIXELS, HANDLE_PIXELS))


def _draw_captions(
    painter: QPainter,
    area: QRectF,
    sheet: Sheet,
    rows: Integers,
    places: Floats,
    chosen: NDArray[np.bool_],
) -> None:
    """The chosen and the wide first, and none where it would cover another."""
    named = np.flatnonzero(sheet.kinds[rows])
    if len(named) > MAX_CAPTIONS:
        named = named[chosen[named] & (chosen.sum() <= MAX_CAPTIONS)]
    metrics, taken = painter.fontMetrics(), list[QRectF]()
    for index in named[np.lexsort((places[named, 0] - places[named, 1], ~chosen[named]))]:
        kind = sheet.kinds[rows[index]]
        text = metrics.elidedText(sheet.names[kind][:200], Qt.ElideRight, CAPTION_PIXELS)
        room = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
        left, top = max(places[index, 0], area.left()), places[index, 3] - 1
        left = min(left, area.right() - room.width())
        room.moveBottomLeft(QPointF(left, max(top, area.top() + room.height())))
        if not any(map(room.intersects, taken)):
            taken.append(room)
            _draw_tag(painter, room, text, look.colour(kind))


def _draw_tag(painter: QPainter, room: QRectF, text: str, colour: QColor) -> None:
    painter.fillRect(room, QColor(0, 0, 0, 170))
    painter.setPen(colour)
    painter.drawText(room, Qt.AlignCenter | Qt.TextSingleLine, text)


def _rectangles(places: Floats) -> list[QRectF]:
    return [
        QRectF(left, top, max(right - left, 1), max(bottom - top, 1))
        for left, right, bottom, top in places.tolist()
    ]
