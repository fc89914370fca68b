"""Compiles every flowgraph with grcc and runs it, and checks the blocks' definitions."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from inspect import signature
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import sigmf
from gnuradio import gr
from gnuradio.grc.core.Config import Config
from gnuradio.grc.core.platform import Platform

import hops
from arraylab.model_card import BANDWIDTH, COVARIANCE, EMBED, INPAINT, STFT, ModelCard
from arraylab.simulation.airwaves import Airwaves
from arraylab.spectral.frame import FrameShape
from arraylearn_cli.demo import NBIOT
from command import run as run_command
from command import write_recording
from flowgraphs import flat_signal, noise
from kraken_server import KrakenServer
from radios import python_command, run_python, wait_until

ROOT = Path(__file__).parents[1]
FLOWGRAPHS = sorted([*ROOT.glob("examples/*.grc"), *ROOT.glob("apps/*.grc")])
SIMULATOR = ("--radio", "simulator", "--rate", "5e6")
FRAMES = "float[N,8,32,2048]"
MEAN = "y = ReduceMean <axes=[{}], keepdims=0> (x)"
MODELS = {  # Simple enough to know their outputs, and with the real models' inputs.
    "fast": (EMBED, COVARIANCE, "float[N,48,512]", "float[N,48]", MEAN.format(2)),
    "paper": (EMBED, STFT, FRAMES, "float[N,8]", MEAN.format("2,3")),
    "copier": (INPAINT, STFT, FRAMES, FRAMES, "y = Identity (x)"),
    "widths": (
        BANDWIDTH,
        STFT,
        FRAMES,
        "float[N,2048]",
        "m = ReduceMean <axes=[1,2], keepdims=0> (x) w = Constant <value = float {0.01}> () "
        "y = Clip (m, w, w)",
    ),
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    command = [sys.executable, shutil.which("grcc"), "--output", folder, *FLOWGRAPHS]
    environment = os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc"), "HOME": str(folder)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for name, (task, front_end, given, made, body) in MODELS.items():
        text = f'<ir_version: 8, opset_import: ["": 17]> g ({given} x) => ({made} y) {{ {body} }}'
        model = onnx.parser.parse_model(text)
        card = ModelCard(task, front_end, 4, FrameShape(), False)
        onnx.helper.set_model_props(model, card.to_metadata())
        onnx.save(model, folder / f"{name}.onnx")
    return folder


def run(script, *arguments, cwd, status=0):
    command = [sys.executable, script, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result


def run_off_screen(script, until, report, **parameters):
    """Shows a Qt flowgraph, `top`, until each condition in turn holds. Returns `report`."""
    code = f"""
import json, time
sys.path.append({str(script.parent)!r})
from {script.stem} import {script.stem} as flowgraph
from gnuradio import blocks
from PyQt5 import Qt
application = Qt.QApplication([])
top = flowgraph(**{parameters!r})
probes = [blocks.probe_signal_vf(2048) for _ in range(2 * hasattr(top, "compare"))]
for port, probe in enumerate(probes):
    top.connect((top.compare, port), probe)
top.start()
top.show()
for condition in {until!r}:
    while not eval(condition):
        application.processEvents()
        time.sleep(0.01)
