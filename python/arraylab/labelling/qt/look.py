"""Colours, units and plain text."""

from functools import cache

import numpy as np
import pyqtgraph
from numpy.typing import NDArray
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QImage
from PyQt5.QtWidgets import QLabel, QSizePolicy

BACKGROUND, FOREGROUND, UNNAMED = "#14161a", "#c8ccd4", "#7fd4ff"
# The spectrogram is grey, so that colour means a name.
_PALETTE = (
    *("#ff5fa2", "#ffd23f", "#3ddc84", "#ff8c42", "#b48cff"),
    *("#2ee6d6", "#ff5252", "#c6f24e", "#5c8dff", "#e8b796"),
)


def colour(kind: int) -> QColor:
    return QColor(_PALETTE[(kind - 1) % len(_PALETTE)] if kind else UNNAMED)


def image(shades: NDArray[np.uint8]) -> QImage:
    height, width = shades.shape
    indexed = QImage(shades.tobytes(), width, height, width, QImage.Format_Indexed8)
    indexed.setColorTable(_greys())
    return indexed.convertToFormat(QImage.Format_RGB32)


@cache
def _greys() -> list[int]:
    levels = np.linspace([10, 12, 18], [215, 215, 212], 256).astype(int)
    return [QColor(*level).rgb() for level in levels.tolist()]


def quantity(value: float, unit: str, digits: int = 3) -> str:
    return pyqtgraph.siFormat(value, digits, unit)


def plain_label(text: str = "", wrap: bool = False) -> QLabel:
    """Qt would take a name such as <b> for markup, and widen the window for a long one."""
    label = QLabel(text, textFormat=Qt.PlainText, wordWrap=wrap)
    label.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
    return label
