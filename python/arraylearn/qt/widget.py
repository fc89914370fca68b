"""Draws a History."""

import numpy as np
from numpy.typing import NDArray
from PyQt5 import QtCore, QtWidgets  # First, so that pyqtgraph picks GNU Radio's binding.

# isort: split
import pyqtgraph

from arraylab.arrays import Floats
from arraylab.emitters.live import LiveEmitters
from arraylab.signals import Signal

from .compass import Compass
from .emitter_panel import EmitterPanel
from .history import History, Picture

REFRESH_MS = 100
MARK = (255, 90, 160)  # found nowhere in the waterfall's colours
COLUMNS = ("Centre (MHz)", "Width (kHz)", "SNR (dB)", "Confidence")
AZIMUTH_COLUMN, KIND_COLUMN = "Azimuth (\N{DEGREE SIGN})", "Kind"
BELOW_FLOOR_DB, LEAST_RANGE_DB, LEVEL_STEP_DB = 6, 30, 5


class SignalWidget(QtWidgets.QSplitter):
    def __init__(self, history: History, emitters: LiveEmitters | None = None) -> None:
        super().__init__(QtCore.Qt.Vertical)
        self._history = history
        self._shown_tuning: tuple[float, float] | None = None
        self._levels = (0.0, 0.0)
        self._room, self._columns = QtCore.QSize(), list(COLUMNS)

        plots = pyqtgraph.GraphicsLayoutWidget()
        self.spectrum = plots.addPlot(row=0, col=0, labels={"left": "Power (dBFS a bin)"})
        self.waterfall = plots.addPlot(
            row=1, col=0, labels={"left": "Time (s)", "bottom": "Frequency (MHz)"}
        )
        plots.ci.layout.setRowStretchFactor(0, 2)
        plots.ci.layout.setRowStretchFactor(1, 3)
        self.waterfall.setXLink(self.spectrum)
        for plot in (self.spectrum, self.waterfall):
            plot.getAxis("left").setWidth(60)
            plot.setMouseEnabled(y=False)
            plot.hideButtons()
        self.spectrum.showGrid(x=True, y=True, alpha=0.2)

        self.bands = pyqtgraph.BarGraphItem(x0=[], x1=[], y0=0, y1=0, pen=MARK, brush=(*MARK, 50))
        self.spectrum.addItem(self.bands)
        self._curve = self.spectrum.plot(pen=(150, 220, 255))
        self._image = pyqtgraph.ImageItem(axisOrder="row-major")
        self._image.setLookupTable(pyqtgraph.colormap.get("viridis").getLookupTable(nPts=256))
        self.outlines = pyqtgraph.PlotCurveItem(pen=MARK, connect="pairs")
        self.waterfall.addItem(self._image)
        self.waterfall.addItem(self.outlines)

        self.table = QtWidgets.QTableWidget(0, len(COLUMNS))
        self.table.setHorizontalHeaderLabels(COLUMNS)
        self.table.setEditTriggers(QtWidgets.QTableWidget.NoEditTriggers)
        self.table.verticalHeader().hide()
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QtWidgets.QHeaderView.Stretch)
        self.table.setMinimumWidth(len(COLUMNS) * header.sectionSizeHint(0))

        plots.setMinimumSize(640, 380 if emitters else 480)
        upper = QtWidgets.QSplitter()
        upper.addWidget(plots)
        self.compass = Compass(MARK)
        self.compass.hide()
        side = QtWidgets.QSplitter(QtCore.Qt.Vertical)
        side.addWidget(self.table)
        side.addWidget(self.compass)
        upper.addWidget(side)
        upper.setStretchFactor(0, 1)
        upper.setSizes([1 << 14, 1])
        self.addWidget(upper)
        self.emitters = EmitterPanel(emitters) if emitters else None
        if self.emitters is not None:
            self.addWidget(self.emitters)
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(REFRESH_MS)

    def refresh(self) -> None:
        self._grow_window()
        if picture := self._history.picture():
            self._draw(picture)
            self._list(picture.signals)
            if self.emitters is not None:
                self.emitters.refresh(picture)

    def _grow_window(self) -> None:
        """GRC's window scrolls, and opens too small to show the table."""
        window, area = self.window(), self.parentWidget()
        while area and not isinstance(area, QtWidgets.QScrollArea):
            area = area.parentWidget()
        if area and self.isVisible() and (room := area.widget().minimumSizeHint()) != self._room:
            self._room = room
            wanted = window.size().expandedTo(room + window.size() - area.maximumViewportSize())
            window.resize(wanted.boundedTo(window.screen().availableSize()))

    def _draw(self, picture: Picture) -> None:
        bins, width = len(picture.spectrum), picture.sample_rate / 1e6
        centres = picture.frequency / 1e6 + (np.arange(bins) / bins - 0.5) * width
        area = QtCore.QRectF(
            centres[0] - width / bins / 2, -picture.seconds, width, picture.seconds
        )
        if self._shown_tuning != (picture.frequency, picture.sample_rate):
            self._shown_tuning = picture.frequency, picture.sample_rate
            self.spectrum.setXRange(area.left(), area.right(), padding=0)
            self.waterfall.setYRange(-picture.seconds, 0, padding=0)
        low, high = self._fit_levels(picture)
        self.spectrum.setYRange(low - LEVEL_STEP_DB, high + 2 * LEVEL_STEP_DB, padding=0)
        self._curve.setData(centres, picture.spectrum)
        self.bands.setOpts(
            x0=[signal.freq_lower_edge / 1e6 for signal in picture.signals],
            x1=[signal.freq_upper_edge / 1e6 for signal in picture.signals],
            y0=low - 2 * LEVEL_STEP_DB,
            y1=high + 3 * LEVEL_STEP_DB,
        )
        shades = np.nan_to_num((picture.waterfall - low) * (255 / (high - low))).clip(0, 255)
        self._image.setImage(shades.astype(np.uint8), levels=(0, 255))
        self._image.setRect(area)
        across, up = _outline(picture.edges)
        self.outlines.setData(area.left() + across * width, (up - 1) * picture.seconds)

    def _fit_levels(self, picture: Picture) -> tuple[float, float]:
        """From under the noise to the strongest signal. It moves only when it is well out."""
        low = float(np.percentile(picture.spectrum, 25)) - BELOW_FLOOR_DB
        high = max(float(np.nanmax(picture.waterfall)), low + LEAST_RANGE_DB)
        if np.abs(np.subtract((low, high), self._levels)).max() > LEVEL_STEP_DB / 2:
            self._levels = low, high
        return self._levels

    def _add_column(self, title: str) -> None:
        self._columns.append(title)
        self.table.setColumnCount(len(self._columns))
        self.table.setHorizontalHeaderLabels(self._columns)
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QtWidgets.QHeaderView.ResizeToContents)
        header.setStretchLastSection(True)
        self.table.setMinimumWidth(sum(map(header.sectionSizeHint, range(header.count()))) + 30)

    def _list(self, signals: list[Signal]) -> None:
        if AZIMUTH_COLUMN not in self._columns and any(signal.bearing for signal in signals):
            self._add_column(AZIMUTH_COLUMN)
            self.compass.show()
        if KIND_COLUMN not in self._columns and any(signal.label for signal in signals):
            self._add_column(KIND_COLUMN)
        self.compass.point(signals)
        self.table.setRowCount(len(signals))
        for row, signal in enumerate(signals):
            lower, upper = signal.freq_lower_edge, signal.freq_upper_edge
            bearing = signal.bearing
            extras = {
                AZIMUTH_COLUMN: f"{bearing} {bearing.remarks}".rstrip() if bearing else "",
                KIND_COLUMN: signal.label or "",
            }
            cells = (
                f"{(lower + upper) / 2e6:.4f}",
                f"{(upper - lower) / 1e3:.1f}",
                f"{signal.snr_db:.1f}",
                f"{signal.confidence:.2f}",
                *(extras[title] for title in self._columns[len(COLUMNS) :]),
            )
            for column, text in enumerate(cells):
                item = QtWidgets.QTableWidgetItem(text)
                item.setTextAlignment(QtCore.Qt.AlignRight | QtCore.Qt.AlignVCenter)
                self.table.setItem(row, column, item)


def _outline(edges: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The ends of the strokes that mark each row's band edges, as shares of the image."""
    rows, columns = np.nonzero(edges)
    up = np.stack([rows, rows + 1], axis=1).ravel() / edges.shape[0]
    return np.repeat(columns, 2) / (edges.shape[1] - 1), up
