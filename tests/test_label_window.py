"""The labelling window, worked with mouse and key events, and judged by what it saves."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import sigmf
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QFileDialog, QMessageBox

import arraylab
from arraylab import InputError, open_recording
from arraylab.detection.labels import read_labels
from arraylab.recording import Recording
from arraylab.spectral.frame import FrameShape
from command import ARRAYLEARN, write_recording
from labelling import BURSTS, LENGTH, MODEL, RATE, User, annotation, box_of, drafts, scene, stored

pytestmark = pytest.mark.usefixtures("desktop")

FIRST, SECOND, EMPTY = (20_000, 150e3), (60_000, -200e3), (100_000, 300e3)
FAR = 120_000, 400e3
BY_HAND = "gr-arraylearn (by hand)"


@pytest.fixture
def meta(tmp_path):
    return write_recording(tmp_path / "a", scene(), annotations=drafts())


def assert_near(fields, box, centre=100e6):
    assert np.all(np.abs(np.subtract(box_of(fields, centre), box)) <= [300, 300, 3e3, 3e3])


@contextmanager
def full_disk():
    """No file can grow past 100 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_the_mouse_moves_resizes_draws_and_deletes(meta):
    user = User(meta)
    user.click(*FIRST)
    user.drag(FIRST, (25_000, 250e3))
    user.drag((35_000, 300e3), (40_000, 350e3))  # its upper right corner
    user.drag(FAR, EMPTY)
    user.click(*SECOND)
    user.press("Del", "Ctrl+S")
    moved, drawn = stored(meta)
    assert_near(moved, (15_000, 40_000, 200e3, 350e3))
    assert_near(drawn, (100_000, 120_000, 300e3, 400e3))
    assert [each["core:generator"] for each in (moved, drawn)] == [BY_HAND] * 2
    assert "arraylearn:confidence" not in moved
    sigmf.sigmffile.fromfile(str(meta)).validate()
    labels = read_labels(open_recording(meta), FrameShape())
    np.testing.assert_allclose(labels.boxes[:, 2:], [[0.2, 0.35], [0.3, 0.4]], atol=0.003)


def test_the_keys_alone_do_it_all(meta):
    user = User(meta)
    user.press("N")
    user.name("wifi 1")  # Its letters and digits are shortcuts elsewhere.
    user.press("U", "1", *["Right"] * 5, *["Shift+Up"] * 5, "B", "Ctrl+S")
    first, second, new = stored(meta)
    assert [each["core:label"] for each in (first, second, new)] == ["wifi 1", "wifi 1", "signal"]
    assert box_of(first) == BURSTS[0]
    later, longer, lower, higher = np.subtract(box_of(second), BURSTS[1])
    assert (later > 1000, abs(longer - later) <= 5, lower, higher > 10e3) == (True, True, 0, True)
    assert_near(new, (0.45 * LENGTH, 0.55 * LENGTH, -50e3, 50e3))


def test_only_what_a_person_touched_loses_the_model_s_mark(meta):
    user = User(meta)
    user.click(*FIRST)
    user.click(*SECOND)
    user.press("A", "Ctrl+S")
    assert stored(meta) == [drafts()[0], drafts()[1] | {"core:generator": BY_HAND}]


def test_undo_and_redo_reach_across_a_save(meta):
    user = User(meta)
    user.drag((1000, -450e3), (90_000, 450e3), keys=Qt.ShiftModifier)
    user.name("both")
    user.click(*FIRST, keys=Qt.ControlModifier)
    user.press("Del", "Ctrl+S")
    edited = stored(meta)
    assert [(box_of(each), each["core:label"]) for each in edited] == [(BURSTS[0], "both")]
    user.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+S")
    assert stored(meta) == drafts()
    user.press("Ctrl+Shift+Z", "Ctrl+Y", "Ctrl+Y", "Ctrl+S")
    assert stored(meta) == edited


