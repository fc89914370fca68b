"""Lists the recent emitters, and draws their bearings over time."""

import time

import numpy as np
import pyqtgraph
from PyQt5 import QtCore, QtGui, QtWidgets

from arraylab.emitters.description import Emitter
from arraylab.emitters.live import LiveEmitters, Track
from arraylab.wording import quantity

from .history import Picture

COLUMNS = ("Emitter", "Frequency", "Width", "Kind", "Burst", "Interval", "Airtime", "SNR")
COLUMNS_IF_KNOWN = ("Azimuth", "Label")
COLOURS = ("#4dabf7", "#ffa94d", "#69db7c", "#ff8787", "#b197fc", "#ffe066", "#66d9e8", "#f783ac")
MAX_LISTED, MAX_STROKES = 100, 3000
# Grouping holds Python's lock, which the detector needs too.
MIN_PAUSE_SECONDS, MAX_BUSY_SHARE = 0.5, 0.05


class EmitterPanel(QtWidgets.QSplitter):
    def __init__(self, emitters: LiveEmitters) -> None:
        super().__init__()
        self._emitters, self._due = emitters, 0.0
        self.tracks: list[Track] = []
        self.table = QtWidgets.QTableWidget(0, len(COLUMNS + COLUMNS_IF_KNOWN))
        self.table.setHorizontalHeaderLabels(COLUMNS + COLUMNS_IF_KNOWN)
        self.table.setEditTriggers(QtWidgets.QTableWidget.NoEditTriggers)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.table.horizontalHeader().setDefaultAlignment(QtCore.Qt.AlignLeft)
        self.bearings = pyqtgraph.PlotWidget(
            labels={"left": "Azimuth (\N{DEGREE SIGN})", "bottom": "Time (s)"}
        )
        self.bearings.setYRange(-180, 180)
        self.bearings.getAxis("left").setTickSpacing(90, 30)
        self.bearings.setMouseEnabled(x=False)
        self.bearings.showGrid(y=True, alpha=0.2)
        self.bearings.hideButtons()
        self.bearings.setMinimumWidth(300)
        self.strokes = [
            self.bearings.plot(pen=pyqtgraph.mkPen(colour, width=3), connect="pairs")
            for colour in COLOURS
        ]
        self.addWidget(self.table)
        self.addWidget(self.bearings)
        self.setStretchFactor(0, 2)
        self.setStretchFactor(1, 1)
        self.setMinimumHeight(180)
        self._list([])
        self.bearings.hide()

    def refresh(self, picture: Picture) -> None:
        if time.monotonic() < self._due:
            return
        start = time.thread_time()
        tracks = self._emitters.tracks(*picture.samples, picture.sample_rate)
        busiest = sorted(track.emitter.duty for track in tracks)[-MAX_LISTED:]
        self.tracks = [each for each in tracks if each.emitter.duty >= busiest[0]][:MAX_LISTED]
        self._list([track.emitter for track in self.tracks])
        self._draw(picture.seconds)
        pause = (time.thread_time() - start) / MAX_BUSY_SHARE
        self._due = time.monotonic() + max(pause, MIN_PAUSE_SECONDS)

    def _list(self, emitters: list[Emitter]) -> None:
        rows = list(map(_cells, emitters))
        self.table.setRowCount(len(rows))
        for row, (emitter, cells) in enumerate(zip(emitters, rows, strict=True)):
            for column, text in enumerate(cells):
                self.table.setItem(row, column, item := QtWidgets.QTableWidgetItem(text))
                if not column:
                    item.setData(QtCore.Qt.DecorationRole, QtGui.QColor(COLOURS[_shade(emitter)]))
        for column in range(len(COLUMNS), self.table.columnCount()):
            self.table.setColumnHidden(column, not any(cells[column] for cells in rows))
        self.table.resizeColumnsToContents()

    def _draw(self, seconds: float) -> None:
        if self.bearings.isHidden() and any(track.emitter.bearing for track in self.tracks):
            self.bearings.show()
            wanted = self.table.horizontalHeader().length() + 30
            self.setSizes([wanted, max(self.width() - wanted, 1)])
        self.bearings.setXRange(-seconds, 0, padding=0)
        points = [[np.empty((2, 0))] for _ in COLOURS]
        for track in self.tracks:
            own = np.flatnonzero(np.isfinite(track.azimuths))
            own = own[:: len(own) * len(self.tracks) // MAX_STROKES + 1]
            ends = np.maximum(track.ends[own], track.starts[own] + seconds / 300)
            times = np.column_stack([track.starts[own], ends]).ravel()
            points[_shade(track.emitter)].append(np.stack([times, track.azimuths[own].repeat(2)]))
        for curve, parts in zip(self.strokes, points, strict=True):
            curve.setData(*np.hstack(parts))


def _shade(emitter: Emitter) -> int:
    return (emitter.emitter - 1) % len(COLOURS)


def _cells(emitter: Emitter) -> list[str]:
    bursty, interval = emitter.kind not in ("steady", "line"), emitter.interval_s
    return [
        str(emitter.emitter),
        emitter.place,
        quantity(emitter.bandwidth, "Hz"),
        emitter.kind,
        quantity(emitter.burst_length_s, "s") * bursty,
        "about " * (not emitter.regular) + quantity(interval, "s") if interval and bursty else "",
        f"{emitter.duty:.1%}",
        f"{emitter.snr_db:.0f} dB",
        f"{emitter.bearing}\N{DEGREE SIGN}" if emitter.bearing else "",
        emitter.label or "",
    ]