top.stop()
top.wait()
print(json.dumps({report}))
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(script.parent)}
    result = subprocess.run(
        python_command(code), env=environment, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return json.loads(result.stdout)


TABLE = """[
    [float(top.view.widget.table.item(row, column).text()) for column in range(4)]
    for row in range(top.view.widget.table.rowCount())
]"""


def clear_signals(frequency):
    """The simulator's strong, steady signals, as (centre, width) in MHz."""
    samples, truths = Airwaves(4, 0).hear(frequency, 5e6)
    found = [
        (frequency / 1e6 + 2.5 * (truth.lower + truth.upper), 5 * (truth.upper - truth.lower))
        for truth in truths
        if truth.snr_db > 12
        and truth.sample_count == samples.shape[1]
        and max(-truth.lower, truth.upper) < 0.38
    ]
    assert found
    return found


def test_every_flowgraph_compiles(compiled):
    assert {path.stem for path in compiled.glob("*.py")} >= {path.stem for path in FLOWGRAPHS}


def test_live_detection_draws_and_lists_the_signals_after_a_retune(compiled):
    widget = "top.view.widget"
    until = [
        f"{widget}.table.rowCount()",
        "top.set_frequency(916e6) or True",
        f"abs(sum({widget}.spectrum.viewRange()[0]) / 2 - 916) < 0.01",
        "top.view.history.picture().edges.any(axis=1).sum() > 8",
        f"{widget}.emitters.table.rowCount()",
        f"{widget}.refresh() or True",
    ]
    report = f"[{TABLE}, {widget}.bands.opts['x0'], {widget}.outlines.getData()[0].tolist()]"
    table, bands, outlines = run_off_screen(compiled / "live_detection.py", until, report)
    for centre, width in clear_signals(916e6):
        assert any(
            abs(row[0] - centre) < width / 4 and abs(row[1] / 1e3 - width) < width / 3
            for row in table
        )
        for edges in (bands, outlines):
            assert np.abs(np.array(edges) - (centre - width / 2)).min() < width / 4


def test_the_bearings_example_points_at_the_signals_and_forms_a_beam(compiled, tmp_path):
    scene = "--array circle --rate 5e6 --frames 4 --hold 4 --seed 4 --recordings 1"
    run_command("simulate", "--out", tmp_path, *scene.split())
    path, widget = tmp_path / "scene-0000.sigmf-meta", "top.view.widget"
    until = [f"{widget}.table.rowCount() >= 4", "top.beam.weights()[1]"]
    until.append(f"top.width() >= min({widget}.width(), top.screen().availableSize().width())")
    report = f"[{widget}.table.item(0, 4).text(), {widget}.compass.rays.getData()[0][:2].tolist()]"
    cell, ray = run_off_screen(
        compiled / "bearings_and_beam.py", until, report, recording=str(path)
    )
    labels = json.loads(path.read_text())["annotations"]
    truth = min(labels, key=lambda label: label["core:freq_lower_edge"])["spatial:signal_azimuth"]
    assert float(cell.split()[0]) == pytest.approx(truth, abs=1)
    assert np.sign(ray[1]) == np.sign(truth)


def test_an_example_switches_to_a_sidekiq(compiled):
    report = "[top.source.description, top.view.history.picture().sample_rate]"
    until = ["top.view.history.picture()"]
    found = run_off_screen(compiled / "live_detection.py", until, report, radio="sidekiq")
    assert found == ["Epiq Sidekiq, card 0", 50e6]


def test_bandwidth_regression_lists_a_width_at_each_centre(compiled):
    until = ["top.view.widget.table.rowCount() == 3", "top.plot.nitems_read(0)"]
    model = str(compiled / "widths.onnx")
    table = run_off_screen(compiled / "bandwidth_regression.py", until, TABLE, model=model)
    assert [row[:2] for row in table] == [[913.644, 50], [914.965, 50], [915.156, 50]]


def test_a_model_that_restores_nothing_has_an_error_as_large_as_the_antenna(compiled):
    until, report = ["all(any(p.level()) for p in probes)"], "[p.level() for p in probes]"
    model = str(compiled / "copier.onnx")
    true, error = run_off_screen(compiled / "inpainting.py", until, report, model=model)
    assert np.ptp(true) > 20
    assert np.corrcoef(true, error)[0, 1] > 0.95
    assert np.median(np.subtract(true, error)) == pytest.approx(0, abs=0.3)


def test_file_sinks_record_each_antenna(compiled, tmp_path):
    run(compiled / "record_file_sinks.py", "--seconds", 0.02, cwd=tmp_path)
    paths = sorted(tmp_path.glob("array-*-915000000Hz-5000000sps-rx?.cf32"))
    recorded = np.array([np.fromfile(path, np.complex64) for path in paths])
    assert np.array_equal(recorded, Airwaves(4, 0).hear(915e6, 5e6)[0][:, :100_000])


def test_the_hopper_s_bits_are_written(compiled, tmp_path):
    samples, sent = hops.scene(np.random.default_rng(7), 4, 6 * 65536)
    path = write_recording(tmp_path / "r", samples, hops.RATE)
    run(compiled / "demodulate_hops.py", "--recording", path, cwd=tmp_path)
    bits = (tmp_path / "hops.bits").read_bytes()
    assert [hop.payload in bits for hop in sent] == [True] * len(sent)


def test_a_recording_s_signals_are_printed(compiled, tmp_path):
    path = write_recording(
        tmp_path / "r", noise(0, 4, 65536) + flat_signal(1, 4, 65536, 0, 0.1, 20)
    )
    result = run(compiled / "detect_recording.py", "--recording", path, cwd=tmp_path)
    assert result.stdout.count("freq_lower_edge") == 1


@pytest.mark.parametrize(
    ("script", "model", "length"),
    [
        ("embeddings", "paper", 8),
        ("arraylearn_embedder", "paper", 8),
        ("arraylearn_embedder", "fast", 48),
    ],
)
def test_embeddings_are_stored_with_their_index(compiled, tmp_path, script, model, length):
    radio = SIMULATOR if script != "embeddings" else ()
    options = ("--model", compiled / f"{model}.onnx", "--seconds", 0.5, "--frequency", "433e6")
    run(compiled / f"{script}.py", *radio, *options, cwd=tmp_path)
    embeddings = np.load(tmp_path / "embeddings.npy")
    index = list(csv.DictReader((tmp_path / "embeddings.index.csv").read_text().splitlines()))
    assert embeddings.shape == (len(index), length)
    assert embeddings.std() > 0
    assert {float(row["frequency"]) for row in index} == {433e6}


def test_the_recorder_records_and_does_not_overwrite_unasked(compiled, tmp_path):
    command = (compiled / "arraylearn_recorder.py", *SIMULATOR, "--seconds", 0.02, "--out", "a'b")
    run(*command, cwd=tmp_path)
    refusal = run(*command, cwd=tmp_path, status=1).stderr
    assert refusal.startswith("error: a'b.sigmf-meta: already exists")
    run(*command, "--overwrite", 1, "--gain", 21, cwd=tmp_path)
    recorded = sigmf.fromfile(str(tmp_path / "a'b.sigmf-meta")).read_samples().T
    expected = Airwaves(4, 0).hear(915e6, 5e6)[0][:, :100_000] * 10 ** (6 / 20)
    np.testing.assert_allclose(recorded, expected, atol=2**-15)


def test_the_detector_reports_steady_signals_when_it_is_interrupted(compiled, tmp_path):
    command = [sys.executable, compiled / "arraylearn_detector.py", *SIMULATOR]
    path = tmp_path / "signals.jsonl"
    with subprocess.Popen(command, cwd=tmp_path) as job:
        try:  # The scene has bursts, which are written as they end.
            wait_until(lambda: path.exists() and path.read_text().count("\n") > 3)
        finally:
            job.send_signal(signal.SIGINT)
    assert job.returncode == 0
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    centres = np.array([row["freq_lower_edge"] + row["freq_upper_edge"] for row in rows]) / 2e6
    for centre, width in clear_signals(915e6):
        assert np.abs(centres - centre).min() < width / 4


def test_the_detector_prints_only_json_and_ends_when_it_cannot_write(compiled):
    command = [sys.executable, compiled / "arraylearn_detector.py", *SIMULATOR, "--out", "-"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GR_CONF_LOG")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as job:
        try:
            assert "snr_db" in json.loads(job.stdout.readline())
            job.stdout.close()
            assert job.wait(20) == 1
        finally:
            job.kill()
        assert job.stderr.read().endswith("\nerror: standard output: cannot write: Broken pipe\n")


@pytest.mark.parametrize(
    ("app", "options", "complaint"),
    [
        ("recorder", ["--radio", "wireless"], "the radio must be"),
        ("detector", [*SIMULATOR, "--model", NBIOT], "not a usable ONNX model"),
        ("detector", [*SIMULATOR, "--seconds=-1"], "--seconds must be"),
        ("embedder", SIMULATOR, "encoder.onnx: no such model file"),
    ],
)
def test_the_apps_refuse_bad_input_in_one_line(compiled, tmp_path, app, options, complaint):
    result = run(compiled / f"arraylearn_{app}.py", *options, cwd=tmp_path, status=1)
    (line,) = (line for line in result.stderr.splitlines() if " :info: " not in line)
    assert complaint in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("start = lambda _: time.sleep(60)", "stopped sending samples"),
        (
            "start = lambda _: int('B210')",
            "cannot start: invalid literal for int() with base 10: 'B210'",
        ),
    ],
)
def test_an_app_gives_up_a_radio_that_fails(compiled, tmp_path, fault, cause):
    code = f"""
import runpy, time
from gnuradio.arraylearn import apps
stand_ins.sidekiq_rx.{fault}
sys.modules["gnuradio.arraylearn.radio_source"].SILENCE_SECONDS = apps.STOPPING_SECONDS = 0.3
runpy.run_path({str(compiled / "arraylearn_recorder.py")!r}, run_name="__main__")
"""
    result = run_python(code, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, f"error: Epiq Sidekiq, card 0: {cause}\n")