@pytest.mark.parametrize("name", ["雷达", "رادار", "<b>a&b</b> %s [*]", "1e5", "télé 📡"])
def test_a_name_stays_text(meta, name):
    user = User(meta)
    user.click(*FIRST)
    user.name(name)
    user.click(*SECOND)
    user.name(f" {name.upper()}  ")  # Two kinds must not differ only so.
    user.press("Ctrl+S")
    assert [each["core:label"] for each in stored(meta)] == [name, name]
    assert user.window.panel.names.topLevelItem(1).text(0) == name


def test_a_name_that_starts_like_another_is_not_completed_unasked(meta):
    user = User(meta)
    for name in ("radar-long", "radar"):
        user.press("N")
        user.name(name)
    user.press("Ctrl+S")
    assert [each["core:label"] for each in stored(meta)] == ["radar-long", "radar"]


def test_a_typed_name_counts_when_the_user_moves_on_but_not_after_esc(meta):
    user = User(meta)
    for place, last in ((FIRST, []), (SECOND, ["Esc"])):
        user.click(*place)
        user.press("Return", "X", *last)
    user.press("Ctrl+S")
    assert [each["core:label"] for each in stored(meta)] == ["x", "signal"]


def test_the_lists_select(meta):
    user = User(meta)
    table, names = user.window.panel.table, user.window.panel.names
    second = table.visualRect(table.model().index(1, 1)).center()
    QTest.mouseClick(table.viewport(), Qt.LeftButton, pos=second)
    user.name("kept")
    unnamed = names.visualItemRect(names.topLevelItem(0)).center()
    QTest.mouseClick(names.viewport(), Qt.LeftButton, pos=unnamed)
    user.press("Del", "Ctrl+S")
    assert [box_of(each) for each in stored(meta)] == [BURSTS[1]]


def test_what_it_does_not_know_survives(tmp_path):
    theirs = annotation(*BURSTS[0], core_generator="other", x_extra={"a": [1, None]})
    timed = {"core:sample_start": 90_000, "core:label": 7, "core:comment": "no edges, no count"}
    late = annotation(LENGTH + 5, LENGTH + 50, 0, 1e3)
    offset = [
        each | {"core:sample_start": each["core:sample_start"] + 500}
        for each in (theirs, timed, late)
    ]
    captures = [{"core:sample_start": 500, "core:frequency": 100e6, "x:gain": 3}]
    meta = write_recording(tmp_path / "a", scene(), captures=captures, annotations=offset)
    before = json.loads(meta.read_text()) | {"x:top": [1]}
    before["global"] |= {"x:site": "roof", "core:offset": 500}
    meta.write_text(json.dumps(before))
    meta.chmod(0o640)
    user = User(meta)
    user.click(*FIRST)
    user.name("mine")
    user.press("Ctrl+S")
    after = json.loads(meta.read_text())
    edits = {"core:label": "mine", "core:generator": "other, edited by hand"}
    assert after["annotations"] == [offset[0] | edits, *offset[1:]]
    assert (after["captures"], after["x:top"]) == (captures, [1])
    assert before["global"].items() <= after["global"].items()
    assert meta.stat().st_mode & 0o777 == 0o640


def test_a_box_takes_the_centre_of_its_own_capture(tmp_path):
    captures = [{"core:sample_start": s, "core:frequency": f} for s, f in ((0, 1e8), (90_000, 2e8))]
    meta = write_recording(tmp_path / "a", scene(), captures=captures)
    user = User(meta, detect=False)
    user.drag((80_000, 300e3), FAR)
    user.press("Ctrl+S")
    assert_near(*stored(meta), (90_000, 120_000, 300e3, 400e3), centre=2e8)


