"""Every command of the window, with its keys."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QMenu

from arraylab.labelling.qt.panel import NUMBERED_NAMES

if TYPE_CHECKING:
    from arraylab.labelling.qt.window import Window

ZOOM_STEP, NUDGE_PIXELS = 0.5, 2
ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}
MOUSE_HELP = """\
Click: select. With Ctrl, add to the selection.
Drag: draw a box, or move or resize the selected one.
Shift and drag: select the boxes within.
Double click: name.
Right or middle drag: pan.
Wheel: zoom time. With Shift, frequency; with Ctrl, both.

Arrows move the selection, or else pan. With Shift they resize.
1 to 9 give the selection that name, and 0 none.
A dashed box is still the model's."""


def add_menus(window: "Window") -> dict[str, QAction]:
    editor, canvas, actions = window.editor, window.canvas, {}

    def add(menu: QMenu | None, title: str, keys: str, run: Callable[[], object]) -> None:
        action = actions[title] = QAction(title, window)
        action.setShortcuts(list(map(QKeySequence, keys.split())))
        action.triggered.connect(lambda: run())
        (menu or window).addAction(action)

    menu = window.menuBar().addMenu("&File")
    add(menu, "Save", "Ctrl+S", window.save)
    add(menu, "Save the labels elsewhere", "Ctrl+Shift+S", window.save_elsewhere)
    add(menu, "Quit", "Ctrl+Q Ctrl+W", window.close)

    menu = window.menuBar().addMenu("&Edit")
    add(menu, "Undo", "Ctrl+Z", partial(window.revisit, editor.undo))
    add(menu, "Redo", "Ctrl+Shift+Z Ctrl+Y", partial(window.revisit, editor.redo))
    menu.addSeparator()
    add(menu, "Name", "Return Enter F2", window.panel.edit_name)
    add(menu, "Accept", "A", editor.accept)
    add(menu, "Delete", "Del Backspace", editor.delete)
    add(menu, "New box", "B", window.add_box)
    menu.addSeparator()
    add(menu, "Detect in view", "D", lambda: window.detect(canvas.view))
    add(menu, "Detect everywhere", "Shift+D", lambda: window.detect(canvas.plane.whole))

    menu = window.menuBar().addMenu("&Select")
    add(menu, "Next", "N", partial(window.step, 1))
    add(menu, "Previous", "P", partial(window.step, -1))
    add(menu, "Next with no name", "U", partial(window.step, 1, unnamed=True))
    add(menu, "All in view", "Ctrl+A", lambda: editor.select(editor.sheet.touching(canvas.view)))
    add(menu, "None, or stop", "Esc", window.escape)

    menu = window.menuBar().addMenu("&View")
    add(menu, "Zoom to the selection", "Z", lambda: canvas.frame(editor.selection))
    add(menu, "Whole band", "W", lambda: canvas.zoom(1, 1e9))
    add(menu, "Whole recording", "Home", lambda: canvas.set_view(canvas.plane.whole))
    add(menu, "Zoom time in", "+ =", partial(canvas.zoom, ZOOM_STEP, 1))
    add(menu, "Zoom time out", "-", partial(canvas.zoom, 1 / ZOOM_STEP, 1))
    add(menu, "Zoom frequency in", ".", partial(canvas.zoom, 1, ZOOM_STEP))
    add(menu, "Zoom frequency out", ",", partial(canvas.zoom, 1, 1 / ZOOM_STEP))
    add(menu, "Later", "PgDown", partial(canvas.pan, 0.9, 0))
    add(menu, "Earlier", "PgUp", partial(canvas.pan, -0.9, 0))
    menu.addSeparator()
    add(menu, "Brighter", "]", lambda: canvas.set_contrast(canvas.contrast * 1.3))
    add(menu, "Darker", "[", lambda: canvas.set_contrast(canvas.contrast / 1.3))
    add(menu, "Hide or show the boxes", "H", lambda: canvas.show_boxes(not canvas.shows_boxes))
    menu.addSeparator()
    add(menu, "Clusters", "C", window.clusters.toggle)

    add(window.menuBar().addMenu("&Help"), "Mouse and keys", "F1", window.show_help)

    for key, (across, up) in ARROWS.items():
        add(None, key, key, partial(window.arrow, across, up))
        resize = partial(canvas.nudge, NUDGE_PIXELS * across, NUDGE_PIXELS * up, resize=True)
        add(None, f"Shift+{key}", f"Shift+{key}", resize)
    for digit in range(NUMBERED_NAMES + 1):
        add(None, str(digit), str(digit), partial(window.name_by_digit, digit))
    return actions
