"""Making the signal encoder, and adapting it to a user's signals."""

import numpy as np
import pytest
import torch

import arraylab
from arraylab.naming.classes import open_classes
from arraylab.training import signal_runs
from arraylab.training.recipe import Recipe
from arraylab.training.signal_examples import simulated_examples
from arraylab.training.signal_tasks import OBJECTIVES
from command import refusal, run
from named import labels_of, record


def test_a_pretrained_encoder_travels_with_its_classes(tmp_path):
    meta, annotations = record(tmp_path / "a", 0, ["BPSK", "OFDM", "GFSK"] * 12, 2)
    folder, kinds = tmp_path / "run", tmp_path / "kinds.json"
    run("pretrain", meta, "--arch", "signal", "--max-steps", 4, "--out", folder)
    before, after = (arraylab.embed(meta, encoder=each) for each in (None, folder))
    assert 0.7 < np.mean(np.sum(before * after, axis=1)) < 0.9999
    assert "single signals" in refusal("finetune", meta, "--encoder", folder, "--out", kinds)
    arraylab.teach(meta, encoder=folder).classes.save(kinds)
    with pytest.raises(arraylab.InputError, match="made for another encoder"):
        open_classes("shipped", folder)
    (folder / "encoder.onnx").unlink()
    rows = [row.to_fields() for row in arraylab.detect(meta, classes=kinds)]
    expected = [each["core:label"] for each in annotations]
    assert sum(map(str.__eq__, labels_of(annotations, rows), expected)) >= 32


def test_too_few_signals_are_refused_and_leave_no_folder(tmp_path):
    recording = arraylab.open_recording(record(tmp_path / "a", 0, ["BPSK"], 1)[0])
    shape, recipe = signal_runs.FrameShape(), Recipe(1, 1, 1, 1)
    with pytest.raises(arraylab.InputError, match="pretraining needs 32"):
        signal_runs.pretrain([recording], shape, "neighbours", recipe, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_objective_prefers_views_that_belong_together(objective):
    views = np.array([each["views"] for each in simulated_examples((0,))["examples"]])[:, :2]
    task = OBJECTIVES[objective]()
    signal_runs.load_shipped_encoder(task.network.encoder)
    mixed = np.stack([views[:, 0], np.roll(views[:, 1], 1, axis=0)], axis=1)
    true, false = (sum(task({"views": torch.tensor(each)}).values()) for each in (views, mixed))
    assert true < false / 2


def test_the_shipped_encoder_s_recipe_runs(tmp_path):
    signal_runs.train_encoder(tmp_path / "run", 200, Recipe(12, 12, 32, 3e-3))
    classes = open_classes(tmp_path / "run" / "modulations.json", tmp_path / "run")
    assert {"psk", "fsk", "ofdm", "ook"} <= set(classes.names) <= set(open_classes("shipped").names)