def test_the_picture_shows_a_signal_where_it_is_at_any_zoom(meta):
    user = User(meta)
    user.press("H")

    def brightness(*place):
        user.wait()
        point, picture = user.pixel(*place), user.canvas.viewport().grab().toImage()
        return np.mean(
            [QColor(picture.pixel(point.x() + d, point.y() + d)).value() for d in range(-4, 5)]
        )

    assert min(brightness(*FIRST), brightness(*SECOND)) > 2 * brightness(20_000, -150e3)
    corner = 30_000, 200e3
    before = user.pixel(*corner)
    user.wheel(corner, 8, Qt.ControlModifier)
    view = user.canvas.view
    assert view.end - view.start < LENGTH / 5 and view.upper - view.lower < RATE / 5
    assert (user.pixel(*corner) - before).manhattanLength() <= 6
    assert brightness(29_000, 190e3) > 2 * max(brightness(31_000, 190e3), brightness(29_000, 212e3))
    user.drag(corner, (25_000, 200e3), Qt.RightButton)
    assert user.canvas.view.start == pytest.approx(view.start + 5000, abs=100)


def test_a_recording_of_64_gb_is_only_sampled(tmp_path, monkeypatch):
    meta = write_recording(tmp_path / "a", scene(), annotations=drafts())
    os.truncate(meta.with_suffix(".sigmf-data"), 64 << 30)
    monkeypatch.setattr("arraylab.labelling.spectrogram.MAX_SAMPLES", 1 << 23)
    user, counts, read_into = User(meta), [], Recording.read_into

    def counted(recording, start, outputs):
        counts.append(len(outputs[0]))
        read_into(recording, start, outputs)

    monkeypatch.setattr(Recording, "read_into", counted)
    user.press("Home")
    user.wait()
    assert user.canvas.spectrogram.extent.end == 1 << 32
    assert 0 < sum(counts) < 1 << 24
    user.wheel((4e9, 0), 70)
    start = round(user.canvas.view.start)
    user.drag((start + 100, 0), (start + 300, 1e5))
    user.press("Ctrl+S")
    assert box_of(stored(meta)[-1])[:2] == pytest.approx((start + 100, start + 300), abs=2)


def test_a_recording_with_no_labels_gets_the_detector_s_boxes_once(tmp_path):
    meta = write_recording(tmp_path / "a", scene())
    assert not User(meta).quit(QMessageBox.Cancel)
    user = User(meta)
    user.press("Ctrl+S")
    rows = [json.loads(json.dumps(each.to_annotation())) for each in arraylab.detect(meta)]
    assert rows and sorted(stored(meta), key=box_of) == sorted(rows, key=box_of)
    user.click(*FIRST)
    user.press("Right", "D")
    user.wait()
    user.press("Ctrl+S")
    assert [each["core:generator"] for each in stored(meta)].count(MODEL) == len(rows) - 1


def test_closing_asks_and_obeys(meta):
    user = User(meta)
    user.press("N", "Del")
    assert user.quit(QMessageBox.Cancel) and user.window.isVisible()
    assert user.quit(QMessageBox.Discard) and not user.window.isVisible()
    assert stored(meta) == drafts() and len(list(meta.parent.iterdir())) == 2
    user = User(meta)
    user.press("N", "N", "Del")
    assert user.quit(QMessageBox.Save) and stored(meta) == drafts()[:1]


def test_a_second_window_is_refused(meta):
    user = User(meta)
    with pytest.raises(InputError, match="is open in another window"):
        User(meta)
    assert not user.quit(QMessageBox.Cancel)


def test_edits_survive_two_crashes_and_a_torn_line(meta):
    user = User(meta)
    user.press("N")
    user.name("one")
    user.press("N", "Del", "Ctrl+Z")
    user.crash()
    with (meta.parent / ".a.unsaved").open("a") as journal:
        journal.write('{"removed": [[{"core:sam')
    user = User(meta)
    assert "restored" in user.window.banner.text()
    user.press("U")
    user.name("two")
    user.crash()
    assert stored(meta) == drafts()
    User(meta).quit(QMessageBox.Save)
    assert [each["core:label"] for each in stored(meta)] == ["one", "two"]


