import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import arraylab
from command import detect, refusal, run
from flowgraphs import flat_signal, noise
from plane_waves import CENTRE
from surveyed import (
    CAST,
    HOPS,
    LENGTH,
    NEWCOMER,
    PERIOD,
    SHARED,
    moved,
    sure_emitters,
    write_scene,
)

AWKWARD = '=HYPERLINK("x"), <img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two recordings, of which one has an awkward name and description, and a broken one."""
    folder = tmp_path_factory.mktemp("survey")
    write_scene(folder / "data" / "first", with_geometry=True)
    meta = write_scene(folder / AWKWARD / "second", seed=1, with_geometry=True)
    document = json.loads(meta.read_text())
    document["global"]["core:description"] = "<script>document.title = 'run'</script>"
    meta.write_text(json.dumps(document))
    (folder / "data" / "broken.sigmf-meta").write_text("{")
    return folder


@pytest.fixture(scope="module")
def result(folder, without_gnuradio):
    arguments = "survey", "data", AWKWARD, "--out", "out"
    return run(*arguments, status=3, cwd=folder, env=without_gnuradio)


@pytest.fixture
def out(folder, result):
    return folder / "out"


def test_the_signals_are_detect_s_rows(folder, out):
    signals = pd.read_csv(out / "signals.csv")
    own = signals[signals.recording.str.contains("first")]
    rows = pd.DataFrame(detect(folder / "data" / "first.sigmf-meta", "--azimuth"))
    assert list(signals) == [*rows, "recording", "emitter"]
    names = list(rows.select_dtypes("number"))
    np.testing.assert_allclose(
        own.sort_values(names)[names], rows.sort_values(names)[names], rtol=1e-9, atol=0.01
    )
    bursts = pd.read_csv(out / "emitters.csv").set_index("emitter").bursts
    assert signals.emitter.value_counts().to_dict() == bursts.to_dict()


def test_three_stations_on_a_channel_are_three_and_a_hopper_is_one(out):
    emitters = sure_emitters(out)
    assert list(emitters.kind) == ["periodic"] * 3 + ["hopper"]
    stations, hopper = emitters[:3], emitters.iloc[3]
    assert sorted(stations.azimuth_deg) == pytest.approx([-120, 10, 100], abs=2)
    assert list(stations.interval_s) == pytest.approx([PERIOD] * 3, rel=0.005)
    assert list(stations.burst_length_s) == pytest.approx([LENGTH] * 3, rel=0.05)
    assert list(stations.duty) == pytest.approx([LENGTH / PERIOD] * 3, rel=0.05)
    assert list(stations.freq_lower_edge - CENTRE) == pytest.approx([SHARED - 1e5] * 3, abs=2e4)
    assert np.subtract(json.loads(hopper.channels), CENTRE) == pytest.approx(HOPS, abs=1e4)
    assert (hopper.interval_s, hopper.azimuth_deg) == pytest.approx((3e-3, -50), rel=0.02)


def test_an_unreadable_recording_is_named_and_the_rest_are_surveyed(out, result):
    (line,) = result.stderr.splitlines()
    assert line.startswith("arraylearn: error: data/broken.sigmf-meta")
    assert "4 emitters" in result.stdout
    assert "of 2 recordings" in result.stdout


def test_a_name_is_no_formula(out):
    with (out / "signals.csv").open(newline="") as file:
        names = {row["recording"] for row in csv.DictReader(file)}
    assert names == {"data/first.sigmf-meta", f"'{AWKWARD}/second.sigmf-meta"}


def test_the_page_shows_it_all_and_loads_nothing(out, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    alone, requests, complaints = shutil.copy(out / "report.html", tmp_path), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"file://{alone}")
        assert page.title().startswith("Survey of")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script, img[src=x]").count() == 0
        assert page.locator("#occupancy img, #bearings img").count() == 2
        assert page.locator("#emitters > div .portrait").count() == 4
        assert "broken.sigmf-meta" in page.inner_text("#problems")
        assert AWKWARD in page.inner_text("#recordings")
        assert "<script>document.title" in page.inner_text("#recordings")
    assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
    assert complaints == []


def test_a_baseline_shows_what_is_new_moved_and_gone(out, tmp_path):
    cast = [CAST[0], moved(CAST[1], 55), CAST[2], NEWCOMER]
    later = write_scene(tmp_path / "later", cast, seed=2, with_geometry=True)
    result = run("survey", later, "--baseline", out, "--out", tmp_path / "out")
    assert "1 new, 1 moved, 1 gone" in result.stdout
    changes = pd.read_csv(tmp_path / "out" / "changes.csv")
    assert list(changes.change) == ["new", "moved", "gone"]
    assert list(changes.azimuth_deg) == pytest.approx([150, 55, -50], abs=2)


def test_nothing_is_overwritten_or_begun_in_vain(folder, out, tmp_path):
    before = (out / "report.html").read_bytes()
    assert "--overwrite" in refusal("survey", folder / "data", "--out", out)
    assert (out / "report.html").read_bytes() == before
    assert "broken" in refusal("survey", folder / "data" / "broken.sigmf-meta", "--out", tmp_path)
    with pytest.raises(arraylab.InputError, match="holds no survey"):
        arraylab.survey(folder / "data", tmp_path, baseline=folder)
    assert list(tmp_path.iterdir()) == []


def test_detect_takes_a_folder(folder):
    result = run("detect", "data", AWKWARD, "--json", status=3, cwd=folder)
    rows = pd.DataFrame(map(json.loads, result.stdout.splitlines()))
    assert "broken.sigmf-meta" in result.stderr
    assert rows.recording.nunique() == 2
    alone = arraylab.detect(folder / "data" / "first.sigmf-meta")
    own = rows[rows.recording == "data/first.sigmf-meta"]
    assert sorted(own.sample_start) == sorted(each.sample_start for each in alone)


def test_classes_name_signals_and_emitters(folder, tmp_path):
    path = folder / "data" / "first.sigmf-meta"
    run("survey", path, "--classes", "shipped", "--out", tmp_path)
    signals, emitters = pd.read_csv(tmp_path / "signals.csv"), sure_emitters(tmp_path)
    assert list(signals.label) == [row.label for row in arraylab.detect(path, classes="shipped")]
    assert len(emitters) == 4
    for each in emitters.itertuples():
        assert each.label in set(signals.label[signals.emitter == each.emitter].mode())


@pytest.mark.parametrize("antennas", [1, 2])
def test_silence_has_no_emitters_and_serves_as_a_baseline(tmp_path, antennas):
    found = arraylab.survey(np.zeros((antennas, 70_000), complex), tmp_path, sample_rate=1e6)
    assert found.emitters == []
    assert pd.read_csv(tmp_path / "signals.csv").empty
    later = noise(0, antennas, 70_000) + flat_signal(1, antennas, 70_000, 0.1, 0.2, 20)
    (change,) = arraylab.survey(later, baseline=tmp_path, sample_rate=1e6).changes
    assert (change.change, change.now.kind) == ("new", "steady")
