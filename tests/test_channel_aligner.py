"""The aligner, against streams whose samples say when they were taken."""

import json
import sys

import numpy as np
import pytest
from gnuradio import arraylearn, blocks, gr

import stand_ins
from arraylab.bearings.offsets import channel_offsets
from arraylab.recording import open_recording
from flowgraphs import flat_signal, noise, tag
from radios import COMMAND, Output, check_stamped, connect, run_python, running, seconds
from stand_ins import PACKET, stamped_samples

RATE = 50e6
START = 1_700_000_000
FAULTS_A_SEED, SEEDS = 50, range(20)


def faulty_script(seed, ports, kinds):
    """Each port's packets, by timestamp, and where the tuning changes."""
    rng = np.random.default_rng(seed)
    packets = 4 * FAULTS_A_SEED
    script = [list(range(5 * PACKET, (packets + 10) * PACKET, PACKET)) for _ in range(ports)]
    del script[rng.integers(ports)][: rng.integers(1, 9)]  # a late start
    retunes = []
    for place in rng.choice(np.arange(10, packets), FAULTS_A_SEED - 1, replace=False):
        tick, port, kind = int(place) * PACKET, rng.integers(ports), rng.choice(kinds)
        lost = range(tick, tick + rng.integers(1, 4) * PACKET)
        if kind == "retune":
            retunes.append(tick)
        elif kind == "repeat" and tick in script[port]:
            script[port].insert(script[port].index(tick), tick)
        elif kind != "repeat":
            for each in range(ports) if kind == "all" else [port]:
                script[each] = [kept for kept in script[each] if kept not in lost]
    return script, sorted(retunes)


def shared_ticks(script):
    packets = sorted(set.intersection(*map(set, script)))
    return (np.array(packets)[:, None] + np.arange(PACKET)).ravel()


