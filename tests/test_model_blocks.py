"""Exported models in real flowgraphs, against torch."""

import csv
import hashlib
import subprocess
import time

import numpy as np
import pmt
import pytest
import torch
from gnuradio import arraylearn, blocks, gr
from gnuradio.arraylearn.model_block import front_end_for
from matplotlib.image import imread

from arraylab import frontend
from arraylab.errors import InputError
from arraylab.model import Model
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.loop import read_weights
from arraylab.training.run_folder import read_design
from command import ARRAYLEARN, refusal, run, write_recording
from flowgraphs import flat_signal, noise, run_frames

SHAPE = FrameShape(256, 8)
SAMPLES = noise(0, 4, 3 * 2048) + flat_signal(1, 4, 3 * 2048, 0.1, 0.2, 15)
FRAMES = np.split(SAMPLES, 3, axis=1)
INPUTS = {
    "paper": np.stack([frontend.standardised_stft(frame, SHAPE) for frame in FRAMES]),
    "fast": np.stack([frontend.fast_frame(frame, 256).features for frame in FRAMES]),
}


def in_torch(folder, make_task, inputs):
    network = make_task(read_design(folder), 0).network.eval()
    network.load_state_dict(read_weights(folder / "best.ckpt"))
    with torch.no_grad():
        outputs = network(torch.from_numpy(inputs))
    return (outputs[0] if isinstance(outputs, tuple) else outputs).flatten(1).numpy()


@pytest.mark.parametrize("arch", ["fast", "paper"])
def test_a_head_on_streamed_embeddings_equals_the_whole_model(runs, arch):
    encoder = runs / f"{arch}-encoder" / "encoder.onnx"
    chain = (
        arraylearn.model_runner(encoder),
        arraylearn.model_runner(runs / f"{arch}-model" / "head.onnx"),
    )
    outputs, tags = run_frames(SAMPLES, front_end_for(Model(encoder), 4), *chain)
    expected = in_torch(runs / f"{arch}-model", stages.labelled_task, INPUTS[arch])
    np.testing.assert_allclose(outputs[0], expected, rtol=2e-3, atol=2e-3)
    assert [each["frame_start"] for each in tags] == [0, 2048, 4096]


def test_the_in_painter_runs_behind_the_masker(runs):
    painter = arraylearn.model_runner(runs / "paper-encoder" / "inpainter.onnx")
    chain = (
        arraylearn.multichannel_stft(4, 256, 8),
        arraylearn.channel_masker(4, 256, 8, 1),
        painter,
    )
    (painted,), tags = run_frames(SAMPLES, *chain)
    masked = INPUTS["paper"].copy()
    masked[:, 2:4] = 0
    np.testing.assert_allclose(
        painted, in_torch(runs / "paper-encoder", stages.pretext_task, masked), atol=1e-3
    )
    assert tags[2]["masked_antenna"] == 1


@pytest.mark.parametrize("by_message", [False, True])
def test_the_paper_s_head_gives_widths_at_known_centres(runs, by_message):
    centres = [] if by_message else [1000 + 38, 5000]
    block = arraylearn.bandwidth_regression(
        runs / "paper-model" / "model.onnx", centres=centres, stream_widths=True
    )
    if by_message:
        for message in (pmt.cons(pmt.intern("freq"), pmt.from_double(1038)), pmt.intern("junk")):
            block.to_basic_block()._post(pmt.intern("centres"), message)
    found = []
    block.listen("detections", found.extend)
    (widths,), tags = run_frames(SAMPLES, arraylearn.multichannel_stft(4, 256, 8, 256, 1000), block)
    expected = in_torch(runs / "paper-model", stages.labelled_task, INPUTS["paper"])
    np.testing.assert_allclose(widths, expected, atol=1e-3)
    assert [signal.sample_start for signal in found] == [each["frame_start"] for each in tags]
    halves = 256 * expected[:, 128 + 38] / 2
    assert [s.freq_lower_edge for s in found] == pytest.approx(
        np.maximum(1038 - halves, 871.5), abs=0.2
    )


def test_blocks_refuse_models_made_for_other_frames(runs, tmp_path):
    paper, fast = (runs / f"{arch}-encoder" / "encoder.onnx" for arch in ("paper", "fast"))
    with pytest.raises(InputError, match="4 antennas, not 2"):
        arraylearn.embedding_sink(paper, tmp_path / "e.npy", num_antennas=2)
    with pytest.raises(InputError, match=r"lengths are \(16384, 8192\), not \(1, 2\)"):
        arraylearn.model_runner(paper, vlens=(1, 2))
    with pytest.raises(InputError, match="front end"):
        arraylearn.model_runner(paper).set_model(fast)
    with pytest.raises(InputError, match="finds centres itself"):
        arraylearn.bandwidth_regression(centres=[1e6])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arch", ["fast", "paper"])
def test_embed_stores_an_array_an_index_and_a_map(runs, tmp_path, arch):
    model, out = runs / f"{arch}-encoder" / "encoder.onnx", tmp_path / "e.npy"
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "1970-01-01T00:00:10Z"},
        {"core:sample_start": 4096, "core:frequency": 2e8},
    ]
    recording = write_recording(tmp_path / "r", SAMPLES, captures=captures)
    run("embed", recording, "--model", model, "--out", out, "--plot", tmp_path / "map.png")
    np.testing.assert_allclose(
        np.load(out, mmap_mode="r"), Model(model).run(INPUTS[arch])[0], atol=2e-3
    )
    rows = list(csv.DictReader((tmp_path / "e.index.csv").read_text().splitlines()))
    assert [(int(row["sample_start"]), float(row["frequency"])) for row in rows] == [
        (0, 1e8),
        (2048, 1e8),
        (4096, 2e8),
    ]
    assert int(rows[1]["time_ns"]) == 10_002_048_000
    assert rows[0]["model_sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert imread(tmp_path / "map.png").std() > 0.05
    assert "already exists" in refusal("embed", recording, "--model", model, "--out", out)


def test_embeddings_open_after_a_kill(runs, tmp_path):
    endless, out = tmp_path / "endless.cf32", tmp_path / "e.npy"
    with endless.open("wb") as file:
        file.truncate(1 << 36)
    model = runs / "fast-encoder" / "encoder.onnx"
    with subprocess.Popen(
        [ARRAYLEARN, "embed", endless, "--rate=1", "--model", model, "--out", out]
    ) as process:
        while not (out.exists() and out.stat().st_size > 1 << 22):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    stored = np.load(out, mmap_mode="r")
    assert len(stored) > 100
    np.testing.assert_allclose(stored[-1], stored[0], atol=1e-4)
    assert len((tmp_path / "e.index.csv").read_text().splitlines()) > len(stored)


def test_the_sink_goes_on_across_lock_and_unlock(runs, tmp_path):
    model = Model(runs / "fast-encoder" / "encoder.onnx")
    top, front_end = gr.top_block(), front_end_for(model, 1)
    sink = arraylearn.embedding_sink(model, tmp_path / "e.npy")
    source = blocks.vector_source_c(SAMPLES[0], True)
    top.connect(source, front_end, sink)

    def wait_for(frames):
        while sink.writer.frames < frames:
            time.sleep(0.005)

    top.start()
    wait_for(10)
    top.lock()
    top.unlock()
    before = np.load(tmp_path / "e.npy")
    wait_for(len(before) + 100)
    top.stop()
    top.wait()
    after = np.load(tmp_path / "e.npy")
    assert len(after) == sink.writer.frames
    np.testing.assert_array_equal(after[: len(before)], before)
