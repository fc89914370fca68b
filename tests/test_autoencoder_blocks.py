"""The radio encoder and decoder in real flowgraphs, on signals made here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio import arraylearn, blocks, filter, gr
from scipy import signal

from arraylab.errors import InputError
from flowgraphs import feed, noise

# A format-1 pair that sends the sign of each of 44 samples' I and then Q, and decodes to +-0.5.
SIGNS = Path(__file__).parent / "formats" / "autoencoder-1"
PULSE = np.array(filter.firdes.root_raised_cosine(8, 8, 1, 0.35, 129))
FRAME = 704


def transmit(modulation, frames, seed=0):
    """At unit power, with a fraction of a sample's delay, an echo and a carrier offset."""
    rng, symbols = np.random.default_rng(seed), frames * FRAME // 8 + 40
    if modulation == "gfsk":
        steps = np.repeat(rng.choice([-1, 1], symbols), 8) * np.pi * 0.32 / 8
        window = signal.windows.gaussian(33, 8 * np.sqrt(np.log(2)) / (2 * np.pi * 0.35))
        wave = np.exp(1j * np.cumsum(np.convolve(steps, window / window.sum())))
    else:
        levels = [-1, 1] if modulation == "qpsk" else [-3, -1, 1, 3]
        wave = signal.upfirdn(PULSE, rng.choice(levels, (symbols, 2)) @ [1, 1j], 8)
    wave = np.convolve(wave, [0.6, 0.4, 0.2j])[131:][: frames * FRAME]
    wave *= np.exp(1j * (1 + 2 * np.pi * 7e-4 * np.arange(len(wave))))
    return (wave / np.sqrt(np.mean(np.abs(wave) ** 2))).astype(np.complex64)


def encode(samples, model="qpsk", chunk=None, **options):
    top, sink = gr.top_block(), blocks.vector_sink_b()
    encoder = arraylearn.radio_encoder(model, **options)
    feed(top, [samples], encoder, chunk=chunk)
    if chunk:
        encoder.set_max_noutput_items(encoder.output_multiple())
    top.connect(encoder, sink)
    top.run()
    assert encoder.error is None
    return bytes(sink.data())


def decode(code, model="qpsk", chunk=None, **options):
    top, sink, pipe = gr.top_block(), blocks.vector_sink_c(), blocks.copy(1)
    decoder = arraylearn.radio_decoder(model, **options)
    pipe.set_max_noutput_items(chunk or 1 << 20)
    if chunk:
        decoder.set_max_noutput_items(decoder.output_multiple())
    top.connect(blocks.vector_source_b(list(code)), pipe, decoder, sink)
    top.run()
    if decoder.error:
        assert not sink.data()
        raise decoder.error
    return np.array(sink.data())


def snr(rebuilt, true):
    return -10 * np.log10(np.mean(np.abs(rebuilt - true)[64:-64] ** 2))


@pytest.mark.parametrize(
    ("model", "bits", "least_db"), [("qpsk", 44, 22), ("gfsk", 44, 22), ("16qam", 66, 17)]
)
def test_shipped_models_rebuild_a_noisy_signal_within_their_budget(model, bits, least_db):
    clean = transmit(model, 30)
    code = encode(clean + 0.1 * noise(1, len(clean)), model, header=False)
    assert 8 * len(code) == bits * len(clean) // 88
    assert snr(decode(code, model, header=False), clean) > least_db


@pytest.mark.parametrize("level", [1e-6, 0.013, 32767])
def test_the_level_does_not_matter_and_is_restored(level):
    clean = transmit("qpsk", 10)
    usual = snr(decode(encode(clean)), clean)
    assert snr(decode(encode(level * clean)) / level, clean) == pytest.approx(usual, abs=0.7)


@pytest.mark.parametrize("model", ["qpsk", "gfsk"])
def test_frames_join_without_clicks(model):
    clean = transmit(model, 200)
    error = (decode(encode(clean, model), model) - clean)[FRAME:-FRAME]
    jumps = np.mean(np.abs(error - np.roll(error, 1)).reshape(-1, FRAME) ** 2, axis=0)
    # Frames that were cut apart would jump by twice the error's power.
    assert jumps.max() < np.mean(np.abs(error) ** 2)


@pytest.mark.parametrize("model", ["qpsk", "gfsk"])
def test_output_does_not_depend_on_chunks(model):
    samples = transmit(model, 120)[:-100]
    code = encode(samples, model)
    assert encode(samples, model, chunk=333) == code
    np.testing.assert_allclose(decode(code, model, chunk=7), decode(code, model), atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, FRAME - 1, FRAME, FRAME + 1, 3 * FRAME + 20])
def test_the_end_of_a_stream_is_kept(count):
    samples = transmit("qpsk", 4)[:count]
    assert len(decode(encode(samples))) == -(-count // FRAME) * FRAME


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_frames_without_a_signal_decode_to_silence_and_spare_the_rest(value):
    clean = transmit("qpsk", 12)
    samples = clean.copy()
    samples[2 * FRAME : 5 * FRAME] = value
    rebuilt = decode(encode(samples))
    assert np.isfinite(rebuilt).all()
    assert not rebuilt[3 * FRAME + 32 : 4 * FRAME].any()
    assert snr(rebuilt[6 * FRAME :], clean[6 * FRAME :]) > 20


def test_format_1_models_and_bytes_still_open():
    samples = np.tile([0.5 - 0.5j, -0.5 - 0.5j], 22)
    code = (SIGNS / "code").read_bytes()
    assert decode(code, SIGNS).tolist() == samples.tolist()
    assert encode(samples, SIGNS / "encoder.onnx") == code


def test_the_decoder_refuses_bytes_that_are_not_for_it():
    samples = transmit("qpsk", 3)
    code = encode(samples)
    with pytest.raises(InputError, match="from another training run"):
        decode(code, "gfsk")
    with pytest.raises(InputError, match="do not start with"):
        decode(encode(samples, header=False))
    with pytest.raises(InputError, match="newer release"):
        decode(code[:3] + b"\2" + code[4:])


def test_blocks_refuse_the_wrong_model():
    with pytest.raises(InputError, match="those shipped are qpsk, gfsk, 16qam"):
        arraylearn.radio_encoder("bpsk")
    with pytest.raises(InputError, match="its task is 'encode', not 'decode'"):
        arraylearn.radio_decoder(SIGNS / "encoder.onnx")
    with pytest.raises(InputError, match="half of a radio autoencoder"):
        arraylearn.model_runner(SIGNS / "encoder.onnx")


def test_the_example_counts_errors_only_when_the_channel_is_poor(tmp_path):
    root = Path(__file__).parents[1]
    environment = os.environ | {"GRC_BLOCKS_PATH": str(root / "grc"), "HOME": str(tmp_path)}
    grcc = [sys.executable, shutil.which("grcc"), "-o", tmp_path, root / "examples/autoencoder.grc"]
    subprocess.run(grcc, env=environment, check=True, capture_output=True)
    code = """
import time
from autoencoder import Qt, autoencoder, blocks
application, top, probe = Qt.QApplication([]), autoencoder(), blocks.probe_signal_f()
top.connect(top.ber, probe)
top.set_samp_rate(5e6)
top.start()
for snr in (20, -5):
    top.set_snr(snr)
    enough = top.ber.nitems_written(0) + 400_000
    while probe.nitems_read(0) < enough:
        time.sleep(0.01)
    print(probe.level())
top.stop()
top.wait()
"""
    environment |= {"QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-c", code]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=60)
    good, poor = map(float, output.split()[-2:])
    assert good < 1e-4
    assert poor > 1e-2
