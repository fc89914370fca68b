"""Pretraining and fine-tuning, as tasks and their examples."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from arraylab.training.detection import FewLabelsTask, ShiftedDetectionTask, detection_example
from arraylab.training.frames import Frame, Streamed, evenly
from arraylab.training.networks.fast import FastDetector
from arraylab.training.paper_tasks import BandwidthTask, InpaintingTask, stft_example
from arraylab.training.recipe import Design, Recipe
from arraylab.training.starting_weights import load_paper_encoder, starting_detector
from arraylab.training.store import build_store, padded_bands
from arraylab.training.targets import steadiness
from arraylab.training.task import Example, Examples, Task
from arraylab.training.unmixing import mixture_example

MOST_VALIDATION_FRAMES = 2000
# Preparing a frame costs several training steps on it, so each should serve this many.
USES_OF_A_PREPARED_FRAME = 16


def pretext_task(design: Design, seed: int) -> Task:
    torch.manual_seed(seed)
    if design.arch == "paper":
        return InpaintingTask(design)
    return ShiftedDetectionTask(FastDetector())


def labelled_task(design: Design, seed: int) -> Task:
    torch.manual_seed(seed)
    if design.arch != "paper":
        return FewLabelsTask(starting_detector(design))
    task = BandwidthTask(design)
    load_paper_encoder(task.network, design)
    return task


def pretext_examples(
    training: Sequence[Frame],
    validation: Sequence[Frame],
    design: Design,
    recipe: Recipe,
    cache: Path,
) -> tuple[Examples, Examples]:
    drawn = recipe.max_steps * recipe.batch_size
    validation = evenly(validation, min(max(drawn // 300, 16), MOST_VALIDATION_FRAMES))
    if design.arch == "paper":
        return _streamed(training, design), _streamed(validation, design)

    def store(name: str, frames: Sequence[Frame], count: int) -> Examples:
        # With fewer frames than that, each is used again, with other partners.
        chosen = np.resize(np.arange(len(frames)), count)
        jobs = [
            partial(_pretext_example, frames, int(i), (recipe.seed, n), design)
            for n, i in enumerate(chosen)
        ]
        return build_store(cache / name, jobs)

    wanted = max(drawn // USES_OF_A_PREPARED_FRAME, recipe.batch_size)
    training = evenly(training, wanted)
    return (
        store("training", training, min(wanted, 8 * len(training))),
        store("validation", validation, len(validation)),
    )


def labelled_examples(frames: Sequence[Frame], design: Design, path: Path) -> Examples:
    if design.arch == "paper":
        return _streamed(frames, design)
    jobs: list[Callable[[], Example]] = [
        partial(_labelled_example, frame, design.shape.fft_size) for frame in frames
    ]
    return build_store(path, jobs)


def _streamed(frames: Sequence[Frame], design: Design) -> Examples:
    return Streamed([partial(stft_example, frame, design.shape) for frame in frames])


def _pretext_example(
    frames: Sequence[Frame], index: int, seed: tuple[int, int], design: Design
) -> Example:
    rng = np.random.default_rng(seed)
    frame, other = frames[index], frames[rng.integers(len(frames))]
    return mixture_example(rng, frame.read_finite, other.read_finite, design.shape.fft_size)


def _labelled_example(frame: Frame, fft_size: int) -> Example:
    assert frame.bands is not None
    length = frame.span.length
    steady = steadiness(
        frame.bands, frame.boxes(length, fft_size), np.array([[0, length]]), fft_size
    )
    return detection_example(frame.read(), frame.bands, fft_size) | {"steady": padded_bands(steady)}
