import numpy as np
import pytest
from gnuradio import arraylearn, gr

from arraylab import open_recording
from arraylab.emitters.live import LiveEmitters, Row
from arraylab.signals import Bearing, Signal
from flowgraphs import feed
from plane_waves import CENTRE, circle
from surveyed import RATE, write_scene


def shown(samples, **settings):
    """The panel, once the samples have been through a detector and a view."""
    from gnuradio.arraylearn.qt import signal_view

    top, view = gr.top_block(), signal_view(RATE, CENTRE, history=0.2, emitters=True)
    detector = arraylearn.signal_detector(4, RATE, CENTRE, **settings)
    feed(top, samples, detector)
    feed(top, samples[:1], view)
    for port in ("detections", "signals"):
        top.msg_connect(detector, port, view, port)
    top.run()
    view.widget.refresh()
    return view


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    recording = open_recording(write_scene(tmp_path_factory.mktemp("view") / "scene"))
    return recording.read(0, recording.num_samples)


def test_the_view_lists_emitters_and_draws_their_bearings(qt_application, samples):
    view = shown(samples, positions=circle().positions)
    panel = view.widget.emitters
    rows = [
        [panel.table.item(row, n).text() for n in (3, 8)] for row in range(panel.table.rowCount())
    ]
    assert [kind for kind, _ in rows] == ["periodic"] * 3 + ["hopper"]
    listed = sorted(float(bearing.split()[0]) for _, bearing in rows)
    drawn = sorted(np.median(curve.getData()[1]) for curve in panel.strokes[:4])
    assert listed == pytest.approx([-120, -50, 10, 100], abs=2)
    assert drawn == pytest.approx(listed, abs=1)


def test_steering_vectors_tell_emitters_apart_with_no_calibration(qt_application, samples):
    view = shown(samples, steering=True)
    panel = view.widget.emitters
    assert [track.emitter.kind for track in panel.tracks] == ["periodic"] * 3 + ["hopper"]
    assert panel.bearings.isHidden()


def row(start, count, lower, azimuth):
    signal = Signal(start, count, lower, lower + 1e4, 0.9, 20, -30)
    return Row.without_vector(signal.with_bearing(Bearing(azimuth, 1)))


def test_emitters_keep_their_numbers_and_a_steady_one_is_listed_before_it_ends():
    recent, listings = LiveEmitters(), []
    for second in range(8):
        for start in range(second * 1000, second * 1000 + 1000, 100):
            recent.add_on_air(row(start, 100, 2e5, 40 + second / 2))
            # One falls silent, and another, at a lower frequency, begins.
            for lower, azimuth in [(1e5, 0)] * (second < 4) + [(0, 90)] * (second > 1):
                recent.add_on_air(row(start, 100, lower, azimuth))
                recent.add_ended(row(start, 30, lower, azimuth))
        now = (second + 1) * 1000
        tracks = recent.tracks(max(now - 3000, 0), now, 1000)
        listings.append([(track.emitter.emitter, track.emitter.kind) for track in tracks])
    assert listings[0] == [(1, "periodic")]
    assert listings[3] == [(3, "periodic"), (1, "periodic"), (2, "steady")]
    assert listings[7] == [(3, "periodic"), (2, "steady")]
    assert list(tracks[1].azimuths) == [42.5, 43, 43.5]
    assert tracks[0].emitter.duty == pytest.approx(0.3)
