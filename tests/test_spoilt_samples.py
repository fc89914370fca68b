"""What each command does with samples that are not finite or are absurd, and with odd names."""

import os

import numpy as np
import pytest
from matplotlib.image import imread

import arraylab
from arraylab.spectral.frame import FrameShape
from arraylab.training.frames import all_frames, frames_with_labels
from command import run, write_recording
from flowgraphs import flat_signal, noise
from test_stored_formats import RECORDING, RUN

COUNT = 2 * 65536
BAND = (100.1e6, 100.2e6)


@pytest.fixture
def samples():
    return noise(0, 4, COUNT) + flat_signal(1, 4, COUNT, 0.1, 0.2, 15)


def test_one_huge_sample_is_counted_and_hides_no_signal(samples):
    samples[1, 70_000] = 1e12
    with pytest.warns(UserWarning, match="1 sample stood"):
        (row,) = arraylab.detect(samples, sample_rate=1e6, frequency=100e6)
    assert (row.sample_start, row.sample_count) == (0, COUNT)
    assert (row.freq_lower_edge, row.freq_upper_edge) == pytest.approx(BAND, abs=4e3)


def test_extract_zeroes_and_counts_what_is_not_finite(samples, tmp_path):
    samples[0, 500:503] = np.nan
    path = write_recording(tmp_path / "in", samples)
    assert (
        "3 samples held a NaN"
        in run("extract", path, "--band", *BAND, "--out", tmp_path / "out").stderr
    )
    written = np.fromfile(tmp_path / "out.sigmf-data", np.complex64)
    assert np.isfinite(written).all()
    assert np.mean(np.abs(written) ** 2) > 1


def test_extract_says_how_many_other_bursts_share_the_band(tmp_path):
    bursts = [
        flat_signal(1, 4, COUNT, 0.1, 0.2, 20, at, at + 15_000) for at in (9000, 50000, 90000)
    ]
    path = write_recording(tmp_path / "in", noise(0, 4, COUNT) + sum(bursts))
    options = ("--at", 100.15e6, "--fft-size", 1024, "--slices", 16, "--out", tmp_path / "out")
    assert "2 other bursts in this band" in run("extract", path, *options).stderr
    written = arraylab.open_recording(tmp_path / "out")
    assert 0.014 < written.num_samples / written.sample_rate < 0.023  # one, with its margins


@pytest.mark.parametrize("choose", [all_frames, frames_with_labels])
def test_training_leaves_out_and_counts_frames_that_are_not_finite(samples, tmp_path, choose):
    samples[2, [5, 20_000]] = np.nan, np.inf
    label = {"core:sample_start": 0, "core:sample_count": COUNT}
    label |= {"core:freq_lower_edge": BAND[0], "core:freq_upper_edge": BAND[1]}
    recording = arraylab.open_recording(
        write_recording(tmp_path / "r", samples, annotations=[label])
    )
    said = []
    frames = choose([recording], FrameShape(1024, 16), report=said.append)
    assert [frame.span.start // 16384 for frame in frames] == [2, 3, 4, 5, 6, 7]
    assert [text[:24] for text in said] == ["2 frames held non-finite"]


def test_plots_take_names_that_are_not_utf_8(samples, tmp_path):
    base = tmp_path / os.fsdecode(b"caf\xe9")
    run("detect", write_recording(base, samples), "--plot", f"{base}.png")
    model = ("--model", RUN / "encoder.onnx")
    run("embed", RECORDING, *model, "--out", f"{base}.npy", "--plot", f"{base}-map.png")
    assert all(imread(f"{base}{end}.png").std() > 0.05 for end in ("", "-map"))
