"""The beamformer, and `arraylearn extract`."""

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import arraylearn, blocks, gr

import arraylab
import beamforming
from arraylab.bearings.untangling import untangle
from arraylab.errors import InputError
from command import refusal, run
from flowgraphs import feed, tag
from plane_waves import CENTRE, FRAME, RATE, Array, Qpsk, circle, noise, write

SMALL = {"fft_size": 512, "slices": 16}


def beamform(samples, beam, tags=(), chunk=None):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    feed(top, samples, beam, tags, chunk)
    top.connect(beam, sink)
    top.run()
    return np.array(sink.data()), sink.tags()


def jammed(count, seed=0):
    """The wanted emitter, and samples in which an equal one covers half of its band."""
    rng = np.random.default_rng(seed)
    wanted = Qpsk(rng, count, 0.125, 8, 15)
    jammer = Qpsk(rng, count, 0.125 + wanted.width / 2, 8, 15)
    waves = wanted.arriving(circle(), 20) + jammer.arriving(circle(), 140)
    return wanted, waves + noise(rng, 4, count)


@pytest.mark.parametrize("snr_db", [0, 20])
@pytest.mark.parametrize("name", beamforming.INTERFERERS)
def test_it_does_nearly_as_well_as_weights_that_know_the_channels(name, snr_db):
    rng = np.random.default_rng(snr_db)
    _, (beam, _), (informed, _) = beamforming.trial(rng, beamforming.INTERFERERS[name], snr_db, 2)
    assert beam > informed - (0.1 if name == "none" else 1.2)


def test_unequal_and_dead_channels_and_a_band_chosen_too_wide_cost_nothing():
    rng = np.random.default_rng(0)
    wanted = Qpsk(rng, FRAME, 0, 16, 30)
    samples = wanted.arriving(circle(5), 20) + noise(rng, 5, FRAME)
    samples *= np.float32([[1], [10], [0], [0.1], [1]]) * 1e-9
    lower, upper = wanted.edges
    output, _ = beamform(samples, arraylearn.beamformer(5, lower, 2 * upper - lower, RATE, CENTRE))
    assert wanted.demodulate(output)[0] > wanted.demodulate(samples[0])[0] + 5.5


def test_the_phase_and_level_hold_while_the_first_antenna_fades_and_an_interferer_starts():
    count, rng = 4 * FRAME, np.random.default_rng(0)
    tone = 30 * np.exp(2j * np.pi * 0.1 * np.arange(count))
    channel = np.ones((4, count), complex) * np.exp([[0], [1j], [2j], [3j]])
    channel[0] *= np.linspace(0.5, -0.5, count)
    jammer = Qpsk(rng, count, 0.11, 8, 15).arriving(circle(), 70) * (np.arange(count) > FRAME)
    beam = arraylearn.beamformer(4, 0.098, 0.102, 1, memory=2, **SMALL)
    output, _ = beamform(channel * tone + jammer + noise(rng, 4, count), beam)
    gains = (output / tone).reshape(-1, 256).mean(axis=1)
    assert np.abs(np.angle(gains)).max() < 0.1
    assert np.abs(np.diff(gains)).max() < 0.03
    assert np.abs(gains) == pytest.approx(0.9, abs=0.06)


def test_the_output_and_its_tags_do_not_depend_on_the_chunk_size():
    wanted, samples = jammed(FRAME)
    tags = [tag(0, "rx_rate", RATE), tag(0, "rx_freq", CENTRE), tag(777, "burst", 1)]
    tags.append(tag(30_000, "rx_freq", 2 * CENTRE))
    (whole, passed), (chunked, _) = (
        beamform(samples[:, :-123], arraylearn.beamformer(4, *wanted.edges, **SMALL), tags, chunk)
        for chunk in (None, 333)
    )
    np.testing.assert_array_equal(whole, chunked)
    assert sorted(each.offset for each in passed) == [0, 0, 777, 30_000]
    np.testing.assert_array_equal(whole[30_000:], samples[0, 30_000:-123])  # It is out of view.
    assert not np.allclose(whole[:30_000], samples[0, :30_000])


def test_a_fast_radio_s_weights_are_renewed_less_often():
    samples, tags = jammed(FRAME)[1], [tag(0, "radio", "any")]
    outputs = [
        beamform(samples, arraylearn.beamformer(4, 4e5, 9e5, 5e6, **SMALL, **options), tags)[0]
        for options in ({}, {"interval": 4}, {"interval": 1})
    ]
    np.testing.assert_array_equal(outputs[0], outputs[1])
    assert np.flatnonzero(outputs[0] != outputs[2])[0] // 512 == 16


def test_a_message_picks_the_band_and_silence_and_nan_leave_the_weights_alone():
    wanted, samples = jammed(FRAME)
    beam = arraylearn.beamformer(4, sample_rate=RATE, frequency=CENTRE)
    band = dict(zip(("freq_lower_edge", "freq_upper_edge"), wanted.edges, strict=True))
    for message in (band, "nonsense", (1, 2), {"freq_lower_edge": 1.0}):
        beam._post(pmt.intern("band"), pmt.to_pmt(message))
    output, _ = beamform(np.hstack([samples, 0 * samples, np.nan * samples]), beam)
    assert wanted.demodulate(output[:FRAME])[0] > 19
    np.testing.assert_allclose(output[:FRAME], beam.weights() @ samples, atol=1e-4)
    assert not output[FRAME : 2 * FRAME].any()


