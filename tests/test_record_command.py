"""`arraylearn record`, and recording with GNU Radio's own file sinks."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf
from gnuradio import arraylearn, blocks, gr

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, open_recording
from arraylab.simulation.airwaves import LOOP_SAMPLES, Airwaves
from arraylearn_cli.record import PAPER_TUNINGS, _check_room, _schedule
from radios import COMMAND, python_command, run_python, running, wait_until


@pytest.mark.parametrize("radio", ["sidekiq", "uhd", "soapy"])
def test_each_tuning_gets_its_dwell_of_settled_samples(tmp_path, radio):
    result = run_python(
        COMMAND,
        *("record", "--out", tmp_path / "new", "--radio", radio, "--device", "0", "--rate", 1e6),
        *("--frequencies", "100e6:300e6:3,300e6@0.005", "--dwell", 0.02, "--settle", 0.01),
        *("--format", "cf32_le", "--num-channels", 2, "--gain", 9, "--positions", "0,0,0 0,.1,0"),
    )
    assert result.returncode == 0, result.stderr
    paths = sorted((tmp_path / "new").glob("*.sigmf-meta"))
    expected = [(100, 20_000), (200, 20_000), (300, 20_000), (300, 5000)]
    for path, line, (megahertz, count) in zip(
        paths, result.stdout.splitlines(), expected, strict=True
    ):
        assert line.startswith(f"{path}: {count:,} samples")
        file = sigmf.fromfile(str(path))
        file.validate()
        samples, (capture,) = file.read_samples().T, file.get_captures()
        assert (samples.real == samples[0, 0].real + np.arange(count)).all()
        assert ([16 * megahertz, 16 * megahertz + 1] == samples.imag.T).all()
        assert (capture["core:frequency"], capture["arraylearn:gain_db"]) == (megahertz * 1e6, 9)
        assert capture["core:datetime"] > "2020"
        assert capture["spatial:element_geometry"][1] == {"point": [0, 0.1, 0]}


def test_the_default_schedule_is_the_papers():
    tunings = _schedule(PAPER_TUNINGS, 0.1)
    assert (len(tunings), tunings[0], tunings[-1]) == (115, (375e6, 0.1), (2573e6, 0.1))


def test_a_simulated_recording_says_so_and_can_be_detected(tmp_path):
    options = ("--radio", "simulator", "--frequency", 915e6, "--rate", 5e6)
    assert run_python(COMMAND, "record", "--out", tmp_path, *options).returncode == 0
    (path,) = tmp_path.glob("*.sigmf-meta")
    assert "Simulated" in json.loads(path.read_text())["global"]["core:hw"]
    assert run_python(COMMAND, "detect", path, "--json").stdout.count("\n") > 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--frequencies", "high"], "takes numbers"),
        (["--frequencies", "1e9:2e9"], "FIRST:LAST:COUNT"),
        (["--frequencies", "1e9,nan"], "a frequency must be"),
        (["--dwell", 0], "the dwell must be"),
        (["--dwell", 1e6], "MB is free"),
        (["--frequencies", "1e9@1@2"], "takes numbers"),
        (["--gain", 50], "0 to 30 dB"),
        (["--positions", "0,0"], "--positions are for 1 antennas"),
        (["--frequencies", "2e9,1e9"], "already exists"),
        (["--radio", "soapy"], "needs a --device"),
    ],
)
def test_bad_input_gets_one_line_and_records_nothing(tmp_path, options, complaint):
    (tmp_path / "0001-1000MHz.sigmf-data").write_text("precious")
    result = run_python(COMMAND, "record", "--out", tmp_path, "--frequency", 1e9, *options)
    assert result.returncode == 1
    assert complaint in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_files_that_will_be_replaced_count_as_free_space(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10))
    old = [tmp_path / "first", tmp_path / "second"]
    for path in old:
        path.write_bytes(bytes(90))
    _check_room(tmp_path, 100, [*old, tmp_path / "new"])
    with pytest.raises(InputError, match="is free"):
        _check_room(tmp_path, 101, old)
    os.link(old[0], tmp_path / "annotated")
    with pytest.raises(InputError, match="is free"):
        _check_room(tmp_path, 100, old)


def test_ctrl_c_keeps_what_was_recorded(tmp_path):
    options = ("--frequencies", "1e9,2e9", "--rate", 1e6, "--dwell", 30)
    data = tmp_path / "0000-1000MHz.sigmf-data"
    with subprocess.Popen(python_command(COMMAND, "record", "--out", tmp_path, *options)) as job:
        wait_until(lambda: data.exists() and data.stat().st_size)
        job.send_signal(signal.SIGINT)
    assert job.returncode == 130
    assert len(list(tmp_path.iterdir())) == 2
    sigmf.fromfile(str(data.with_suffix(".sigmf-meta"))).validate()


@pytest.mark.parametrize("with_headers", [False, True], ids=["File Sink", "File Meta Sink"])
def test_stock_file_sinks_record_a_radio(tmp_path, with_headers):
    rate, paths = 4e6, [str(tmp_path / f"rx{port}.cf32") for port in range(2)]
    top, source = gr.top_block(), arraylearn.simulated_source(2, rate)
    sinks = [
        blocks.file_meta_sink(8, path, rate) if with_headers else blocks.file_sink(8, path)
        for path in paths
    ]
    for port, sink in enumerate(sinks):
        top.connect((source, port), sink)
    with running(top):
        wait_until(lambda: min(sink.nitems_read(0) for sink in sinks) > 100_000)
    for sink in sinks:
        sink.close()
    recording = open_recording(paths, ReadOptions(sample_rate=None if with_headers else rate))
    count = min(recording.num_samples, LOOP_SAMPLES)
    assert count >= 100_000
    assert np.array_equal(recording.read(0, count), Airwaves(2, 0).hear(915e6, rate)[0][:, :count])
    assert recording.sample_rate == rate
    assert recording.captures[0].frequency == (915e6 if with_headers else None)
