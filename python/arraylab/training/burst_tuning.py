"""Fine-tunes the shipped timing and zoom networks on a user's boxes, behind their band network."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from arraylab.detection.detector import SHIPPED_MODEL
from arraylab.model import Model
from arraylab.model_card import TIMING, ZOOM
from arraylab.spectral.frame import FrameShape
from arraylab.training import processes
from arraylab.training.burst_tasks import TimingTask, ZoomTask
from arraylab.training.export import export_detector
from arraylab.training.frames import Frame
from arraylab.training.loop import fit
from arraylab.training.networks.bursts import TimingNetwork, ZoomNetwork
from arraylab.training.networks.fast import FastDetector
from arraylab.training.recipe import SHIPPED, Recipe
from arraylab.training.starting_weights import shipped_weights, with_weights
from arraylab.training.store import build_stores
from arraylab.training.task import Example
from arraylab.training.views import Networks, as_network, collect_views

LEARNING_RATE, BATCH_FACTOR = 2e-4, 4  # They have much to forget, and little to learn.
MAX_STRETCH_FRAMES = 8


def tune_and_export(
    bands: FastDetector,
    frames: tuple[Sequence[Frame], Sequence[Frame]],
    shape: FrameShape,
    recipe: Recipe,
    path: Path,
) -> None:
    """`frames` are for training and for validation."""
    run, tasks = path.parent, {TIMING: TimingTask(TimingNetwork()), ZOOM: ZoomTask(ZoomNetwork())}
    for name, task in tasks.items():
        with_weights(task.network, shipped_weights(name), SHIPPED)
    timing, zoom = tasks[TIMING].network, tasks[ZOOM].network
    networks = Networks(as_network(bands), as_network(timing), as_network(zoom), recall=1)
    with processes.leader_first():
        training, validation = [
            build_stores(
                run / "cache" / name,
                [partial(_views, each, shape, networks, recipe.seed) for each in _stretches(some)],
            )
            for name, some in zip(("bursts", "bursts-validation"), frames, strict=True)
        ]
    gentle = replace(
        recipe, learning_rate=LEARNING_RATE, batch_size=recipe.batch_size * BATCH_FACTOR
    )
    for name, task in tasks.items():
        if name in training and name in validation:  # Empty frames give nothing to look at.
            fit(task, [training[name]], validation[name], gentle, run / name)
    if processes.rank() == 0:
        assert isinstance(timing, TimingNetwork) and isinstance(zoom, ZoomNetwork)
        export_detector(bands, timing, zoom, shape, Model(SHIPPED_MODEL).card.threshold, path)


def _stretches(frames: Sequence[Frame]) -> Iterator[list[Frame]]:
    stretch: list[Frame] = []
    for frame in frames:
        if stretch and (len(stretch) == MAX_STRETCH_FRAMES or not frame.follows(stretch[-1])):
            yield stretch
            stretch = []
        stretch.append(frame)
    yield stretch


def _views(
    stretch: list[Frame], shape: FrameShape, networks: Networks, seed: int
) -> dict[str, list[Example]]:
    samples, start = np.hstack([frame.read() for frame in stretch]), stretch[0].span.start
    boxes = stretch[0].boxes(samples.shape[1], shape.fft_size)
    views = collect_views(np.random.default_rng([seed, start]), samples, boxes, shape, networks)
    return {name: views[name] for name in (TIMING, ZOOM)}
