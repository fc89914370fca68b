"""`arraylearn autoencoder`, and the yardsticks that it scores with."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from gnuradio.arraylearn.simulated_bursts import simulate_bursts
from scipy.special import erfc

from arraylab.autoencoder.bursts import load_bursts
from arraylab.autoencoder.classical import lloyd_max, tuned_coders
from arraylab.autoencoder.coders import Autoencoder, planes
from arraylab.autoencoder.demodulator import demodulate
from arraylab.autoencoder.paper_network import Filters
from arraylab.autoencoder.synchroniser import Synchroniser
from arraylab.errors import InputError
from arraylab.model import Runner
from command import refusal, run, write_recording
from flowgraphs import flat_signal, noise

BURSTS = Path(__file__).parent / "formats" / "bursts-1.npz"


def evaluate(*arguments):
    lines = run("autoencoder", "evaluate", "--json", *arguments).stdout.splitlines()
    return {row["coder"]: row for row in map(json.loads, lines)}


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoencoder") / "paper"
    options = "--modulation qpsk --arch paper --max-steps 30"
    run("autoencoder", "train", *options.split(), "--out", folder)
    return folder


def test_the_paper_s_network_has_its_weights_and_pictures(paper):
    weights = [
        np.prod(tensor.dims)
        for half in ("encoder", "decoder")
        for tensor in onnx.load(paper / f"{half}.onnx").graph.initializer
        if len(tensor.dims) > 1
    ]
    assert sorted(weights) == [2 * 40, 81, 44 * 176, 516 * 44]
    assert {path.stem for path in paper.glob("*.png")} == {"loss", "example", "filters", "dense"}


def test_the_paper_s_code_is_true_bits_at_any_level(paper):
    examples = np.random.default_rng(0).standard_normal((5, 2, 88), np.float32)
    encoder = Runner(paper / "encoder.onnx")
    (code,) = encoder.run(examples)
    assert code.shape == (5, 44)
    assert set(code.ravel()) == {0, 1}
    for level in (2.0**-20, 2.0**15):
        assert (encoder.run(level * examples)[0] == code).all()
    assert Runner(paper / "decoder.onnx").run(code)[0].shape == (5, 2, 88)


@pytest.mark.parametrize("size", [(2, 40), (1, 81)])
def test_the_paper_s_filters_train_as_the_convolution_that_is_exported(size):
    torch.manual_seed(0)
    filters, planes = Filters(*size), torch.randn(3, 1, 2, 88)
    torch.testing.assert_close(filters.train()(planes), filters.eval()(planes))


def test_the_shipped_model_beats_the_rest(paper, tmp_path):
    options = ("--snr", 20, "--examples", 1000, "--plot", tmp_path / "scores.png")
    rows = evaluate("--model", "qpsk", "--model", paper, *options)
    assert rows["uncompressed"]["snr_db"] == pytest.approx(20, abs=0.1)
    assert rows["qpsk"]["snr_db"] > 3 + max(rows[name]["snr_db"] for name in ("PCA", "decimation"))
    assert rows["qpsk"]["spoilt_bursts"] < 0.2 < rows["PCA"]["spoilt_bursts"]
    assert 0 < rows[str(paper)]["snr_db"] < rows["PCA"]["snr_db"]
    assert (tmp_path / "scores.png").stat().st_size


def test_a_recording_trains_and_scores_without_gnuradio(tmp_path):
    for name in ("gnuradio", "pmt"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError(__name__, name=__name__)")
    samples = 1e-4 * flat_signal(0, 1, 100_000, -0.02, 0.03, 0)
    recording, folder = write_recording(tmp_path / "own", samples), tmp_path / "run"
    options = ("--bits", 61, "--levels", 4, "--max-steps", 80, "--out", folder)
    run("autoencoder", "train", recording, *options, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    model = Autoencoder(folder)
    assert len(model.encoder.encode(samples[0, :7040], ending=True)) == 10 * 61
    assert evaluate(recording, "--model", folder)[str(folder)]["snr_to_input_db"] > 3
    assert "give DATA to score it on" in refusal("autoencoder", "evaluate", "--model", folder)


def test_a_saved_data_set_is_scored_and_never_overwritten(tmp_path):
    command = ("autoencoder", "simulate", "--modulation", "gfsk", "--out", tmp_path / "set.npz")
    run(*command, "--examples", 512)
    assert evaluate(tmp_path / "set.npz", "--model", "gfsk", "--snr", 20)["gfsk"]["snr_db"] > 15
    assert "already exists" in refusal(*command)


def test_bad_input_is_refused_in_one_line(paper, tmp_path):
    train = ("autoencoder", "train", "--out", tmp_path / "run")
    assert "'bpsk' is not one of" in refusal(*train, "--modulation", "bpsk", status=2)
    assert "has 44 bits" in refusal(*train, "--modulation", "qpsk", "--arch", "paper", "--bits", 88)
    assert "too short" in refusal(*train, write_recording(tmp_path / "short", noise(0, 1, 9000)))
    assert "silent" in refusal(*train, write_recording(tmp_path / "dead", np.zeros((1, 90_000))))
    (tmp_path / "cut.npz").write_bytes(BURSTS.read_bytes()[:9000])
    assert "damaged" in refusal(*train, tmp_path / "cut.npz")
    np.savez(tmp_path / "newer.npz", format_version=2)
    assert "newer release" in refusal(*train, tmp_path / "newer.npz")
    assert not (tmp_path / "run").exists()

    shutil.copy(paper / "encoder.onnx", tmp_path)
    decoder = onnx.load(paper / "decoder.onnx")
    next(entry for entry in decoder.metadata_props if entry.key == "arraylearn.pair").value = "1"
    onnx.save(decoder, tmp_path / "decoder.onnx")
    assert "another training run" in refusal("autoencoder", "evaluate", "--model", tmp_path)


def test_a_format_1_data_set_still_opens():
    bursts = load_bursts(BURSTS)
    assert (bursts.modulation, bursts.samples_per_symbol) == ("qpsk", 8)
    assert demodulate(bursts.clean, bursts)[:2] == (1008, 0)


@pytest.mark.parametrize(
    ("name", "factor"), [("clean", 0), ("clean", 0.5), ("clean", np.nan), ("carrier_offsets", 1j)]
)
def test_a_data_set_whose_scores_would_be_wrong_is_refused(name, factor, tmp_path):
    arrays = dict(np.load(BURSTS))
    np.savez(tmp_path / "edited.npz", **arrays | {name: factor * arrays[name]})
    with pytest.raises(InputError, match="damaged"):
        load_bursts(tmp_path / "edited.npz")


@pytest.mark.parametrize("field", [8, 10], ids=["encrypted", "unknown compression"])
def test_a_data_set_with_a_damaged_directory_is_refused(field, tmp_path):
    contents = bytearray(BURSTS.read_bytes())
    contents[contents.rindex(b"PK\1\2") + field] ^= 1
    (tmp_path / "flipped.npz").write_bytes(contents)
    with pytest.raises(InputError, match="damaged"):
        load_bursts(tmp_path / "flipped.npz")


@pytest.mark.parametrize("per_symbol", [4, 8, 16])
def test_the_synchroniser_restores_the_carrier_and_delay_that_its_fields_name(per_symbol):
    (samples,), times = noise(0, 1, 736), np.arange(736)
    fields = torch.tensor([[512.0, 43, 200, 9]])  # unit level, timing, frequency, phase
    cycles = (200 / 256 - 0.5) * 0.08 * (times - 368) / per_symbol + (9 / 64 - 0.5) / 4
    delay = (43 / 64 - 0.5) * per_symbol
    expected = np.interp(times - delay, times, samples * np.exp(2j * np.pi * cycles))
    synchroniser = Synchroniser(736, per_symbol, carrier=True)
    restored = synchroniser.restore(torch.from_numpy(planes(samples[None])), fields)
    np.testing.assert_allclose(restored[..., 8:], planes(expected[None, 8:]), atol=1e-4)


@pytest.mark.parametrize("modulation", ["qpsk", "gfsk", "16qam"])
@pytest.mark.parametrize("per_symbol", [4, 8, 16])
def test_simulated_bursts_carry_their_bits(modulation, per_symbol):
    bursts = simulate_bursts(modulation, per_symbol, 3 * 64, [3])
    bits, errors, *_ = demodulate(bursts.clean, bursts)
    assert errors < 0.01 * bits  # The channel drifts, which tells on 16-QAM in a deep fade.
    errors = demodulate(bursts.clean[[1, 2, 0]], bursts).errors
    assert errors > 0.4 * bits


def test_the_demodulator_comes_near_theory():
    bursts = simulate_bursts("qpsk", 8, 30 * 64, [4])
    bits, errors, *_ = demodulate(bursts.received(-3, seed=0), bursts)
    theory = erfc(np.sqrt(10 ** (-3 / 10) * 8 / 2)) / 2
    assert theory < errors / bits < 1.6 * theory


def test_lloyd_max_finds_the_published_levels():
    values = np.random.default_rng(0).standard_normal(200_000)
    assert lloyd_max(values, 4) == pytest.approx([-1.510, -0.4528, 0.4528, 1.510], abs=0.02)


def test_classical_coders_reach_what_scalar_quantisers_can():
    """Gaussian noise with two bits for each of its dimensions: 9.3 dB, less the level's bits."""
    fitting, choosing, scored = flat_signal(0, 1, 24 * 5632, -1 / 16, 1 / 16, 20).reshape(3, 8, -1)

    def error(coder, bursts=choosing):
        return np.mean(np.abs(coder(bursts) - bursts) ** 2) / np.mean(np.abs(bursts) ** 2)

    for coder in tuned_coders(fitting, 44, error).values():
        assert 8 < -10 * np.log10(error(coder, scored)) < 9.5
