"""Files that earlier releases wrote. They are never made again, and must always open."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import arraylab
from arraylab.model import Model
from arraylab.recording import open_recording
from arraylab.recording.geometry import read_phase_offsets
from command import run
from flowgraphs import flat_signal, noise

FORMATS = Path(__file__).with_name("formats")
RECORDING, RUN = FORMATS / "recording-1.sigmf-meta", FORMATS / "run-1"


def test_a_recording():
    recording = open_recording(RECORDING)
    stored = np.fromfile(RECORDING.with_suffix(".sigmf-data"), "<i2").reshape(256, 2, 2) / 2**15
    np.testing.assert_array_equal(recording.read(0, 256), (stored @ [1, 1j]).T)
    assert (recording.sample_rate, recording.captures[0].frequency) == (5e6, 915e6)


def test_a_recording_with_phase_offsets_in_its_captures():
    recording = open_recording(FORMATS / "recording-1.1")
    np.testing.assert_allclose(np.degrees(read_phase_offsets(recording, 0)), [0, 40])
    np.testing.assert_allclose(np.degrees(read_phase_offsets(recording, 32)), [0, -75])


def test_a_model_gives_the_embeddings_and_index_that_it_gave_then(tmp_path):
    run("embed", RECORDING, "--model", RUN / "encoder.onnx", "--out", tmp_path / "now.npy")
    now, then = np.load(tmp_path / "now.npy"), np.load(FORMATS / "embeddings-1.npy")
    np.testing.assert_allclose(now, then, atol=1e-4)
    index = (FORMATS / "embeddings-1.index.csv").read_text()
    assert (tmp_path / "now.index.csv").read_text() == index


@pytest.mark.parametrize(
    "model", sorted(FORMATS.glob("detector-*.onnx")), ids=lambda path: path.stem
)
def test_a_detector_finds_and_times_a_burst(model):
    count = 2 * 65536
    samples = noise(0, 4, count) + flat_signal(1, 4, count, 0.1, 0.2, 15, 20000, 90000)
    (row,) = arraylab.detect(samples, sample_rate=1, model=model)
    assert (row.sample_start, row.sample_end) == pytest.approx((20000, 90000), abs=1024)
    assert (row.freq_lower_edge, row.freq_upper_edge) == pytest.approx((0.1, 0.2), abs=0.005)


def test_a_run_s_checkpoint_fine_tunes(tmp_path):
    document = json.loads(RECORDING.read_text())
    edges = {"core:freq_lower_edge": 914e6, "core:freq_upper_edge": 915e6}
    document["annotations"] = [{"core:sample_start": 0, "core:sample_count": 256, **edges}]
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(document))
    shutil.copy(RECORDING.with_suffix(".sigmf-data"), tmp_path / "a.sigmf-data")
    options = ("--encoder", RUN, "--freeze", "--max-steps", 1, "--out", tmp_path / "run")
    run("finetune", tmp_path / "a.sigmf-meta", *options)
    frame = np.random.default_rng(0).standard_normal((1, 4, 2, 64), np.float32)
    now, then = (Model(folder / "encoder.onnx").run(frame)[0] for folder in (tmp_path / "run", RUN))
    np.testing.assert_allclose(now, then, atol=1e-5)
