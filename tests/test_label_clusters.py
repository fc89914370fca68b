"""The labelling window's clusters, worked with mouse and key events."""

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest

from command import write_recording
from labelling import MODEL, User, stored
from named import bursts

pytestmark = pytest.mark.usefixtures("desktop")


def test_one_name_labels_a_cluster_but_spares_what_was_named_by_hand(tmp_path):
    samples, truth = bursts(0, ["BPSK", "chirp", "BPSK"] * 3, 2)
    drafts = [each | {"core:label": "signal", "core:generator": MODEL} for each in truth]
    drafts[0] |= {"core:label": "mine", "core:generator": "a person"}
    user = User(meta := write_recording(tmp_path / "a", samples, annotations=drafts))
    view = user.window.clusters
    user.press("C")
    user.wait()
    QTest.mouseClick(view.count, Qt.LeftButton)
    view.count.selectAll()
    QTest.keyClicks(view.count, "2")
    assert view.table.topLevelItemCount() == 2

    def name(widget, point, text):
        QTest.mouseClick(widget.viewport(), Qt.LeftButton, Qt.NoModifier, point)
        QTest.keyClicks(user.window.focusWidget(), text)
        user.press("Return")

    def saved():
        user.press("Ctrl+S")
        return [each["core:label"] for each in stored(meta)]

    name(view.table, view.table.visualItemRect(view.table.topLevelItem(0)).center(), "<b>link")
    dot = view.map.mapFromScene(view.dots.mapToScene(view.dots.points()[1].pos()))
    name(view.map, dot, "radar")
    expected = ["mine", "radar", "<b>link"] + ["<b>link", "radar", "<b>link"] * 2
    assert saved() == expected
    assert "named by cluster" in stored(meta)[1]["core:generator"]
    assert view.table.topLevelItem(0).text(4) == "<b>link"
    user.press("Ctrl+Z")
    assert saved() == [label.replace("radar", "signal") for label in expected]

    user.press("Home", "Ctrl+A", "Del")
    user.wait()
    assert view.table.topLevelItemCount() == 0
    assert not user.window.banner.text()
