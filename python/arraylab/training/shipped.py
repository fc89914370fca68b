"""Makes the detector that ships with the package, from simulated frames alone."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from arraylab.frame import FrameShape
from arraylab.networks.fast import FastDetector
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
CELLULAR_SHARE, VALIDATION_SHARE = 0.12, 0.015  # on top of those
# Part of each frame's seed, so that no frame recurs here or in `simulate`'s output.
TRAINING_STREAM, VALIDATION_STREAM, CELLULAR_STREAM = 1001, 1002, 1003


def simulated_stores(run: Path, frames: int, seed: int) -> tuple[list[Store], Store]:
    def store(name: str, stream: int, fft_size: int, share: float) -> Store:
        seeds = [(seed, stream, fft_size, index) for index in range(max(round(frames * share), 2))]
        jobs = [partial(simulated_example, s, fft_size, stream == CELLULAR_STREAM) for s in seeds]
        return build_store(run / f"{name}.npy", jobs)

    usual = FrameShape().fft_size
    training = [
        store(f"frames-{size}", TRAINING_STREAM, size, share) for size, share in FFT_SHARES.items()
    ]
    training.append(store("cellular", CELLULAR_STREAM, usual, CELLULAR_SHARE))
    return training, store("validation", VALIDATION_STREAM, usual, VALIDATION_SHARE)


def train_detector(run: Path, frames: int, recipe: Recipe) -> Path:
    with processes.leader_first():
        claim_run_folder(
            run, {"frames": frames, "design": asdict(Design()), "recipe": asdict(recipe)}
        )
        training, validation = simulated_stores(run, frames, recipe.seed)
    torch.manual_seed(recipe.seed)
    task = DetectionTask(FastDetector())
    fit(task, training, validation, recipe, run)
    if processes.rank() == 0:
        draw_pictures(task, validation, run)
        export_detector(task, validation, FrameShape(), run / "model.onnx")
    return run / "model.onnx"
