"""The SigMF and detection sinks, read back with the `sigmf` package."""

import json
import os
import shutil
import subprocess
import threading

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import arraylearn, blocks, gr

import stand_ins
from arraylab.errors import InputError
from arraylab.recording import open_recording
from arraylab.signals import Signal
from arraylab.simulation.airwaves import LOOP_SAMPLES, Airwaves
from arraylearn_cli.demo import NBIOT
from flowgraphs import feed, flat_signal, noise, tag
from radios import connect, python_command, running, sender, wait_until
from stand_ins import PACKET

START = 1_700_000_000  # 2023-11-14T22:13:20Z

# Loses every other packet, without end, and says how the sink ended.
LOSSY_RECORDING = """\
from gnuradio import arraylearn, gr
script = [range(0, 1 << 40, 2 * stand_ins.PACKET)] * 3
sys.modules['gnuradio.sidekiq'] = stand_ins.sidekiq('pull_30', script)
top, source = gr.top_block(), arraylearn.sidekiq_source(3)
sink = arraylearn.sigmf_sink(sys.argv[1], 3, 'cf32_le')
for port in range(3):
    top.connect((source, port), (sink, port))
top.run()
sys.exit(str(sink.error))
"""


def load(path):
    """Metadata and [channels, samples], by the reference implementation."""
    file = sigmf.fromfile(str(path))
    file.validate()
    document = json.loads(path.read_text())
    return document, file.read_samples().reshape(-1, document["global"]["core:num_channels"]).T


def record(path, samples, tags=(), chunk=None, **options):
    top, sink = gr.top_block(), arraylearn.sigmf_sink(path, len(samples), **options)
    feed(top, samples, sink, tags, chunk)
    top.run()
    assert sink.error is None
    return sink.paths()


