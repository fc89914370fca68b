"""Each command that replaces files runs out of room, or is killed before it has finished."""

import signal
import subprocess
import sys
from functools import partial
from textwrap import indent

import numpy as np
import pytest
from gnuradio import arraylearn

from arraylab.errors import InputError
from command import ARRAYLEARN, refusal, run, write_recording
from flowgraphs import flat_signal, noise
from radios import wait_until
from test_stored_formats import RUN

WRITERS = {
    "annotate": "detect {recording} --annotate a",
    "annotate in place": "detect {recording} --annotate {recording}",
    "plot": "detect {recording} --plot a.png",
    "embed": f"embed {{recording}} --model {RUN}/encoder.onnx --out a.npy",
    "compress": "compress {recording} --out a.arrayz",
    "decompress": f"decompress {RUN.parent}/compressed-1.arrayz --out a.sigmf-meta",
    "calibrate": "calibrate {recording} --positions 0,0;0,0.1 --out a.cal",
    "extract": "extract {recording} --out a",
    "record": "record --radio simulator --rate 5e6 --frequency 1e9 --dwell 0.01 --out .",
    "simulate": "simulate --recordings 1 --frames 1 --out .",
    "bursts": "autoencoder simulate --modulation qpsk --examples 64 --out a.npz",
}
# The limit starts with the first output, since GNU Radio's buffers may be files too.
FULL = """
if event == "open" and ".partial-" in str(arguments[0]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
"""
KILLED = """
if event == "os.rename" and ".partial-" not in str(arguments[1]):
    os.kill(os.getpid(), signal.SIGKILL)
"""
HOOKED = """
import os, resource, signal, sys
from arraylearn_cli.main import main
def hook(event, arguments):{}
sys.addaudithook(hook)
main()
"""


def visible_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_was_there_survives(writer, tmp_path):
    samples = noise(0, 2, 8192) + flat_signal(1, 2, 8192, 0, 0.1, 20)
    labels = [
        {"core:sample_start": 2048 * n, "core:sample_count": 2048, "spatial:signal_azimuth": 20 * n}
        for n in range(4)
    ]
    recording = write_recording(tmp_path / "in", samples, annotations=labels)
    arguments = [word.format(recording=recording) for word in WRITERS[writer].split()]
    run(*arguments, cwd=tmp_path)
    before = visible_files(tmp_path)
    for fault, status in ((FULL, 1), (KILLED, -signal.SIGKILL)):
        code = HOOKED.format(indent(fault, "    "))
        command = [sys.executable, "-B", "-c", code, *arguments, "--overwrite"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert result.returncode == status, result.stderr
        assert visible_files(tmp_path) == before
        if status == 1:
            assert result.stderr.endswith("cannot write: File too large\n")
            assert ".partial-" not in result.stderr
            assert not list(tmp_path.glob(".partial-*"))
    run(*arguments, "--overwrite", cwd=tmp_path)
    assert visible_files(tmp_path).keys() == before.keys()


def test_input_with_nothing_in_it_replaces_nothing(tmp_path):
    broken = write_recording(tmp_path / "in", np.full((2, 4096), np.nan))
    (out := tmp_path / "a.npy").write_text("earlier")
    embed = ("embed", broken, "--model", RUN / "encoder.onnx", "--overwrite", "--out")
    assert "no frame is finite" in refusal(*embed, out)
    assert out.read_text() == "earlier"
    with pytest.raises(InputError, match="no frame is finite"):
        arraylearn.find_signals(broken)
    assert "not a regular file" in refusal(*embed, tmp_path)
    assert "is a folder" in refusal("detect", broken, "--annotate", tmp_path)


@pytest.mark.parametrize(
    ("writer", "longer", "stop"),
    [
        ("record", "--dwell=10", signal.SIGINT),
        ("record", "--dwell=10", signal.SIGHUP),
        ("simulate", "--frames=1000", signal.SIGTERM),
    ],
)
def test_a_signal_keeps_what_was_being_replaced_and_leaves_no_more(tmp_path, writer, longer, stop):
    arguments = WRITERS[writer].split()
    run(*arguments, cwd=tmp_path)
    before = visible_files(tmp_path)
    command = [ARRAYLEARN, *arguments, longer, "--overwrite"]
    heed = partial(signal.signal, stop, signal.SIG_DFL)  # The tests may be running under nohup.
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=heed) as job:
        try:
            wait_until(lambda: list(tmp_path.rglob("*.sigmf-data"))[1:])
        finally:
            job.send_signal(stop)
    assert job.returncode == 128 + stop
    assert visible_files(tmp_path) == before
    assert not list(tmp_path.glob(".*"))
