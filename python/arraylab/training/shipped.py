"""Makes the detector that ships with the package, from simulated scenes alone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from arraylab._core.detect import BAND_ROWS
from arraylab.model_card import TIMING, ZOOM
from arraylab.spectral.frame import FrameShape
from arraylab.training import processes
from arraylab.training.burst_tasks import TimingTask, ZoomTask
from arraylab.training.detection import DetectionTask
from arraylab.training.examples import band_examples, burst_examples
from arraylab.training.export import export_detector
from arraylab.training.loop import fit
from arraylab.training.networks.bursts import TimingNetwork, ZoomNetwork
from arraylab.training.networks.fast import FastDetector
from arraylab.training.pictures import draw_pictures
from arraylab.training.recipe import Design, Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylab.training.store import Store, build_stores
from arraylab.training.task import Task
from arraylab.training.views import BANDS, Networks, as_network

THRESHOLD = 0.45
FRAMES_A_SCENE = 3.2
# Each set's part of its scenes' seeds, so that none recurs here or in `simulate`'s output.
BAND_STREAM, PLAIN_STREAM, BURST_STREAM, VALIDATION_STREAM = 1001, 1002, 1010, 1020
VALIDATION_SHARE = 0.01
# For the two small networks: each round's share of the scenes, and of the steps. The first round's
# views come from an engine that is told the truth, and the others' from the round before.
ROUNDS = ((0.08, 0.06), (0.3, 0.3), (0.4, 0.6))
BURST_BATCH_FACTOR = 3
# The band network's second course: its share of the scenes, and of the steps.
PLAIN_SCENES, PLAIN_STEPS = 0.5, 0.5


def train_detector(run: Path, frames: int, recipe: Recipe) -> Path:
    def stores(
        name: str, make: Callable[..., object], stream: int, share: float
    ) -> dict[str, Store]:
        scenes = max(round(frames / FRAMES_A_SCENE * share), 8)
        jobs = [partial(make, (recipe.seed, stream, scene)) for scene in range(scenes)]
        with processes.leader_first():
            return build_stores(run / "examples" / name, jobs)  # type: ignore[arg-type]

    def train(
        task: Task, name: str, data: Sequence[Store], held_out: Store, recipe: Recipe
    ) -> None:
        fit(task, data, held_out, recipe, run / name)
        if processes.rank() == 0:
            draw_pictures(task, held_out, run / name)

    with processes.leader_first():
        settings = {"frames": frames, "design": asdict(Design()), "recipe": asdict(recipe)}
        claim_run_folder(run, settings)
    torch.manual_seed(recipe.seed)
    bands = DetectionTask(FastDetector(BAND_ROWS))
    timing, zoom = TimingTask(TimingNetwork()), ZoomTask(ZoomNetwork())

    held_out = stores("bands-validation", band_examples, VALIDATION_STREAM, VALIDATION_SHARE)
    data = stores(BANDS, band_examples, BAND_STREAM, 1)
    band_held_out = held_out[f"{BANDS}-{FrameShape.fft_size}"]
    train(bands, BANDS, list(data.values()), band_held_out, recipe)

    networks, rounds = Networks(as_network(bands.network)), []
    for number, (scenes, steps) in enumerate(ROUNDS, 1):
        make = partial(burst_examples, networks=networks)
        held_out = stores(f"validation-{number}", make, VALIDATION_STREAM + 1, VALIDATION_SHARE)
        rounds.append(stores(f"bursts-{number}", make, BURST_STREAM + number, scenes))
        brief = replace(
            recipe,
            max_steps=max(round(recipe.max_steps * steps), 1),
            batch_size=recipe.batch_size * BURST_BATCH_FACTOR,
        )
        for name, task in ((TIMING, timing), (ZOOM, zoom)):
            train(task, f"{name}-{number}", [each[name] for each in rounds], held_out[name], brief)
        networks = networks._replace(
            timing=as_network(timing.network), zoom=as_network(zoom.network)
        )

    # Field scenes teach it little of overlaps, so plain ones are now half of what it sees.
    plain = stores("bands-plain", partial(band_examples, plain=True), PLAIN_STREAM, PLAIN_SCENES)
    count = max(round(recipe.max_steps * PLAIN_STEPS), 1)
    gentler = replace(recipe, max_steps=count, learning_rate=recipe.learning_rate / 2)
    train(bands, f"{BANDS}-2", [*data.values(), *2 * [*plain.values()]], band_held_out, gentler)
    if processes.rank() == 0:
        parts = bands.network, timing.network, zoom.network
        export_detector(*parts, FrameShape(), THRESHOLD, run / "model.onnx")
    return run / "model.onnx"
