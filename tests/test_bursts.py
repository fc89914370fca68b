"""Every burst's own samples: as PDUs, and from `extract --all`."""

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import arraylearn, blocks, gr

import hops
from arraylab.errors import InputError
from command import refusal, run, write_recording
from flowgraphs import feed, flat_signal, noise, tag
from plane_waves import CENTRE, FRAME, Qpsk, circle

RATE = hops.RATE


@pytest.fixture(scope="module")
def scene():
    return hops.scene(np.random.default_rng(7), 4, 6 * FRAME)


def test_hops_on_wide_packets_come_out_with_no_bit_error(scene):
    samples, sent = scene
    assert sum(hop.covered for hop in sent) >= 3
    assert hops.outcomes(samples, sent) == [(True, True)] * len(sent)


def test_extract_all_writes_what_the_block_sends(scene, tmp_path):
    path = write_recording(tmp_path / "r", scene[0], RATE, [{"core:sample_start": 0}])
    limits = ("--width", "0.6e6", "1.5e6", "--output-rate", "3.3e6")
    run("extract", path, "--all", *limits, "--out", tmp_path / "hops")
    pairs = [sigmf.fromfile(str(each)) for each in sorted(tmp_path.glob("hops/*.sigmf-meta"))]
    pdus = hops.pdus_from(scene[0], output_rate=3.3e6, width=(0.6e6, 1.5e6))
    pdus.sort(key=lambda pdu: pdu[0]["sample_start"])
    assert len(pairs) == len(pdus) == len(scene[1])
    for pair, (row, samples) in zip(pairs, pdus, strict=True):
        pair.validate()
        assert pair.get_global_field("core:sample_rate") == row["sample_rate"] == 3.3e6
        assert pair.get_captures()[0]["core:frequency"] == row["center_frequency"]
        np.testing.assert_array_equal(pair.read_samples(), samples)
    assert "already exists" in refusal("extract", path, "--all", "--out", tmp_path / "hops")


def test_a_long_signal_leaves_in_pieces_that_follow_on():
    rng, count = np.random.default_rng(0), 20 * FRAME
    emitter = Qpsk(rng, count, 0.125, 16, 15)
    pdus = hops.pdus_from(emitter.arriving(circle(), 30) + noise(0, 4, count), output_rate=RATE / 8)
    assert [(row["piece"], row["last_piece"]) for row, _ in pdus] == [(0, 0), (1, 0), (2, 1)]
    whole = np.concatenate([samples for _, samples in pdus])
    sinr_db, errors = emitter.demodulate(whole, pdus[0][0]["center_frequency"] / RATE)
    assert (len(whole), sinr_db > 20, errors) == (count // 8, True, 0)


@pytest.mark.parametrize(
    ("limit", "kept"),
    [
        ({}, [0, 1, 2]),
        ({"band": (CENTRE, CENTRE + 25e6)}, [1, 2]),
        ({"width": (5e6, 10e6)}, [2]),
        ({"length_ms": (0, 0.3)}, [0]),
        ({"bearings": (120, -100)}, [0, 2]),
    ],
)
def test_limits_choose_among_the_bursts(limit, kept):
    rng, samples, starts = np.random.default_rng(0), noise(0, 4, FRAME), (3000, 20000, 40000)
    bursts = (-0.2, 16, 170, 10000), (0.05, 32, 20, 30000), (0.25, 8, -130, 20000)
    for start, (offset, symbol, azimuth, length) in zip(starts, bursts, strict=True):
        wave = Qpsk(rng, FRAME, offset, symbol, 20).arriving(circle(), azimuth)
        samples[:, start : start + length] += wave[:, :length]
    pdus = hops.pdus_from(samples, frequency=CENTRE, positions=circle().positions, **limit)
    found = sorted(row["sample_start"] for row, _ in pdus)
    assert found == pytest.approx([starts[index] for index in kept], abs=600)
    for row, _ in pdus:
        width = row["freq_upper_edge"] - row["freq_lower_edge"]
        assert row["sample_rate"] == pytest.approx(2 * width)


def test_a_burst_that_does_not_fit_the_rate_is_counted_and_a_retune_cuts_cleanly():
    samples = noise(0, 1, 2 * FRAME) + flat_signal(1, 1, 2 * FRAME, 0.1, 0.12, 20)
    samples += flat_signal(2, 1, 2 * FRAME, -0.4, -0.1, 20, 9000, 30000)
    top, store = gr.top_block(), blocks.message_debug()
    extractor = arraylearn.burst_extractor(1, 1e6, output_rate=1e5)
    feed(top, samples, extractor, [tag(0, "rx_freq", 1e8), tag(70000, "rx_freq", 2e8)])
    top.msg_connect(extractor, "pdus", store, "store")
    top.run()
    pdus = [store.get_message(index) for index in range(store.num_messages())]
    centres = [pmt.to_python(pmt.car(pdu))["center_frequency"] for pdu in pdus]
    assert centres == pytest.approx([100.11e6, 200.11e6], abs=1e3)
    assert [pmt.length(pmt.cdr(pdu)) for pdu in pdus] == [7000, 6108]
    assert extractor.pdus_dropped() == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"width": (2, 1)}, "must ascend"),
        ({"length_ms": (1,)}, "two numbers"),
        ({"bearings": (0, 90)}, "needs `positions`"),
        ({"oversampling": 0.5}, "at least 1.1"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        arraylearn.burst_extractor(4, RATE, **settings)
