"""The current signals' bearings, seen from above, with boresight at the top."""

import numpy as np
import pyqtgraph
from PyQt5 import QtCore

from arraylab.arrays import Floats
from arraylab.signals import Signal

FULL_SNR_DB = 30  # A ray's length shows the SNR.
SHORTEST_RAY = 0.3
ARC_POINTS = 17


class Compass(pyqtgraph.PlotWidget):
    def __init__(self, colour: tuple[int, int, int]) -> None:
        super().__init__()
        for side in ("left", "bottom"):
            self.hideAxis(side)
        self.setAspectLocked()
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setRange(xRange=(-1.2, 1.2), yRange=(-1.2, 1.2))
        self.setMinimumHeight(260)
        self.plot(*_points(np.linspace(0, 360, 121), 1), pen="gray")
        for azimuth in range(-135, 181, 45):
            label = pyqtgraph.TextItem(f"{azimuth}\N{DEGREE SIGN}", anchor=(0.5, 0.5))
            label.setPos(*map(float, _points(np.array(azimuth), 1.16)))
            self.addItem(label)
        dotted = pyqtgraph.mkPen("gray", style=QtCore.Qt.DotLine)
        self.doubtful = self.plot(pen=dotted, connect="finite")
        self.rays = self.plot(pen=pyqtgraph.mkPen(colour, width=2), connect="finite")

    def point(self, signals: list[Signal]) -> None:
        """Each ray ends in its interval. Alternatives and flagged bearings are dotted."""
        sure, doubtful = [np.empty((2, 0))], [np.empty((2, 0))]
        for signal in signals:
            if bearing := signal.bearing:
                length = float(np.interp(signal.snr_db, (0, FULL_SNR_DB), (SHORTEST_RAY, 0.97)))
                ray = _ray(bearing.azimuth_deg, bearing.error_deg, length)
                (doubtful if bearing.flags else sure).append(ray)
                doubtful += [_ray(other, 0, length) for other in bearing.alternatives_deg]
        self.rays.setData(*np.hstack(sure))
        self.doubtful.setData(*np.hstack(doubtful))


def _ray(azimuth: float, error: float, length: float) -> Floats:
    arc = _points(azimuth + np.linspace(-error, error, ARC_POINTS), length)
    lift = np.full((2, 1), np.nan)
    return np.hstack([np.zeros((2, 1)), arc[:, [ARC_POINTS // 2]], lift, arc, lift])


def _points(azimuths: Floats, radius: float) -> Floats:
    return radius * np.array([np.sin(np.radians(azimuths)), np.cos(np.radians(azimuths))])
