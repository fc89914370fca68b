import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import sigmf
from gnuradio import arraylearn
from matplotlib.image import imread

from arraylab.detection.detector import SHIPPED_MODEL
from arraylab.signals import Signal
from command import ARRAYLEARN, detect, refusal, run, write_recording
from flowgraphs import flat_signal, noise

FRAME = 65536
COUNT = 2 * FRAME + 30000
FIELDS = [
    "sample_start",
    "sample_count",
    "freq_lower_edge",
    "freq_upper_edge",
    "confidence",
    "snr_db",
    "power_dbfs",
    "line",
]
OWN_LABEL = {"core:sample_start": 5, "core:sample_count": 10, "core:label": "mine"}


@pytest.fixture(scope="module")
def samples():
    return noise(0, 4, COUNT) + flat_signal(1, 4, COUNT, 0.1, 0.2, 15)


@pytest.fixture
def recording(tmp_path, samples):
    return write_recording(tmp_path / "scene", samples, annotations=[OWN_LABEL])


def test_json_lines_and_nothing_else(recording):
    result = run("detect", recording, "--json")
    (row,) = map(json.loads, result.stdout.splitlines())
    assert result.stderr == ""
    assert list(row) == FIELDS
    assert (row["sample_start"], row["sample_count"]) == (0, COUNT)
    assert [row["freq_lower_edge"], row["freq_upper_edge"]] == pytest.approx(
        [100.1e6, 100.2e6], abs=4e3
    )


def test_the_table_shows_the_same(recording):
    header, line = run("detect", recording).stdout.splitlines()
    assert "lower (MHz)" in header
    expected = [1, 0, COUNT / 1e3, 100.1, 100.2]
    assert list(map(float, line.split()[:5])) == pytest.approx(expected, abs=0.004)


def test_per_frame_rows_carry_their_frame_and_the_tail_counts(recording):
    rows = detect(recording, "--per-frame", "--slices", 16, "--fft-size", 4096, "--channels", "3,1")
    spans = [(row["sample_start"], row["sample_count"]) for row in rows]
    assert spans == [(0, FRAME), (FRAME, FRAME), (2 * FRAME, 30000)]


@pytest.mark.parametrize("count", [1500, 5000])
def test_a_recording_shorter_than_a_frame(tmp_path, samples, count):
    (row,) = detect(write_recording(tmp_path / "short", samples[:, :count]))
    assert row["sample_count"] == count
    assert [row["freq_lower_edge"], row["freq_upper_edge"]] == pytest.approx(
        [100.1e6, 100.2e6], abs=1e4
    )


def test_ragged_raw_files_are_read_as_far_as_they_are_whole(tmp_path, samples):
    paths = [tmp_path / f"{antenna}.cf32" for antenna in range(4)]
    for path, row in zip(paths, samples, strict=True):
        path.write_bytes(row.tobytes())
    paths[2].write_bytes(samples[2, :100000].tobytes() + b"abc")
    result = run("detect", *paths, "--rate", "1e6", "--json")
    assert json.loads(result.stdout)["sample_count"] == 100000
    assert "mid-sample" in result.stderr
    assert "unequal length" in result.stderr


def test_non_finite_samples_cost_their_frame_and_are_counted(tmp_path, samples):
    damaged = samples.copy()
    damaged[1, FRAME + 5] = np.nan
    path = write_recording(tmp_path / "nan", damaged)
    result = run("detect", path, "--json", "--per-frame", "--plot", tmp_path / "nan.png")
    assert [json.loads(line)["sample_start"] for line in result.stdout.splitlines()] == [
        0,
        2 * FRAME,
    ]
    assert result.stderr.splitlines()[0].startswith("arraylearn: 1 frame held non-finite")


def test_each_capture_has_its_own_centre(tmp_path, samples):
    captures = [
        {"core:sample_start": at, "core:frequency": f} for at, f in ((0, 1e8), (70000, 2e8))
    ]
    rows = detect(write_recording(tmp_path / "sweep", samples, captures=captures))
    assert [row["sample_start"] for row in rows] == [0, 70000]
    assert [row["freq_lower_edge"] for row in rows] == pytest.approx([100.1e6, 200.1e6], abs=5e3)


