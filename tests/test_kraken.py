"""KrakenSDR, against a stand-in for its server."""

import numpy as np
import pytest
from gnuradio import arraylearn

from arraylab.errors import InputError
from arraylab.recording import open_recording
from command import run
from kraken_server import RATE, START_MS, KrakenServer
from radios import Output, check_stamped, running, seconds, wait_until


def kraken(server, **settings):
    return arraylearn.radio_source("kraken", server.address, **{"frequency": 433e6} | settings)


def test_only_aligned_signal_comes_out_and_every_gap_is_counted():
    with KrakenServer() as server:
        output = Output(source := kraken(server), 5)
        with running(output.top):
            for events in (["lost", "lost"], ["dummy", "calibration"], ["cut"], ["restart"]):
                output.wait_for_more(50_000)
                gaps = source.gaps()
                server.events.extend(events)
                wait_until(lambda gaps=gaps: source.gaps() > gaps)
            source.set_frequency(868e6)
            source.set_gain(30)
            output.wait_for_more(400_000)
    ticks, marks = check_stamped(output, RATE), list(output.tags().values())
    assert source.error is None
    assert float(seconds(marks[0]) - START_MS // 1000) == pytest.approx(ticks[0] / RATE, abs=1e-8)
    assert [tags["gap"] for tags in marks[1:4]] == [48_000, 4800, 24_000]
    assert [(tags["rx_freq"], tags["rx_gain"]) for tags in (marks[0], marks[4], marks[-1])] == [
        *[(433e6, 14.4)] * 2,
        (868e6, 29.7),
    ]
    first = [(b"GAIN", *[144] * 5), (b"FREQ", 433_000_000)]
    assert server.commands[:2] == server.commands[-4:-2] == first
    assert [name for name, *_ in server.commands].count(b"FREQ") == 3


def test_the_command_records_each_tuning(tmp_path):
    with KrakenServer() as server:
        options = ("--frequencies", "433e6,868e6", "--dwell", 0.03, "--format", "cf32_le")
        run("record", "--radio", "kraken", "--device", server.address, "--out", tmp_path, *options)
    for path, megahertz in zip(sorted(tmp_path.glob("*.sigmf-meta")), (433, 868), strict=True):
        recording = open_recording(path)
        assert (recording.sample_rate, recording.num_samples) == (RATE, 72_000)
        assert {capture.frequency for capture in recording.captures} == {megahertz * 1e6}
        assert (16 * megahertz + np.arange(5) == recording.read(0, 72_000).imag.T).all()


@pytest.mark.parametrize(
    ("server", "settings", "cause"),
    [
        ({"events": ["", "", "", "die"]}, {"radio_options": "timeout=0.5"}, r"data port \d+: "),
        ({"obeys": False}, {}, "is tuned to 700000000 Hz, not 433000000"),
        ({}, {"sample_rate": 1e6}, "rate is 2400000"),
        ({"events": ["unaligned"] * 1000}, {}, "has not aligned the channels"),
    ],
)
def test_a_failure_ends_the_flowgraph_with_its_cause(monkeypatch, server, settings, cause):
    if "aligned" in cause:
        monkeypatch.setattr("gnuradio.arraylearn.radios.kraken.MAX_CALIBRATION_SECONDS", 0.1)
    with KrakenServer(**server) as stand_in:
        output = Output(kraken(stand_in, **settings), 5)
        output.top.run()
    with pytest.raises(InputError, match=f"KrakenSDR at {stand_in.address}: .*{cause}"):
        raise output.block.error


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_channels": 6}, "has 5 channels, not 6"),
        ({"frequency": 2.4e9}, "24 to 1766 MHz"),
        ({"radio_options": "timeout=soon"}, "timeout must be a number"),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_command(settings, cause):
    with KrakenServer() as server, pytest.raises(InputError, match=cause):
        kraken(server, **settings)
    assert not server.commands


def test_a_server_that_does_not_answer_is_named():
    with KrakenServer() as server, pytest.raises(InputError, match="cannot be opened: data port"):
        server.is_alive = False
        kraken(server, radio_options="timeout=0.1")
    with pytest.raises(InputError, match="HOST or HOST:PORT"):
        arraylearn.radio_source("kraken")