def time_tag(offset, tick, rate=RATE):
    return tag(offset, "rx_time", (START + tick // int(rate), tick % int(rate) / rate))


def align(streams, chunk=None, **options):
    """Runs (samples, tags) for each port through an aligner."""
    aligner = arraylearn.channel_aligner(len(streams), **options)
    output = Output(aligner, len(streams))
    for port, (samples, tags) in enumerate(streams):
        output.top.connect(blocks.vector_source_c(samples, False, 1, tags), (aligner, port))
    output.top.run(chunk or 1 << 20)
    return output


def run_sidekiq(monkeypatch, build, script):
    monkeypatch.setitem(sys.modules, "gnuradio.sidekiq", stand_ins.sidekiq(build, script))
    output = Output(arraylearn.sidekiq_source(len(script)), len(script))
    output.top.run()
    return output


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("build", "ports"), [("release", 2), ("pull_30", 4)])
def test_a_thousand_sidekiq_faults(monkeypatch, build, ports, seed):
    script, _ = faulty_script(seed, ports, ["one", "one", "all", "repeat"])
    output = run_sidekiq(monkeypatch, build, script)
    if build == "release":  # Its ports all end with the shortest.
        script = [ticks[: min(map(len, script))] for ticks in script]
    ticks = check_stamped(output, RATE)
    assert np.array_equal(ticks, shared_ticks(script))
    assert output.block.gaps() == np.count_nonzero(np.diff(ticks) > 1) > 10
    assert output.block.samples_lost() == ticks[-1] + 1 - ticks[0] - len(ticks)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_thousand_faults_under_time_tags(seed):
    script, retunes = faulty_script(seed, 3, ["one", "all", "repeat", "retune"])
    streams = []
    for port, ticks in enumerate(script):
        packets, tags, last, stamp = [], [], None, None
        for tick in ticks:
            offset, frequency = len(packets) * PACKET, 1e6 * (100 + np.searchsorted(retunes, tick))
            if last and tick == last[0]:  # The last time again, and later the true one again.
                tags += [tag(offset - 9, "rx_time", stamp), time_tag(offset - 5, tick + PACKET - 5)]
                stamp = (START, (tick + PACKET - 5) / RATE)
                continue
            if last != (tick - PACKET, frequency):
                stamp = (START, tick / RATE)
                tags += [time_tag(offset, tick), tag(offset, "rx_rate", RATE)]
                tags.append(tag(offset, "rx_freq", frequency))
            packets.append(stamped_samples(tick, PACKET, port, frequency))
            last = (tick, frequency)
        streams.append((np.concatenate(packets), tags))
    output = align(streams, chunk=[None, 777, 4096][seed % 3])
    ticks = check_stamped(output, RATE)
    assert np.array_equal(ticks, shared_ticks(script))
    assert seconds(output.tags()[0]) - START == pytest.approx(ticks[0] / RATE, abs=1e-12)


@pytest.mark.parametrize("build", ["release", "pull_30"])
@pytest.mark.parametrize("lost", [range(400), range(20, 420)], ids=["late start", "outage"])
def test_a_loss_longer_than_the_buffers_does_not_hang(monkeypatch, build, lost):
    whole = [n * PACKET for n in range(900)]
    script = [whole, [tick for tick in whole if tick // PACKET not in lost]]
    ticks = check_stamped(run_sidekiq(monkeypatch, build, script), RATE)
    if build == "release":
        script[0] = whole[: len(script[1])]
    assert np.array_equal(ticks, shared_ticks(script))


def test_a_port_that_is_silent_for_longer_than_the_backlog_recovers(monkeypatch):
    whole = [n * PACKET for n in range(5000)]
    script = [whole, whole[:10] + whole[-10:]]
    ticks = check_stamped(run_sidekiq(monkeypatch, "pull_30", script), RATE)
    assert np.array_equal(ticks, shared_ticks(script))


def test_an_aligner_added_to_a_running_flowgraph_makes_do_with_its_buffers():
    top, source = gr.top_block(), blocks.null_source(gr.sizeof_gr_complex)
    pace = blocks.throttle(gr.sizeof_gr_complex, 1e6)
    top.connect(source, pace, blocks.null_sink(gr.sizeof_gr_complex))
    with running(top):
        top.lock()
        output = Output(arraylearn.channel_aligner(1, RATE), 1, top)
        top.connect(pace, output.block)
        top.unlock()
        output.wait_for_more(100_000)


def test_a_clock_that_is_set_back_keeps_the_channels_together():
    before, after = range(90_000, 95_000), range(100, 5100)
    streams = []
    for port, unsent in enumerate([0, 700]):
        first = stamped_samples(before.start, len(before) - unsent, port, 1e6)
        samples = np.concatenate([first, stamped_samples(after.start, len(after), port, 1e6)])
        streams.append((samples, [time_tag(0, before.start), time_tag(len(first), after.start)]))
    output = align(streams, sample_rate=RATE)
    assert (output.samples().real == [*before[:-700], *after]).all()
    assert output.tags()[4300]["gap"] == 0
    assert output.tags()[4300]["rx_time"] == (START, pytest.approx(100 / RATE))


def test_a_tagged_retune_is_followed_by_the_settling_time():
    samples = np.arange(9000, dtype=np.complex64)
    tags = [tag(0, "rx_freq", 1e6), tag(3000, "rx_freq", 1e6), tag(5000, "rx_freq", 2e6)]
    output = align([(samples, tags)] * 2, sample_rate=1e3, settle_time=1.5)
    assert (output.samples() == np.r_[:5000, 6500:9000]).all()
    assert output.tags()[5000] == {"gap": 1500, "rx_rate": 1e3, "rx_freq": 2e6}


def test_a_new_rate_keeps_the_time():
    tags = [time_tag(0, 0), tag(0, "rx_rate", 1e3), tag(2000, "rx_rate", 4e3)]
    tags.append(tag(2000, "rx_time", (START + 3, 0.0)))
    output = align([(np.arange(5000, dtype=np.complex64), tags)] * 2)
    assert (output.samples() == np.arange(5000)).all()
    assert output.tags()[2000] == {"gap": 4000, "rx_rate": 4e3, "rx_time": (START + 3, 0.0)}


@pytest.mark.parametrize("length", [500, 5000])
def test_offsets_are_removed_and_other_tags_stay_with_their_samples(length):
    wave = noise(0, length + 100)
    offsets, tags = [0, 30, -20], [tag(5, "lost", 1), tag(300, "burst", 2)]
    output = align([(wave[50 + n :][:length], tags) for n in offsets], offsets=offsets)
    assert (output.samples() == wave[80 : length + 30]).all()
    assert [output.tags(port) for port in range(3)] == [
        {270: {"burst": 2}},
        {5: {"lost": 1}, 300: {"burst": 2}},
        {250: {"burst": 2}},
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"num_channels": 0},
        {"num_channels": 2, "offsets": [1]},
        {"num_channels": 1, "offsets": [1 << 21]},
        {"num_channels": 1, "settle_time": float("nan")},
        {"num_channels": 1, "sample_rate": -1},
    ],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(ValueError, match="must"):
        arraylearn.channel_aligner(**options)


def test_info_measures_offsets_among_several_emitters(tmp_path):
    count, offsets = 60_000, [0, 0, 3, -1234, 2]
    scene = flat_signal(1, 5, count, -0.3, -0.2, 10) + flat_signal(2, 5, count, 0.05, 0.3, 6)
    scene += 30 * np.exp(2j * np.pi * 0.4 * np.arange(count))
    rows = [np.roll(row, -offset) for row, offset in zip(scene, offsets, strict=True)]
    (np.array([*rows, 0 * scene[0]]) + noise(3, 6, count)).T.astype("c8").tofile(tmp_path / "x")
    arguments = ("info", tmp_path / "x", "--num-channels", 6)
    assert json.loads(run_python(COMMAND, *arguments, "--json").stdout)["channel_offsets"] == [
        *offsets,
        None,
    ]
    assert "[0, 0, 3, -1234, 2, ?] (samples early" in run_python(COMMAND, *arguments).stdout


def test_real_offsets_are_found_and_removed(recordings, tmp_path):
    for path in sorted((recordings / "ula9-desync").glob("*.sigmf-meta")):
        offsets = channel_offsets(open_recording(path))
        assert offsets == pytest.approx([0, 289, 414, 0, 683, 0, 0, 0, 0], abs=1)
        top, source = gr.top_block(), arraylearn.recording_source(path)
        sink = arraylearn.sigmf_sink(tmp_path / path.name, 9)
        connect(top, 9, source, arraylearn.channel_aligner(9, offsets=offsets), sink)
        top.run()
        assert channel_offsets(open_recording(sink.paths()[0])) == [0] * 9


def test_real_arrays_that_are_in_step_show_no_offsets(recordings):
    for path in (recordings / "ula9").glob("*.sigmf-meta"):
        assert channel_offsets(open_recording(path)) == [0] * 9
