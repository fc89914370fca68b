"""The networks and losses against the paper, and the choice of frames."""

import math

import lightning
import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from arraylab.recording import find_recordings, open_recording
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.frames import all_frames, frames_with_labels, split
from arraylab.training.loop import fit
from arraylab.training.paper_tasks import InpaintingTask, bandwidth_loss, width_targets
from arraylab.training.recipe import Design, Recipe
from arraylab.training.task import Task
from command import write_recording
from flowgraphs import noise

SHAPE = FrameShape(256, 8)


def test_the_paper_s_shapes_and_cost():
    network = stages.pretext_task(Design("paper"), 0).network.eval()
    with torch.no_grad():
        with FlopCounterMode(display=False) as counter:
            embedding = network.encoder(torch.zeros(1, 8, 32, 2048))
        assert embedding.shape == (1, 32, 4, 2048)
        assert counter.get_total_flops() == pytest.approx(3.4e9, rel=0.03)
        assert network.head(embedding).shape == (1, 8, 32, 2048)
        head = stages.labelled_task(Design("paper"), 0).network.head.eval()
        assert head(embedding).shape == (1, 2048)


@pytest.mark.parametrize(("antennas", "depth", "slices"), [(2, 0, 6), (9, 1, 12), (3, 4, 32)])
def test_any_depth_and_antenna_count(antennas, depth, slices):
    design = Design("paper", antennas, FrameShape(64, slices), depth)
    frames = torch.randn(2, 2 * antennas, slices, 64)
    assert stages.pretext_task(design, 0).network(frames).shape == frames.shape
    assert stages.labelled_task(design, 0).network(frames).shape == (2, 64)


def test_the_bandwidth_loss_counts_only_the_centres():
    targets = torch.from_numpy(width_targets(np.array([[10.0, 20], [30, 62]]), 64))[None]
    assert targets[0].nonzero().flatten().tolist() == [15, 46]
    predicted = torch.rand(1, 64)
    predicted[0, 15], predicted[0, 46] = 20 / 64, 4 / 64
    expected = math.log(2) ** 2 + math.log(8) ** 2
    assert bandwidth_loss(predicted, targets).item() == pytest.approx(expected, rel=1e-4)


def test_passing_the_masked_input_through_scores_a_quarter():
    task = InpaintingTask(Design("paper", shape=SHAPE, crop=64))
    task.network = torch.nn.Identity()
    rng = np.random.default_rng(0)
    batch = task.prepare(rng, {"frames": rng.standard_normal((16, 8, 8, 256), np.float32)}, True)
    assert batch["frames"].shape[-1] == 64
    loss = task({name: torch.from_numpy(array) for name, array in batch.items()})["error"]
    assert loss.item() == pytest.approx(0.25, abs=0.01)


def test_the_paper_s_schedule_drops_after_10_flat_epochs_and_stops_after_30(tmp_path):
    class Flat(Task):
        def forward(self, batch):
            return {"loss": 1 + 0 * self.network.encoder.weight.sum()}

    class Ones:
        def __len__(self):
            return 1

        def take(self, indices):
            return {"x": np.ones(1)}

    class Spy(lightning.Callback):
        def on_train_batch_start(self, trainer, *_):
            rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    rates = []
    task = Flat(torch.nn.ModuleDict({"encoder": torch.nn.Linear(1, 1)}))
    fit(task, [Ones()], Ones(), Recipe(1000, None, 16, 1.0, 0, "adam"), tmp_path, [Spy()])
    assert rates == pytest.approx([1] * 11 + [0.1] * 10 + [0.01] * 10)


def test_the_fast_pretext_learns(runs, tmp_path):
    frames = all_frames(find_recordings([runs / "data"]), SHAPE)
    design, recipe = Design(shape=SHAPE), Recipe(25, 25, 16, 4e-3)
    task = stages.pretext_task(design, 0)
    training, validation = stages.pretext_examples(
        frames[:24], frames[24:], design, recipe, tmp_path
    )
    batch = task.prepare(np.random.default_rng(0), validation.take(np.arange(6)), False)
    batch = {name: torch.from_numpy(array) for name, array in batch.items()}
    before = sum(task(batch).values()).item()
    fit(task, [training], validation, recipe, tmp_path)
    assert sum(task(batch).values()).item() < 0.9 * before


def test_unlabelled_frames_are_left_out_and_one_recording_is_split_by_time(tmp_path):
    edges = {"core:freq_lower_edge": 100.1e6, "core:freq_upper_edge": 100.2e6}
    labels = [{"core:sample_start": 2048, "core:sample_count": 11 * 2048, **edges}]
    samples = noise(0, 1, 20 * 2048)
    samples[0, 3 * 2048] = np.nan
    recordings = [open_recording(write_recording(tmp_path / "r", samples, annotations=labels))]
    training, validation = split(frames_with_labels(recordings, SHAPE), recordings, 0)
    assert [frame.span.start // 2048 for frame in training] == [1, 2, 4, 5, 6, 7, 8, 9]
    assert [frame.span.start // 2048 for frame in validation] == [10, 11]
