"""Surveys of many recordings: in pieces, resumed, and on a cluster."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

import arraylab
from arraylab.surveying import pieces, sharing
from command import ARRAYLEARN, run
from stations import Ray, Station, periodic
from surveyed import CAST, write_scene

TABLES = ("signals.csv", "emitters.csv")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for seed in range(6):
        write_scene(folder / f"part-{seed}", seed=seed, seconds=0.03)
    return folder


@pytest.fixture(scope="module")
def expected(data, tmp_path_factory):
    arraylab.survey(data, out := tmp_path_factory.mktemp("expected"))
    return tables(out)


def tables(out):
    return [(out / name).read_text() for name in TABLES]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_seams_neither_cut_nor_repeat_a_row(tmp_path, monkeypatch):
    steady = Station("noise", 100e3, periodic(1, 1, [-100e3], 0), 20, [Ray(60)])
    meta = write_scene(tmp_path / "long", [*CAST, steady], seconds=0.2)
    monkeypatch.setattr(pieces, "PIECE_FRAMES", 2)
    monkeypatch.setattr(pieces, "OVERLAP_FRAMES", 1)
    found, whole = arraylab.survey(meta), arraylab.detect(meta)
    starts = found.signals["sample_start"]
    ends = starts + found.signals["sample_count"]
    for seam in (2 * 65536, 4 * 65536):
        across = (starts < seam) & (ends > seam)
        expected = [
            (s.sample_start, s.sample_end) for s in whole if s.sample_start < seam < s.sample_end
        ]
        assert len(expected) > 1
        spans = sorted(zip(starts[across], ends[across], strict=True))
        np.testing.assert_allclose(spans, sorted(expected), atol=1000)
    assert len(starts) == pytest.approx(len(whole), abs=3)
    (carrier,) = (each for each in found.emitters if each.kind == "steady")
    assert (carrier.bursts, carrier.duty) == (1, pytest.approx(1, abs=0.01))


def test_a_killed_survey_resumes(data, expected, tmp_path):
    with subprocess.Popen([ARRAYLEARN, "survey", data, "--out", tmp_path]) as first:
        wait_for(lambda: list(tmp_path.glob(".unfinished/[0-9a-f]*.npz")))
        first.kill()
    assert "resumed" in run("survey", data, "--out", tmp_path).stderr
    assert tables(tmp_path) == expected
    assert not (tmp_path / ".unfinished").exists()


def test_only_what_is_new_or_has_changed_is_scanned_again(tmp_path):
    kept, changed = (write_scene(tmp_path / name, seconds=0.01) for name in ("kept", "changed"))
    arguments = [kept, changed, tmp_path / "missing.sigmf-meta"], tmp_path / "out"

    def resumed(**settings):
        with pytest.warns(UserWarning, match="missing"):
            return arraylab.survey(*arguments, overwrite=True, **settings).resumed

    assert resumed() == 0
    write_scene(tmp_path / "changed", seed=1, seconds=0.01)
    assert resumed() == 1
    assert resumed(threshold=0.9) == 0


def test_a_cluster_gives_the_same_though_a_worker_is_killed(data, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **local))
        address, known = cluster.scheduler_address, cluster.scheduler.workers
        worker = sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1"
        options = (
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
        )
        victim, _ = (start(*worker, *options, f"--name={name}") for name in ("victim", "other"))
        wait_for(lambda: [each.status.name for each in list(known.values())] == ["running"] * 2)
        (state,) = (each for each in known.values() if each.name == "victim")
        victim.send_signal(signal.SIGSTOP)  # So it still holds its pieces when it is killed.
        survey = start(ARRAYLEARN, "survey", data, "--out", tmp_path, "--scheduler", address)
        wait_for(lambda: state.processing)
        victim.kill()
        assert survey.wait(100) == 0
    assert tables(tmp_path) == expected


def test_a_scheduler_that_does_not_answer_is_named(data, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(sharing, "CONNECT_SECONDS", 0.1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(arraylab.InputError, match="no Dask scheduler answers"):
            arraylab.survey(data, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