def test_ctrl_c_while_an_app_loads_prints_nothing(compiled, tmp_path):
    (tmp_path / "gnuradio.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    for app in compiled.glob("arraylearn_*.py"):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        result = subprocess.run([sys.executable, app], env=environment, capture_output=True)
        assert (result.returncode, result.stderr) == (-signal.SIGINT, b"")


def test_the_recorder_takes_any_number_of_antennas_and_any_short_time(compiled, tmp_path):
    options = ("--num-channels", 2, "--seconds", "100n", "--positions", "0,0; 0,0.1")
    run(compiled / "arraylearn_recorder.py", *SIMULATOR, *options, cwd=tmp_path)
    recording = sigmf.fromfile(str(tmp_path / "recording.sigmf-meta"))
    assert recording.read_samples().shape == (1, 2)
    assert recording.get_captures()[0]["spatial:element_geometry"][1] == {"point": [0, 0.1, 0]}


def test_the_detector_logs_bearings_from_a_kraken(compiled, tmp_path):
    angles = 2 * np.pi * np.arange(5) / 5
    places = 0.22 * np.exp(1j * angles)
    # Azimuths run clockwise from +x.
    phases = 2 * np.pi * 433e6 / 299_792_458 * (places * np.exp(1j * np.radians(70))).real
    wave = np.exp(1j * phases)[:, None] * flat_signal(1, 1, 1 << 16, 0.1, 0.2, 20)
    positions = "; ".join(f"{place.real},{place.imag}" for place in places)
    with KrakenServer(samples=(noise(0, 5, 1 << 16) + wave) / 64) as server:
        options = ("--radio", "kraken", "--device", server.address, "--frequency", "433M")
        options += (f"--positions={positions}", "--threshold", 0.6, "--seconds", 0.3)
        run(compiled / "arraylearn_detector.py", *options, cwd=tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "signals.jsonl").read_text().splitlines()]
    assert rows
    for row in rows:
        assert row["azimuth_deg"] == pytest.approx(70, abs=1)
        assert row["freq_lower_edge"] == pytest.approx(433.24e6, abs=2e4)


