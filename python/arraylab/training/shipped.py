"""Makes the detector that ships with the package, from simulated frames alone."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from arraylab.frame import FrameShape
from arraylab.networks.fast import FastDetector
from arraylab.simulation.presets import Preset
from arraylab.training import processes
from arraylab.training.detection import DetectionTask
from arraylab.training.examples import simulated_example
from arraylab.training.export import export_detector
from arraylab.training.loop import fit
from arraylab.training.pictures import draw_pictures
from arraylab.training.recipe import Design, Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylab.training.store import Store, build_store

FFT_SHARES = {2048: 0.7, 64: 0.02, 256: 0.08, 512: 0.08, 1024: 0.07, 4096: 0.03, 8192: 0.02}
CELLULAR_SHARE, OVERLAPPING_SHARE, VALIDATION_SHARE = 0.12, 0.24, 0.015  # on top of those
# Part of each frame's seed, so that no frame recurs here or in `simulate`'s output.
TRAINING_STREAM, VALIDATION_STREAM, CELLULAR_STREAM, OVERLAPPING_STREAM = range(1001, 1005)
SPECIAL_SCENES = {CELLULAR_STREAM: Preset.CELLULAR, OVERLAPPING_STREAM: Preset.OVERLAPPING}


def train_detector(run: Path, frames: int, recipe: Recipe) -> Path:
    """A weak signal under a strong one is rare and hard, so a second round dwells on those."""

    def store(name: str, stream: int, share: float, fft_size: int = FrameShape.fft_size) -> Store:
        seeds = [(recipe.seed, stream, fft_size, n) for n in range(max(round(frames * share), 2))]
        jobs = [partial(simulated_example, s, fft_size, SPECIAL_SCENES.get(stream)) for s in seeds]
        return build_store(run / f"{name}.npy", jobs)

    with processes.leader_first():
        claim_run_folder(
            run, {"frames": frames, "design": asdict(Design()), "recipe": asdict(recipe)}
        )
        training = [
            *(store(f"frames-{n}", TRAINING_STREAM, share, n) for n, share in FFT_SHARES.items()),
            store("cellular", CELLULAR_STREAM, CELLULAR_SHARE),
        ]
        overlapping = store("overlapping", OVERLAPPING_STREAM, OVERLAPPING_SHARE)
        validation = store("validation", VALIDATION_STREAM, VALIDATION_SHARE)
    torch.manual_seed(recipe.seed)
    task = DetectionTask(FastDetector())
    fit(task, training, validation, recipe, run)
    steps, rate = max(recipe.max_steps * 3 // 10, 1), recipe.learning_rate / 4
    second = replace(recipe, max_steps=steps, learning_rate=rate)
    fit(task, [*training, overlapping, overlapping], validation, second, run / "overlaps")
    if processes.rank() == 0:
        draw_pictures(task, validation, run)
        export_detector(task, validation, FrameShape(), run / "model.onnx")
    return run / "model.onnx"
