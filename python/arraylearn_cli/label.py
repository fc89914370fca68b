"""`arraylearn label`"""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, open_recording, write_annotated
from arraylab.recording.metadata import COLLECTION, sigmf_file
from arraylearn_cli import options
from arraylearn_cli.console import INTERRUPTED, note, progress_bar

if TYPE_CHECKING:
    from PyQt5.QtWidgets import QApplication

    from arraylab.detection.detector import Detector
    from arraylab.embedding.encoder import SignalEncoder
    from arraylab.labelling.home import Home

NEEDS_QT = "the window needs PyQt5 and pyqtgraph: pip install 'gr-arraylearn[label]'"


@click.command()
@options.recording
@click.option("--out", type=options.PATH, metavar="OUT", help="Label a SigMF copy of it instead.")
@click.option(
    "--detect/--no-detect",
    default=None,
    help="Add the detector's boxes throughout. [default: in the first view, if it has no labels]",
)
@click.option("--export", type=options.PATH, metavar="OUT", help="Write one antenna, for a viewer.")
@click.option(
    "--import",
    "edited",
    type=options.PATH,
    metavar="META",
    help="Take the edits that a viewer made to an export's annotations.",
)
@options.encoder
@options.overwrite
@options.detecting
@options.reading
def label(
    paths: list[Path],
    out: Path | None,
    detect: bool | None,
    export: Path | None,
    edited: Path | None,
    encoder: str | None,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Draw, correct and name a recording's boxes, in a window.

    They are saved as SigMF annotations: in its own metadata, or in NAME.EXT.sigmf-meta beside
    another kind of file. --export and --import open no window.
    """
    from arraylab.embedding.encoder import open_encoder
    from arraylab.labelling.home import Home, open_with_labels
    from arraylearn_cli.scanning import detector_from

    has_window = not (export or edited)
    if (export and edited) or (detect is not None and not has_window):
        raise click.UsageError("give only one of --export, --import, --detect and --no-detect")
    recording = open_with_labels(paths, reading)
    options.accept([recording])
    if has_window:  # Whatever can fail comes before a long copy.
        application, detector = _start_qt(), detector_from(settings)
        network = open_encoder(encoder) if encoder else None
    if out:
        recording.check_apart([sigmf_file(out, ".sigmf-meta")])
        copy = write_annotated(recording, [], out, overwrite=overwrite)
        copy = sigmf_file(copy, COLLECTION) if len(recording.source.streams) > 1 else copy
        note(f"wrote {copy}")
        recording = open_recording(copy, channels=reading.channels)
    home = Home(recording)
    if export:
        from arraylab.labelling.exchange import export_antenna

        with progress_bar("Exporting", recording.num_samples) as advance:
            note(f"wrote {export_antenna(home, export, overwrite, advance)}")
    elif edited:
        from arraylab.labelling.exchange import import_labels

        home.check_writable()
        added, changed, deleted = import_labels(home, edited)
        note(f"{home.metas[0]}: {added:,} added, {changed:,} changed and {deleted:,} deleted")
    else:
        _run_window(application, home, detector, detect, network)


def _start_qt() -> "QApplication":
    try:
        from PyQt5 import QtCore, QtWidgets

        import arraylab.labelling.qt.window  # noqa: F401
    except ImportError as error:
        raise InputError(f"{NEEDS_QT} ({error})") from None

    def refuse(kind: int, _: object, text: str) -> None:
        if kind == QtCore.QtFatalMsg:  # Qt would abort.
            note("error: cannot open a window: there is no display, or Qt has no plugin for it")
            os._exit(1)

    QtCore.qInstallMessageHandler(refuse)
    application = QtWidgets.QApplication(["arraylearn"])
    QtCore.qInstallMessageHandler(None)
    return application


def _run_window(
    application: "QApplication",
    home: "Home",
    detector: "Detector",
    detect: bool | None,
    encoder: "SignalEncoder | None",
) -> None:
    from PyQt5.QtCore import QTimer

    from arraylab.labelling.qt.editor import Editor
    from arraylab.labelling.qt.window import Window

    window = Window(editor := Editor(home), detector, detect, encoder)
    window.show()
    # With no hook of its own, PyQt aborts at an exception.
    sys.excepthook = lambda *failure: sys.__excepthook__(*failure)
    signal.signal(signal.SIGINT, lambda *_: application.exit(INTERRUPTED))
    # Python handles a signal only while it runs.
    QTimer(window, interval=200, timeout=lambda: None).start()
    if status := application.exec():
        window.finish(keep_journal=editor.has_unsaved_work)
        if editor.has_unsaved_work:
            note("the unsaved labels are kept; open the recording again to restore them")
        raise SystemExit(status)