def check_lossy_recording(path):
    recording = open_recording(path)
    captures = json.loads(path.read_text())["captures"]
    ticks = recording.read(0, recording.num_samples).real
    places = np.arange(recording.num_samples)
    assert recording.num_samples > 10 * PACKET
    assert (ticks == (places + places // PACKET * PACKET) % stand_ins.TICKS).all()
    assert len(captures) >= recording.num_samples / PACKET
    assert [c["core:global_index"] for c in captures] == [
        2 * PACKET * n for n in range(len(captures))
    ]


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("datatype", "tolerance"), [("ci16_le", 2**-16), ("cf32_le", 0)])
def test_samples_come_back_and_clipping_is_counted(tmp_path, channels, datatype, tolerance):
    samples = noise(1, channels, 30_001) * np.float32(0.6)
    positions = np.arange(3 * channels).reshape(-1, 3)
    options = {"sample_rate": 1e6, "positions": positions, "description": '"],\n é'}
    (path,) = record(tmp_path / "a.b", samples, datatype=datatype, **options)
    document, found = load(path)
    parts = samples.view(np.float32)
    expected = parts.clip(-1, 1 - 2**-15) if tolerance else parts
    assert np.abs(np.ascontiguousarray(found).view(np.float32) - expected).max() <= tolerance
    over = (np.abs(parts) >= 1 - 2**-15).reshape(channels, -1, 2).any(axis=2)
    assert document["global"]["arraylearn:clipped_samples"] == over.sum(axis=1).tolist()
    assert document["global"]["core:description"] == options["description"]
    geometry = document["captures"][0]["spatial:element_geometry"]
    assert [element["point"] for element in geometry] == positions.tolist()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.b.sigmf-data", "a.b.sigmf-meta"]


@pytest.mark.parametrize("chunk", [None, 1, 333])
def test_retunes_and_gaps_start_captures_and_repeats_do_not(tmp_path, chunk):
    tags = [
        tag(0, "rx_time", (START, 0.0)),
        tag(0, "rx_rate", 1e3),
        tag(0, "rx_freq", 1e6),
        tag(300, "rx_time", (START, 0.0)),
        tag(500, "rx_time", (START, 0.5)),
        tag(500, "rx_freq", 1e6),
        tag(1000, "rx_freq", 2e6),
        tag(2000, "rx_time", (START + 2, 0.25)),
        tag(3000, "rx_rate", 1e3),
        tag(3000, "gap", 750),
        tag(3500, "rx_gain", 9.0),
    ]
    (path,) = record(tmp_path / "r", noise(2, 2, 4000) / 8, tags, chunk)
    assert [tuple(capture.values()) for capture in load(path)[0]["captures"]] == [
        (0, 0, 1e6, "2023-11-14T22:13:20.000000000Z"),
        (1000, 1000, 2e6, "2023-11-14T22:13:21.000000000Z"),
        (2000, 2250, 2e6, "2023-11-14T22:13:22.250000000Z"),
        (3000, 4000, 2e6, "2023-11-14T22:13:24.000000000Z"),
        (3500, 4500, 2e6, "2023-11-14T22:13:24.500000000Z", 9.0),
    ]


def test_a_new_rate_starts_a_new_pair_and_a_limit_ends_the_flowgraph(tmp_path):
    samples = noise(3, 2, 5000)
    options = {"sample_rate": 1e3, "datatype": "cf32_le", "max_samples": 4321}
    paths = record(tmp_path / "r", samples, [tag(1000, "rx_rate", 2e3)], **options)
    assert [path.name for path in paths] == ["r.sigmf-meta", "r-2.sigmf-meta"]
    (first, early), (second, late) = map(load, paths)
    assert [each["global"]["core:sample_rate"] for each in (first, second)] == [1e3, 2e3]
    assert np.array_equal(early, samples[:, :1000])
    assert np.array_equal(late, samples[:, 1000:4321])


def test_too_many_captures_start_a_new_pair(tmp_path, monkeypatch):
    monkeypatch.setattr("gnuradio.arraylearn.sigmf_files.MAX_CAPTURES", 3)
    samples, gaps = noise(9, 2, 500), [tag(offset, "gap", 7) for offset in range(100, 500, 100)]
    (first, early), (second, late) = map(
        load, record(tmp_path / "r", samples, gaps, datatype="cf32_le")
    )
    assert [len(each["captures"]) for each in (first, second)] == [3, 2]
    assert np.array_equal(np.hstack([early, late]), samples)


@pytest.mark.parametrize(
    ("sink", "name"), [(arraylearn.sigmf_sink, "r.sigmf-data"), (arraylearn.detection_sink, "r")]
)
def test_nothing_is_overwritten_unasked_or_before_the_flowgraph_runs(tmp_path, sink, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        sink(tmp_path / "r")
    sink(tmp_path / "r", overwrite=True)
    assert (tmp_path / name).read_text() == "precious"


@pytest.mark.parametrize("level", [3e-6, 10])
def test_samples_at_any_level_survive_the_default(tmp_path, level):
    samples = noise(4, 2, 1000) * np.float32(level)
    np.testing.assert_array_equal(load(*record(tmp_path / "r", samples))[1], samples)


def test_overwriting_spares_a_hard_linked_copy(tmp_path):
    record(tmp_path / "r", noise(4, 1, 100))
    os.link(tmp_path / "r.sigmf-data", tmp_path / "copy")
    (path,) = record(tmp_path / "r", noise(4, 1, 7), overwrite=True)
    assert (load(path)[1].shape, (tmp_path / "copy").stat().st_size) == ((1, 7), 800)


@pytest.mark.parametrize("megabytes", [1, 5, 20])
def test_a_killed_recording_is_valid(tmp_path, megabytes):
    data = tmp_path / "r.sigmf-data"
    with subprocess.Popen(python_command(LOSSY_RECORDING, data), stdout=subprocess.DEVNULL) as job:
        try:
            wait_until(lambda: data.exists() and data.stat().st_size > megabytes << 20)
        finally:
            job.kill()
    sigmf.validate.validate(json.loads(data.with_suffix(".sigmf-meta").read_text()))
    check_lossy_recording(data.with_suffix(".sigmf-meta"))


@pytest.mark.parametrize("limit", ["file size", "disk"])
def test_a_full_disk_ends_the_flowgraph_and_leaves_a_valid_recording(tmp_path, limit):
    disk, prefix = tmp_path / "disk", ["prlimit", "--fsize=1000001"]
    disk.mkdir()
    if limit == "disk":  # A small disk that only this process sees.
        if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "true"]):
            pytest.skip("cannot make a private file system")
        steps = 'mount -t tmpfs -o size=1m none disk && "$@"; cp -r disk copy'
        prefix = ["unshare", "-rm", "sh", "-c", steps, "sh"]
    command = [*prefix, *python_command(LOSSY_RECORDING, disk / "r")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "r.sigmf-data: cannot write: " in result.stderr
    assert "Traceback" not in result.stderr
    (path,) = tmp_path.glob("*/r.sigmf-meta")
    assert "arraylearn:clipped_samples" in load(path)[0]["global"]
    check_lossy_recording(path)


def test_signals_still_open_at_stop_reach_both_sinks(tmp_path):
    samples = (noise(5, 2, 1 << 16) + flat_signal(6, 2, 1 << 16, 0.1, 0.2, 20)) / 64
    top, detector = gr.top_block(), arraylearn.signal_detector(2, 1e6, 100e6)
    recorder = arraylearn.sigmf_sink(tmp_path / "r", 2, sample_rate=1e6, frequency=100e6)
    lines = arraylearn.detection_sink(tmp_path / "new" / "r.jsonl")
    for port, row in enumerate(samples):
        source = blocks.vector_source_c(row, True)
        top.connect(source, (detector, port))
        top.connect(source, (recorder, port))
    top.msg_connect(detector, "signals", recorder, "annotations")
    top.msg_connect(detector, "signals", lines, "signals")
    # The detector is the last to stop, as it is when its model is slow.
    detector.listen("signals", lambda _: threading.Event().wait(0.2))
    with running(top):
        wait_until(lambda: detector.stream.samples_done > 1 << 18)
    (line,) = map(json.loads, (tmp_path / "new" / "r.jsonl").read_text().splitlines())
    (label,) = load(tmp_path / "r.sigmf-meta")[0]["annotations"]
    assert line["sample_count"] > 1 << 18
    assert (line["freq_lower_edge"], line["freq_upper_edge"]) == pytest.approx(
        (100.1e6, 100.2e6), abs=5e3
    )
    for name in ("sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge"):
        assert label[f"core:{name}"] == line[name]


def test_a_file_that_ends_leaves_every_signal_in_both_sinks(tmp_path):
    top, found = gr.top_block(), []
    source, detector = arraylearn.recording_source(NBIOT), arraylearn.signal_detector(1)
    recorder = arraylearn.sigmf_sink(tmp_path / "r", 1)
    lines = arraylearn.detection_sink(tmp_path / "r.jsonl")
    top.connect(source, detector)
    top.connect(source, recorder)
    top.msg_connect(detector, "signals", recorder, "annotations")
    top.msg_connect(detector, "signals", lines, "signals")
    detector.listen("signals", found.extend)
    top.run()
    written = (tmp_path / "r.jsonl").read_text().splitlines()
    rows = [Signal(*map(row.get, Signal._fields[:8])) for row in map(json.loads, written)]
    assert rows == found != []
    starts = [
        label["core:sample_start"] for label in load(tmp_path / "r.sigmf-meta")[0]["annotations"]
    ]
    assert starts == sorted(signal.sample_start for signal in found)


def test_a_signal_s_time_is_true_across_a_gap(tmp_path):
    count, lost = 1 << 17, 777_000
    samples = noise(7, 1, count) + flat_signal(8, 1, count, 0.1, 0.2, 20)
    top, detector = gr.top_block(), arraylearn.signal_detector(1, 1e6)
    feed(top, samples, detector, [tag(0, "rx_time", (START, 0.0)), tag(65_536, "gap", lost)])
    top.msg_connect(detector, "signals", arraylearn.detection_sink(tmp_path / "r"), "signals")
    top.run()
    rows = map(json.loads, (tmp_path / "r").read_text().splitlines())
    assert [(row["sample_start"], row["time_ns"] - START * 10**9) for row in rows] == [
        (0, 0),
        (65_536, (65_536 + lost) * 1000),
    ]


def test_malformed_detections_are_ignored(tmp_path):
    good = {"sample_start": 1, "sample_count": 2, "freq_lower_edge": 3.0, "freq_upper_edge": 4.0}
    good |= {"confidence": 0.5, "snr_db": 6.0}
    bad = ["text", {}, good | {"snr_db": float("nan")}, good | {"sample_start": -1}]
    top, sink = gr.top_block(), arraylearn.detection_sink(tmp_path / "r")
    detector = sender(top, sink, "signals")
    with running(top):
        for message in [*bad, good]:
            detector.send(pmt.to_pmt(message))
    assert json.loads((tmp_path / "r").read_text()) == good | {"line": False}


def test_thirty_cycles_of_start_stop_lock_and_unlock(tmp_path):
    rate, frames = 4e6, []
    source, detector = arraylearn.simulated_source(2, rate), arraylearn.signal_detector(2, slices=4)
    top, sink = gr.top_block(), arraylearn.sigmf_sink(tmp_path / "r", 2, "cf32_le")
    connect(top, 2, source, sink)
    connect(top, 2, source, detector)
    top.msg_connect(detector, "signals", sink, "annotations")
    detector.listen("detections", lambda found: frames.append(found[0].sample_start))

    def wait_for_both():
        written, done = sink.samples_written(), detector.stream.samples_done
        wait_until(lambda: sink.samples_written() > written and detector.stream.samples_done > done)

    def held():
        return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]

    for cycle in range(30):
        with running(top):
            wait_for_both()
            top.lock()
            top.unlock()
            wait_for_both()
        if cycle == 5:
            early = held()
    wait_until(lambda: all(np.less_equal(held(), early)))
    assert sink.error is detector.error is None
    assert frames == sorted(frames)

    # The simulator starts its loop again each time, and each capture must hold just that.
    document, samples = load(tmp_path / "r.sigmf-meta")
    loop, _ = Airwaves(2, 0).hear(915e6, rate)
    captures = open_recording(tmp_path / "r").captures
    assert samples.shape[1] == sink.samples_written()
    assert len(captures) == len(document["captures"]) == 60
    for capture in captures:
        heard = samples[:, capture.sample_start :][:, : capture.sample_count]
        assert np.array_equal(heard, loop[:, np.arange(capture.sample_count) % LOOP_SAMPLES])
    elapsed = (captures[-1].time_ns - captures[0].time_ns) * rate / 1e9
    assert document["captures"][-1]["core:global_index"] == pytest.approx(elapsed, abs=100)
