import csv
import json
import shutil
import subprocess
import sys
import time

import pytest
import torch
from matplotlib.image import imread

from arraylab.errors import InputError
from arraylab.training import processes
from arraylab.training.loop import read_weights
from command import ARRAYLEARN, detect, refusal, run, write_recording
from flowgraphs import noise

FRAME = ("--fft-size", "256", "--slices", "8")


def validation_losses(folder):
    rows = [
        row
        for log in sorted(folder.glob("logs/*/metrics.csv"))
        for row in csv.DictReader(log.read_text().splitlines())
    ]
    return [float(row["validation_loss"]) for row in rows if row["validation_loss"]]


@pytest.mark.parametrize("name", ["fast-encoder", "fast-model", "paper-encoder", "paper-model"])
def test_a_run_records_its_settings_losses_and_pictures(runs, name):
    settings = json.loads((runs / name / "settings.json").read_text())
    assert settings["recipe"]["max_steps"] == 6
    assert settings["design"]["shape"] == {"fft_size": 256, "slices": 8}
    assert (len(settings["training"]), len(settings["validation"])) == (4, 1)
    assert not settings["training"].keys() & settings["validation"].keys()
    assert len(validation_losses(runs / name)) == 2
    assert all(
        imread(runs / name / picture).std() > 0.05 for picture in ("loss.png", "example.png")
    )
    assert str(runs.parent).encode() not in (runs / name / "encoder.onnx").read_bytes()


@pytest.mark.parametrize("arch", ["fast", "paper"])
def test_a_frozen_encoder_does_not_change(runs, arch):
    before, after = (read_weights(runs / f"{arch}-{n}" / "best.ckpt") for n in ("encoder", "model"))
    encoder = [name for name in after if name.startswith("encoder.")]
    assert len(encoder) > 20
    assert all(torch.equal(before[name], after[name]) for name in encoder)