def test_a_journal_of_version_1_is_restored(tmp_path):
    formats = Path(__file__).with_name("formats")
    for suffix in (".sigmf-meta", ".sigmf-data"):
        shutil.copy(formats / f"recording-1{suffix}", tmp_path / f"a{suffix}")
    shutil.copy(formats / "labels-1.unsaved", tmp_path / ".a.unsaved")
    User(tmp_path / "a.sigmf-meta").quit(QMessageBox.Save)
    assert "雷达" in [each.get("core:label") for each in stored(tmp_path / "a.sigmf-meta")]


def test_another_program_s_edits_are_merged(meta):
    user = User(meta)
    user.press("N")
    user.name("mine")
    document = json.loads(meta.read_text())
    document["annotations"][1]["core:label"] = "theirs"
    document["global"]["core:author"] = "them"
    meta.write_text(json.dumps(document))
    user.press("Ctrl+S")
    assert [each["core:label"] for each in stored(meta)] == ["mine", "theirs"]
    assert json.loads(meta.read_text())["global"]["core:author"] == "them"
    user.click(*SECOND)
    assert user.window.panel.field.text() == "theirs"


def test_a_full_disk_loses_nothing(meta):
    user, before = User(meta), meta.read_bytes()
    with full_disk():
        user.press("N")
        user.name("kept")
        warning = user.window.banner.text()
        user.quit(QMessageBox.Save)
    assert "save soon" in warning and "Not saved" in user.window.banner.text()
    assert user.window.isVisible() and meta.read_bytes() == before
    assert not list(meta.parent.glob(".partial*"))
    user.press("N", "Del")
    user.crash()
    User(meta).press("Ctrl+S")
    assert [each["core:label"] for each in stored(meta)] == ["kept"]


@pytest.mark.parametrize("spoilt", ["samples", "tuning", "JSON"])
def test_labels_that_no_longer_fit_can_be_saved_elsewhere(meta, spoilt, monkeypatch):
    user = User(meta)
    user.press("N", "Del")
    if spoilt == "samples":
        scene()[::-1, 1:].T.tofile(meta.with_suffix(".sigmf-data"))
    else:
        meta.write_text(
            meta.read_text().replace("100000000.0", "5e6" if spoilt == "tuning" else "")
        )
    before, rescued = meta.read_bytes(), meta.with_stem("rescued")
    user.press("Ctrl+S")
    assert spoilt in user.window.banner.text().rpartition("sigmf-meta")[2]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(rescued), ""))
    user.press("Ctrl+Shift+S")
    assert meta.read_bytes() == before and stored(rescued) == drafts()[1:]


@pytest.mark.skipif(
    not all(map(shutil.which, ["Xvfb", "xdotool"])), reason="needs Xvfb and xdotool"
)
def test_the_command_on_an_x_server_without_gnu_radio(meta, without_gnuradio):
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1200x800x24"], stdout=subprocess.PIPE
    )
    environment = without_gnuradio | {"DISPLAY": f":{int(server.stdout.readline())}"}
    environment["QT_QPA_PLATFORM"] = "xcb"
    journal, started = meta.parent / ".a.unsaved", [server]

    def act(script):
        started.append(label := subprocess.Popen([ARRAYLEARN, "label", meta], env=environment))
        find = "search --sync --onlyvisible --name label windowfocus --sync sleep 0.5"
        subprocess.run(["xdotool", *find.split(), *script.split()], env=environment, timeout=60)
        return label

    try:
        label = act("mousemove 500 100 mousedown 1 mousemove 600 150 mouseup 1 key Return x Return")
        deadline = time.monotonic() + 30
        while b'"x"' not in journal.read_bytes() and time.monotonic() < deadline:
            time.sleep(0.05)
        label.terminate()
        assert label.wait(30) == 128 + signal.SIGTERM and stored(meta) == drafts()
        assert act("key ctrl+s ctrl+q").wait(30) == 0
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()
    assert sorted(each["core:label"] for each in stored(meta)) == ["signal", "signal", "x"]
    assert not journal.exists()