@pytest.fixture(scope="module")
def editor():
    """GRC's own model of a flowgraph, as the editor uses it."""
    prefix = (
        {"install_prefix": gr.prefix()} if "install_prefix" in signature(Config).parameters else {}
    )
    platform = Platform(version=gr.version(), prefs=gr.prefs(), **prefix)
    platform.build_library([*platform.config.block_paths, str(ROOT / "grc")])
    return platform


def place(editor, name, **parameters):
    flowgraph = editor.make_flow_graph()
    block = flowgraph.new_block(f"arraylearn_{name}")
    for key, value in {"id": "block", **parameters}.items():
        block.params[key].set_value(str(value))
    flowgraph.rewrite()
    block.validate()
    return block


def complaints(editor, name, **parameters):
    block = place(editor, name, **parameters)
    return [text for _, text in block.iter_error_messages() if "not connected" not in text]


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("sidekiq_source", {"num_channels": 5}),
        ("sidekiq_source", {"gain": 31}),
        ("sidekiq_source", {"bandwidth": 60e6}),
        ("sidekiq_source", {"handles": ["A1", "A2", "B1", "A1"]}),
        ("simulated_source", {"sample_rate": 0}),
        ("radio_source", {"radio": "wireless"}),
        ("radio_source", {"radio": "soapy"}),
        ("channel_aligner", {"offsets": [0, 1]}),
        ("sigmf_sink", {"positions": [[0]] * 3}),
        ("sigmf_sink", {"path": ""}),
        ("detection_sink", {"path": ""}),
        ("beamformer", {"lower_edge": 1}),
    ],
)
def test_the_editor_takes_the_defaults_and_refuses_wrong_parameters(editor, name, wrong):
    assert complaints(editor, name) == []
    assert any("Assertion" in text for text in complaints(editor, name, **wrong))


