"""A small scene, and a user at the labelling window."""

import json
import time

import numpy as np
from PyQt5.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PyQt5.QtGui import QKeySequence, QMouseEvent, QWheelEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from arraylab.detection.detector import Detector
from arraylab.labelling.home import Home, open_with_labels
from arraylab.labelling.qt.editor import Editor
from arraylab.labelling.qt.jobs import Job
from arraylab.labelling.qt.window import Window
from arraylab.recording import ReadOptions

RATE, CENTRE, LENGTH = 1e6, 100e6, 1 << 17
MODEL = "gr-arraylearn (model-labelled)"
# Start, end, and edges from the centre
BURSTS = [(10_000, 30_000, 100e3, 200e3), (50_000, 70_000, -300e3, -150e3)]


def scene(antennas=2):
    random = np.random.default_rng(0)
    samples = random.normal(size=(antennas, LENGTH, 2)) @ [0.01, 0.01j]
    for start, end, lower, upper in BURSTS:
        hertz = np.fft.fftfreq(end - start, 1 / RATE)
        spectrum = (
            (random.normal(size=(end - start, 2)) @ [1, 1j]) * (hertz > lower) * (hertz < upper)
        )
        phases = np.exp(2j * np.pi * random.random((antennas, 1)))
        samples[:, start:end] += 0.1 * phases * np.fft.ifft(spectrum, norm="ortho")
    return samples.astype(np.complex64)


def annotation(start, end, lower, upper, centre=CENTRE, **others):
    return {
        "core:sample_start": start,
        "core:sample_count": end - start,
        "core:freq_lower_edge": centre + lower,
        "core:freq_upper_edge": centre + upper,
        **{key.replace("_", ":", 1): value for key, value in others.items()},
    }


def drafts():
    extras = {"core_label": "signal", "core_generator": MODEL, "arraylearn_confidence": 0.9}
    return [annotation(*burst, **extras) for burst in BURSTS]


def stored(meta):
    return json.loads(meta.read_text())["annotations"]


def box_of(fields, centre=CENTRE):
    start, edges = fields["core:sample_start"], ("lower", "upper")
    offsets = (fields[f"core:freq_{edge}_edge"] - centre for edge in edges)
    return start, start + fields["core:sample_count"], *offsets


class User:
    """Acts only through mouse and key events. Places are (sample, Hz from the centre)."""

    def __init__(self, *paths, detect=None, **reading):
        home = Home(open_with_labels(paths, ReadOptions(**reading)))
        self.window = Window(Editor(home), Detector(), detect)
        self.canvas = self.window.canvas
        self.window.resize(1200, 700)
        self.window.show()
        self.focus()
        self.wait()

    def focus(self):
        QApplication.setActiveWindow(self.window)

    def wait(self):
        deadline = time.monotonic() + 60
        QTest.qWait(1)
        while any(job.is_running for job in self.window.findChildren(Job)):
            assert time.monotonic() < deadline
            QTest.qWait(5)

    def pixel(self, sample, hertz):
        x, _, y, _ = self.canvas.to_pixels([sample, sample, hertz, hertz])[0]
        return QPoint(round(x), round(y))

    def click(self, *place, keys=Qt.NoModifier):
        QTest.mouseClick(self.canvas.viewport(), Qt.LeftButton, keys, self.pixel(*place))

    def drag(self, first, last, button=Qt.LeftButton, keys=Qt.NoModifier):
        drag(self.canvas.viewport(), self.pixel(*first), self.pixel(*last), button, keys)

    def wheel(self, place, notches, keys=Qt.NoModifier):
        point, turn = QPointF(self.pixel(*place)), QPoint(0, 120 * notches)
        event = QWheelEvent(
            point, point, QPoint(), turn, Qt.NoButton, keys, Qt.NoScrollPhase, False
        )
        QApplication.sendEvent(self.canvas.viewport(), event)

    def press(self, *keys):
        for key in keys:
            code = QKeySequence(key)[0]
            modifiers = code & int(Qt.KeyboardModifierMask)
            target = QApplication.activePopupWidget() or self.window.focusWidget()
            QTest.keyClick(target, Qt.Key(code ^ modifiers), Qt.KeyboardModifiers(modifiers))

    def name(self, text):
        self.press("Return")
        field = self.window.focusWidget()
        if text.isascii():
            QTest.keyClicks(field, text)
        else:  # as an input method does
            field.insert(text)
        self.press("Return")

    def quit(self, answer):
        """Returns whether a question was asked."""
        asked = []

        def reply():
            if dialog := QApplication.activeModalWidget():
                asked.append(dialog)
                QTest.mouseClick(dialog.button(answer), Qt.LeftButton)

        QTimer.singleShot(0, reply)
        self.press("Ctrl+Q")
        QTest.qWait(1)
        self.focus()
        return bool(asked)

    def crash(self):
        self.window.finish(keep_journal=True)
        self.window.hide()


def drag(widget, first, last, button=Qt.LeftButton, keys=Qt.NoModifier):
    QTest.mousePress(widget, button, keys, first)
    for point in ((first + last) / 2, last):  # QTest's own move carries no buttons.
        move = QMouseEvent(QEvent.MouseMove, point, Qt.NoButton, button, keys)
        QApplication.sendEvent(widget, move)
    QTest.mouseRelease(widget, button, keys, last)
