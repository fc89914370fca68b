"""How long the labelling window takes to answer, on a long recording with many boxes.

python benchmarks/labelling_speed.py [GIGABYTES [BOXES]]

The samples past the first scene are a hole in the file, so the disk's own time is left out.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PyQt5.QtWidgets import QApplication, QWidget

from arraylab.detection.detector import Detector
from arraylab.labelling.home import Home
from arraylab.labelling.qt.editor import Editor
from arraylab.labelling.qt.window import Window
from arraylab.labelling.spectrogram import spectrograms
from arraylab.recording import open_recording
from arraylab.signals import Signal
from arraylab.simulation.recordings import Simulation


def timed(title: str, action: Callable[[], object]) -> None:
    start = time.thread_time()
    action()
    for window in filter(QWidget.isVisible, QApplication.topLevelWidgets()):
        window.grab()
    print(f"| {title} | {time.thread_time() - start:.2f} |", flush=True)


def main(gigabytes: int = 64, count: int = 100_000) -> None:
    application = QApplication(["benchmark", "-platform", "offscreen"])
    with tempfile.TemporaryDirectory() as folder:
        meta = Simulation(frames=4).write(Path(folder, "long"), (0,))
        os.truncate(meta.with_suffix(".sigmf-data"), gigabytes << 30)
        random, document = np.random.default_rng(0), json.loads(meta.read_text())
        starts = np.sort(random.integers((gigabytes << 25) - 10**4, size=count)).tolist()
        lowers = random.uniform(895e6, 934e6, count).tolist()
        document["annotations"] = [
            Signal(start, 10**4, lower, lower + 1e6, 0.9, 20).to_annotation()
            for start, lower in zip(starts, lowers, strict=True)
        ]
        meta.write_text(json.dumps(document))

        print(f"| {gigabytes} GB, {count:,} boxes | CPU seconds |\n|---|--:|")
        opened: list[Window] = []
        timed("Open", lambda: opened.append(Window(Editor(Home(open_recording(meta))), Detector())))
        window = opened[0]
        editor, canvas, whole = window.editor, window.canvas, window.sheet.plane.whole
        window.resize(1600, 950)
        window.show()
        application.processEvents()
        for title, view in (("the opening view", canvas.view), ("the whole recording", whole)):
            pictures = spectrograms(editor.recording, view, 1000, 750)
            timed(f"First picture of {title}", pictures.__next__)
        for title, action in {
            "Select the next box": lambda: window.step(1),
            "Name it": lambda: editor.name("one"),
            "Show every box": lambda: canvas.set_view(whole),
            "Select every box": lambda: editor.select(window.sheet.rows),
            "Name them": lambda: editor.name("all"),
            "Save": window.save,
        }.items():
            timed(title, action)
        window.finish(keep_journal=False)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