@pytest.mark.parametrize(
    "name",
    [
        "sidekiq_source",
        "simulated_source",
        "channel_aligner",
        "sigmf_sink",
        "detection_sink",
        "beamformer",
    ],
)
def test_the_editor_s_code_for_a_block_runs(editor, name, tmp_path):
    block = place(editor, name)
    steps = [
        block.templates.render("imports"),
        "self = type('top', (), {})",
        f"self.block = {block.templates.render('make')}",
        *block.get_callbacks(),
    ]
    subprocess.run(python_command("\n".join(steps)), cwd=tmp_path, check=True)


@pytest.mark.parametrize("wrong", [{"width": [1]}, {"bearings": [0, 90]}, {"oversampling": 1}])
def test_the_editor_refuses_wrong_limits_on_bursts(editor, wrong):
    assert complaints(editor, "burst_extractor", sample_rate=1e6) == []
    assert "Assertion" in complaints(editor, "burst_extractor", sample_rate=1e6, **wrong)[0]


@pytest.mark.parametrize("name", ["sidekiq_source", "radio_source"])
def test_the_editor_s_callbacks_move_the_rate_and_bandwidth_together(editor, name):
    make = place(editor, name, sample_rate=50e6, bandwidth=40e6).templates.render("make")
    steps = [
        "from gnuradio import arraylearn",
        "self = type('top', (), {})",
        f"self.block = {make}",
    ]
    for rate in (10e6, 100e6):
        steps += place(editor, name, sample_rate=rate, bandwidth=0.8 * rate).get_callbacks()
        steps.append(f"assert self.block.settings.bandwidth == {0.8 * rate}")
    subprocess.run(python_command("\n".join(steps)), check=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("grc/*.block.yml")), ids=lambda path: path.name)
def test_no_option_leaves_a_hole_in_a_block_s_port_numbers(editor, path):
    name = path.name.removeprefix("arraylearn_").removesuffix(".block.yml")
    choices = [
        {key: option}
        for key, parameter in place(editor, name).params.items()
        for option in parameter.options
    ]
    for choice in [{}, *choices]:
        block = place(editor, name, **choice)
        for ports in (block.active_sinks, block.active_sources):
            numbers = [int(port.key) for port in ports if port.domain == "stream"]
            assert numbers == list(range(len(numbers))), choice