def test_the_shipped_model_fine_tunes_into_one_that_detects(runs, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_bytes("max_steps: 2\r\nlearning-rate: 1e-5\r\nseed: 5\r\n".encode("utf-16"))
    arguments = ("--encoder", "shipped", "--config", config, "--seed", 6, *FRAME)
    run("finetune", runs / "data", "--out", tmp_path / "run", *arguments)
    recipe = json.loads((tmp_path / "run" / "settings.json").read_text())["recipe"]
    assert (recipe["max_steps"], recipe["learning_rate"], recipe["seed"]) == (2, 1e-5, 6)
    scene, model = runs / "data" / "scene-0000.sigmf-meta", tmp_path / "run" / "model.onnx"
    result = json.loads(run("evaluate", scene, "--model", model, "--json").stdout)
    assert result["per_frame"]["model"]["f1"] > 0.6
    assert detect(scene, "--model", model, "--fft-size", 1024)


def test_a_killed_run_resumes_to_the_same_weights(runs, tmp_path):
    def command(name):
        steps = ["--max-steps", "60", "--steps-per-epoch", "10", "--batch-size", "4"]
        return ["pretrain", runs / "data", "--out", tmp_path / name, *steps, *FRAME]

    with subprocess.Popen([ARRAYLEARN, *command("killed")]) as process:
        while not (tmp_path / "killed" / "last.ckpt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert "resuming" in run(*command("killed")).stderr
    run(*command("whole"))
    killed, whole = (read_weights(tmp_path / name / "last.ckpt") for name in ("killed", "whole"))
    assert all(torch.equal(killed[name], whole[name]) for name in whole)
    losses = validation_losses(tmp_path / "whole")
    assert losses[-1] < losses[0]

    assert "already finished" in run(*command("whole")).stderr
    assert "other settings" in refusal(*command("whole"), "--channels", "3,2,1,0")


def test_a_terminated_run_does_not_look_like_success(runs, tmp_path):
    command = [ARRAYLEARN, "finetune", runs / "data", "--out", tmp_path, *FRAME]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "last.ckpt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert b"resume" in process.communicate()[1]
    assert process.returncode == 143


SPY = """
import os, sys, torch
from arraylab.errors import InputError
from arraylab.training import processes
from arraylab.training.loop import _Learner
from arraylearn_cli.main import app

def on_train_batch_start(self, batch, index):
    if not hasattr(self, "first"):
        self.first = [*batch.values()][0].clone(), [p.clone() for p in self.parameters()]

def on_train_end(self):
    name = f"{self.logger.save_dir}/rank{os.environ['RANK']}.pt"
    torch.save([*self.first, list(self.parameters())], name)

_Learner.on_train_batch_start, _Learner.on_train_end = on_train_batch_start, on_train_end
for command in sys.argv[1:]:
    app(command.splitlines(), standalone_mode=False)
"""


def test_two_processes_learn_the_same_weights_from_their_own_batches(runs, tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    recording = write_recording(tmp_path / "r", noise(0, 1, 46_000))
    commands = {  # The autoencoder's encoder rests for the last 8% of the steps.
        "pretrain": ["pretrain", runs / "data", "--max-steps=6", "--steps-per-epoch=3", *FRAME],
        "autoencoder": ["autoencoder", "train", recording, "--max-steps=26"],
    }
    lines = ["\n".join(map(str, [*c, "--out", tmp_path / name])) for name, c in commands.items()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *address, tmp_path / "spy.py", *lines], check=True)
    for name in commands:
        assert (tmp_path / name / "encoder.onnx").exists()
        (batch, start, end), (other_batch, _, other_end) = (
            torch.load(tmp_path / name / f"rank{rank}.pt") for rank in (0, 1)
        )
        assert not torch.equal(batch, other_batch)
        assert not all(map(torch.equal, start, end))
        assert all(map(torch.equal, end, other_end))


def test_a_slurm_job_of_several_tasks_trains_once(runs, tmp_path, monkeypatch):
    job = {"JOB_ID": "1", "JOB_NAME": "job", "NTASKS": "4", "PROCID": "0", "LOCALID": "0"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    arguments = ["pretrain", str(runs / "data"), "--max-steps=1", *FRAME, "--out"]
    run(*arguments, tmp_path / "sbatch")
    assert (tmp_path / "sbatch" / "encoder.onnx").exists()
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    with pytest.raises(InputError, match="srun started several"), processes.leader_first():
        pass


def test_a_diverged_run_says_so_and_exports_nothing(runs, tmp_path):
    arguments = ("--out", tmp_path, "--learning-rate", 1000, "--max-steps", 20, *FRAME)
    assert (
        "diverged" in run("finetune", runs / "data", *arguments, status=1).stderr.splitlines()[-1]
    )
    assert not list(tmp_path.glob("*.onnx"))


def test_unusable_data_is_refused_before_training(runs, tmp_path):
    out = ("--out", tmp_path / "run")
    bare = write_recording(tmp_path / "bare", noise(0, 2, 5000))
    assert "bare.sigmf-meta: no labels" in refusal("finetune", bare, *out, *FRAME)
    assert "bare.sigmf-meta: too few frames" in refusal("pretrain", bare, *out)
    assert "bare.sigmf-meta: has 2 antennas" in refusal("pretrain", runs / "data", bare, *out)
    spoilt = write_recording(tmp_path / "spoilt", noise(0, 2, 5000) * float("nan"))
    assert "not finite" in refusal("pretrain", spoilt, *out, *FRAME)
    paper = ("--encoder", runs / "paper-encoder")
    assert "paper architecture, not fast" in refusal(
        "finetune", bare, *out, *paper, "--arch", "fast"
    )
    assert "made for 4 antennas" in refusal("finetune", bare, *out, *paper)
    assert "not a run folder" in refusal("finetune", bare, *out, "--encoder", tmp_path)
    (tmp_path / "config.yaml").write_text("max-step: 3")
    assert "'max-step' is not" in refusal(
        "pretrain", bare, *out, "--config", tmp_path / "config.yaml"
    )
    assert not (tmp_path / "run").exists()
    assert "not a run folder" in refusal("pretrain", bare, "--out", tmp_path, *FRAME)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_cannot_run_code(runs, tmp_path):
    encoder = shutil.copytree(runs / "fast-encoder", tmp_path / "encoder")
    torch.save({"state_dict": Trap(tmp_path / "ran")}, encoder / "best.ckpt")
    line = refusal("finetune", runs / "data", "--encoder", encoder, "--out", tmp_path / "run")
    assert "more than plain weights" in line
    assert not (tmp_path / "ran").exists()


def test_the_shipped_model_s_command_runs(tmp_path):
    run("train-detector", "--out", tmp_path, "--frames", 8, "--max-steps", 2)
    assert len(validation_losses(tmp_path / "bands")) == 1
    run(
        "detect",
        write_recording(tmp_path / "noise", noise(0, 3, 9000)),
        "--model",
        tmp_path / "model.onnx",
    )