def test_annotating_keeps_labels_and_samples(recording, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (row,) = detect(recording, "--annotate", tmp_path / "out")
    written = sigmf.fromfile(str(tmp_path / "out.sigmf-meta"))
    written.validate()
    found, kept = written.get_annotations()
    assert kept == OWN_LABEL
    assert found["core:freq_lower_edge"] == row["freq_lower_edge"]
    assert all(path.read_bytes() == contents for path, contents in before.items())
    assert "already exists" in refusal("detect", recording, "--annotate", tmp_path / "out")


def test_the_plot_boxes_the_signal_and_keeps_names_as_text(tmp_path, samples):
    plot = tmp_path / "plot.png"
    path = write_recording(tmp_path / r"$\bad{$", samples)
    run("detect", path, "--plot", plot)
    pink = np.abs(imread(plot)[..., :3] - np.array([255, 95, 162]) / 255).max(axis=2) < 0.1
    assert np.count_nonzero(pink.sum(axis=1) > 500) >= 2  # the box's top and bottom
    assert "already exists" in refusal("detect", path, "--plot", plot)


def test_bad_input_gets_one_line(tmp_path, samples, recording):
    unrated = write_recording(tmp_path / "unrated", samples, rate=None)
    assert "sample rate" in refusal("detect", unrated)
    assert "cf99" in refusal("detect", recording, "--format", "cf99")
    (tmp_path / "empty.cf32").touch()
    assert "empty" in refusal("detect", tmp_path / "empty.cf32", "--rate", 1)
    assert "multiple of 64" in refusal("detect", recording, "--fft-size", 1000)
    assert "--channels" in refusal("detect", recording, "--channels", "a", status=2)
    assert "up to 16" in refusal("detect", write_recording(tmp_path / "many", noise(0, 17, 100)))
    (tmp_path / "cut.onnx").write_bytes(SHIPPED_MODEL.read_bytes()[:5000])
    assert "not a usable ONNX" in refusal("detect", recording, "--model", tmp_path / "cut.onnx")
    assert "one recording at a time" in refusal("detect", recording, unrated)
    np.full(4000, -1, np.int8).tofile(tmp_path / "bytes.bin")
    assert "--format" in refusal("detect", tmp_path / "bytes.bin", "--rate", 1)
    recording.write_text("{")
    assert "scene.sigmf-meta" in refusal("detect", recording)


def test_ctrl_c_stops_and_leaves_valid_output(tmp_path, samples):
    endless = tmp_path / "endless.cf32"
    with endless.open("wb") as file:
        file.write(samples[0].tobytes())
        file.truncate(1 << 39)  # sparse: hours of silence
    command = [
        ARRAYLEARN,
        "detect",
        endless,
        "--rate=1e6",
        "--json",
        "--annotate",
        tmp_path / "out",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=20)
    assert process.returncode == 130
    assert b"stopped at sample" in errors
    labels = json.loads((tmp_path / "out.sigmf-meta").read_text())["annotations"]
    assert first["freq_lower_edge"] in [label["core:freq_lower_edge"] for label in labels]


def test_detecting_loads_no_training_or_plotting_library(recording):
    command = [sys.executable, "-X", "importtime", ARRAYLEARN, "detect", recording]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "scipy", "matplotlib", "PyQt5"}


def test_info_describes_a_recording(recording):
    assert "100 MHz" in run("info", recording).stdout
    summary = json.loads(run("info", recording, "--json").stdout)
    assert (summary["num_channels"], summary["num_samples"], summary["annotations"]) == (
        4,
        COUNT,
        1,
    )


def test_the_demo_draws_both_recordings_and_never_overwrites(tmp_path):
    (tmp_path / "demo").mkdir()
    output = run("demo", cwd=tmp_path).stdout
    assert "CC BY 4.0" in output
    assert not any((tmp_path / "demo").iterdir())
    assert all(imread(tmp_path / "demo-2" / f"{n}.png").std() > 0.1 for n in ("simulated", "nbiot"))


@pytest.mark.parametrize("per_frame", [False, True])
def test_the_library_call_gives_the_command_s_rows(recording, per_frame):
    rows = [Signal(**row) for row in detect(recording, *["--per-frame"] * per_frame)]
    assert arraylearn.find_signals(recording, per_frame) == rows != []