def extracted(path, *options):
    run("extract", path, "--out", out := path.with_name("out"), "--overwrite", *options)
    recording = sigmf.fromfile(str(out.with_suffix(".sigmf-meta")))
    recording.validate()
    return recording


@pytest.mark.parametrize("choice", [("--signal", 1), ("--at", 1.0012e9), "band"])
def test_extract_gives_a_demodulator_the_chosen_signal(tmp_path, choice):
    wanted, samples = jammed(2 * FRAME)
    choice = ("--band", *wanted.edges) if choice == "band" else choice
    recording = extracted(write(tmp_path / "r", samples), *choice, "--decimation", 4)
    assert recording.get_global_field("core:sample_rate") == RATE / 4
    tuned = (recording.get_captures()[0]["core:frequency"] - CENTRE) / RATE
    sinr_db, errors = wanted.demodulate(recording.read_samples(), tuned)
    assert wanted.demodulate(samples[0])[1] > 0.03
    assert (sinr_db > 19, errors) == (True, 0)


@pytest.mark.parametrize("place", [0.125, 0.1875])
def test_extract_parts_two_equal_emitters_that_are_detected_as_one(tmp_path, place):
    rng, array = np.random.default_rng(0), Array(2 * circle().positions)
    emitters = {offset: Qpsk(rng, FRAME, offset, 8, 10) for offset in (0.125, 0.1875)}
    waves = map(Qpsk.arriving, emitters.values(), [array] * 2, (20, -70))
    path = write(tmp_path / "r", sum(waves) + noise(rng, 4, FRAME))
    recording = extracted(path, "--at", CENTRE + place * RATE, "--decimation", 4)
    tuned = (recording.get_captures()[0]["core:frequency"] - CENTRE) / RATE
    assert tuned == pytest.approx(place, abs=0.003)
    assert emitters[place].demodulate(recording.read_samples(), tuned)[0] > 14.5


def test_a_frequency_that_no_signal_holds_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    samples = Qpsk(rng, FRAME, 0.125, 8, 20).arriving(circle(), 20) + noise(rng, 4, FRAME)
    with pytest.raises(InputError, match="no signal's band holds"):
        arraylab.extract(write(tmp_path / "r", samples), at=CENTRE - 0.2 * RATE)


def test_an_echo_is_not_taken_for_a_second_emitter():
    rng = np.random.default_rng(0)
    emitter = Qpsk(rng, FRAME, 0.125, 8, 20)
    for delay in (3, 4, 12, 100):
        echo = np.roll(emitter.arriving(circle(), 140), delay, axis=1)
        samples = emitter.arriving(circle(), 20) + 1j**delay * echo + noise(rng, 4, FRAME)
        assert untangle(samples, 2048, slice(1130, 1430)) == []


def test_extract_says_when_the_channels_are_out_of_step(tmp_path):
    samples = jammed(FRAME)[1]
    samples[1] = np.roll(samples[1], -40)
    result = run("extract", write(tmp_path / "r", samples), "--out", tmp_path / "out")
    assert "early by [0, 40, 0, 0]" in result.stderr


def test_extract_keeps_a_burst_whole_with_its_place_and_time(tmp_path):
    rng, on = np.random.default_rng(0), slice(100_000, 150_000)
    samples = noise(rng, 2, 3 * FRAME)
    samples[:, on] += Qpsk(rng, 3 * FRAME, -0.2, 32, 20).arriving(Array(np.eye(2, 3)), 0)[:, on]
    capture = {"core:sample_start": 0, "core:frequency": CENTRE}
    captures = [capture | {"core:datetime": "2025-01-01T00:00:00Z"}]
    recording = extracted(write(tmp_path / "r", samples, captures=captures))
    (capture,), step = recording.get_captures(), recording.get_global_field("arraylearn:decimation")
    start = capture["arraylearn:source_sample_start"]
    loud = start + step * np.flatnonzero(np.abs(recording.read_samples()) > 1)
    assert (loud[0], loud[-1]) == pytest.approx((on.start, on.stop), abs=40)
    assert capture["core:datetime"].endswith(f"00.{start * 100:09d}Z")
    assert step == 13


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--band", 1, 2), "does not cover"),
        (("--band", 1e9, 1.001e9, "--decimation", 10), "at most 9"),
        (("--out", "r", "--overwrite"), "part of the input"),
        ((), "no signals found"),
    ],
)
def test_extract_refuses_and_writes_nothing(tmp_path, monkeypatch, options, complaint):
    path = write(tmp_path / "r", noise(np.random.default_rng(0), 4, FRAME))
    monkeypatch.chdir(tmp_path)
    assert complaint in refusal("extract", path, "--out", "out", *options)
    assert len(list(tmp_path.iterdir())) == 2
