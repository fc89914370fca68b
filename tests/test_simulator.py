"""The simulator's labels against what SciPy measures in its samples, and scoring on them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.signal
import sigmf

from arraylab.detection.energy import tune_for_bands
from arraylab.detection.labels import read_labels
from arraylab.detection.scoring import score_bands
from arraylab.errors import InputError
from arraylab.recording import open_recording
from arraylab.simulation.emitters import Emitter
from arraylab.simulation.presets import TRAFFIC, Preset
from arraylab.simulation.receiver import reference_receiver
from arraylab.simulation.scene import draw_emitters, draw_receiver, render
from arraylab.simulation.waveforms import WAVEFORMS
from arraylab.spectral.frame import FrameShape
from command import refusal, run, write_recording
from flowgraphs import noise


@pytest.mark.parametrize("waveform", sorted(set(WAVEFORMS) - {"tone"}))
def test_labels_hold_the_true_edges_times_and_snr(waveform):
    rng, count = np.random.default_rng(5), 1 << 17
    receiver = reference_receiver(rng, 2)
    flat = {"response": np.ones_like(receiver.response), "gains": np.ones(2, np.complex64)}
    receiver = replace(receiver, dc=0 * receiver.dc, late_noise=0.0, **flat)
    emitter = Emitter(waveform, 200, 40, ((0.25, 0.75),), echoes=0, centre=300)
    samples, (truth,) = render(rng, receiver, [emitter], count, 2048)
    assert (truth.sample_start, truth.sample_count) == (count // 4, count // 2)
    assert np.mean(np.abs(samples[:, : count // 5]) ** 2) == pytest.approx(1, rel=0.15)

    frequency, density = scipy.signal.periodogram(samples, detrend=False, return_onesided=False)
    excess = np.fft.fftshift(density.mean(axis=0)) - 1
    cumulative = np.cumsum(excess)
    indices = [np.argmax(cumulative > share * cumulative[-1]) for share in (0.005, 0.995)]
    width = truth.upper - truth.lower
    assert np.fft.fftshift(frequency)[indices] == pytest.approx(
        [truth.lower, truth.upper], abs=0.03 * width
    )
    assert 10 * np.log10(2 * excess.mean() / width) == pytest.approx(truth.snr_db, abs=0.3)


@pytest.mark.parametrize("preset", [each for each in Preset if each not in TRAFFIC])
def test_any_scene_is_finite_and_labelled_inside_the_band(preset):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        antennas, fft_size = int(rng.integers(1, 17)), int(rng.choice([64, 256]))
        receiver = draw_receiver(rng, preset, antennas, fft_size)
        emitters = draw_emitters(rng, preset, receiver, 8 * fft_size, fft_size)
        samples, truths = render(rng, receiver, emitters, 8 * fft_size, fft_size)
        assert np.isfinite(samples).all()
        assert all(-0.501 <= truth.lower < truth.upper <= 0.5 for truth in truths)


def test_simulate_is_seeded_valid_sigmf_and_does_not_overwrite(tmp_path):
    small = ("--recordings", 1, "--frames", 3, "--fft-size", 256, "--format", "ci16_le")
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("simulate", "--out", tmp_path / name, "--seed", seed, *small)
    a, b, c = ((tmp_path / name / "scene-0000.sigmf-data").read_bytes() for name in "abc")
    assert a == b != c
    written = sigmf.fromfile(str(tmp_path / "a" / "scene-0000.sigmf-meta"))
    written.validate()
    assert written.sample_count == 3 * 32 * 256
    assert "already exists" in refusal("simulate", "--out", tmp_path / "a", *small)


def test_the_shipped_model_beats_the_energy_detector(tmp_path):
    run("simulate", "--out", tmp_path, "--seed", 77, "--recordings", 8, "--frames", 3)
    result = json.loads(run("evaluate", tmp_path, "--json").stdout)
    assert result["frames"] == 24
    for view in (result, result["per_frame"]):
        assert view["model"]["f1"] > 0.92
        assert 0.5 < view["energy_detector"]["f1"] < view["model"]["f1"] - 0.1


def test_scores_match_each_label_once():
    labels = np.array([[0.0, 10], [5, 25], [40, 50]])
    found = np.array([[0.0, 10], [0, 9], [5, 20], [70, 80]])
    result = score_bands([(labels, found), (labels[:0], found[:0])])
    assert (result.hits, result.tight_hits) == (2, 1)
    assert (result.missed, result.false, result.overlap_recall) == (1, 2, 1)
    assert result.f1 == pytest.approx(4 / 7)


def test_the_energy_detector_is_perfect_on_an_easy_spectrum():
    power = np.random.default_rng(0).gamma(128, 1 / 128, 2048)
    power[300:500] *= 10
    power[1024] *= 1000
    (band,) = tune_for_bands([power], [np.array([[300.0, 500]])]).find(power)
    assert band == pytest.approx([301, 499], abs=1)


def label(start, count, lower=100.1e6, upper=100.2e6):
    edges = {"core:freq_lower_edge": lower, "core:freq_upper_edge": upper} if lower else {}
    return {"core:sample_start": start, "core:sample_count": count, **edges}


def test_only_frames_that_an_annotation_touches_are_labelled(tmp_path):
    labels = [label(1000, 100), label(1100, 948), label(4000, 100, 99.0e6, 99.6e6)]
    recording = open_recording(
        write_recording(tmp_path / "r", noise(0, 1, 7000), annotations=labels)
    )
    shape = FrameShape(64, 16)
    frames = read_labels(recording, shape).frames
    assert [(frame.frame.start, len(frame.bands)) for frame in frames] == [
        (0, 1),
        (1024, 1),
        (3072, 1),
        (4096, 1),
    ]
    np.testing.assert_allclose(frames[0].bands, [[38.9, 45.3]])
    np.testing.assert_allclose(frames[2].bands, [[0.5, 6.9]])
    whole = read_labels(recording, shape, fully_labelled=True).frames
    assert [len(frame.bands) for frame in whole] == [1, 1, 0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (label(5, 5, None), "no frequency edges"),
        (label(5, 5, 1e5, 2e5), "outside the recorded band"),
    ],
)
def test_unusable_labels_name_their_file(tmp_path, bad, cause):
    recording = open_recording(write_recording(tmp_path / "r", noise(0, 1, 100), annotations=[bad]))
    with pytest.raises(InputError, match=rf"r\.sigmf-meta: the annotation at sample 5 .*{cause}"):
        read_labels(recording, FrameShape())
