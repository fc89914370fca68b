"""Makes the detector that ships with the package, from simulated frames alone."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

from arraylab._proposals import merge_proposals
from arraylab.frame import FrameShape
from arraylab.model_card import ModelCard
from arraylab.networks.fast import FastDetector
from arraylab.scoring import score
from arraylab.training.detection import DetectionTask, mirror_some
from arraylab.training.examples import simulated_example
from arraylab.training.export import export
from arraylab.training.loop import fit
from arraylab.training.recipe import Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylab.training.store import Store, build_store

FFT_SHARES = {2048: 0.7, 64: 0.02, 256: 0.08, 512: 0.08, 1024: 0.07, 4096: 0.03, 8192: 0.02}
CELLULAR_SHARE, VALIDATION_SHARE = 0.12, 0.015  # on top of those
# Part of each frame's seed, so that no frame recurs here or in `simulate`'s output.
TRAINING_STREAM, VALIDATION_STREAM, CELLULAR_STREAM = 1001, 1002, 1003
THRESHOLDS = np.arange(0.3, 0.71, 0.025).round(3).tolist()


def simulated_stores(run: Path, frames: int, seed: int) -> tuple[list[Store], Store]:
    def store(name: str, stream: int, fft_size: int, share: float) -> Store:
        seeds = [(seed, stream, fft_size, index) for index in range(max(round(frames * share), 2))]
        jobs = [partial(simulated_example, s, fft_size, stream == CELLULAR_STREAM) for s in seeds]
        return build_store(run / f"{name}.npy", jobs, workers=os.cpu_count() or 1)

    usual = FrameShape().fft_size
    training = [
        store(f"frames-{size}", TRAINING_STREAM, size, share) for size, share in FFT_SHARES.items()
    ]
    training.append(store("cellular", CELLULAR_STREAM, usual, CELLULAR_SHARE))
    return training, store("validation", VALIDATION_STREAM, usual, VALIDATION_SHARE)


def train_detector(run: Path, frames: int, recipe: Recipe) -> Path:
    claim_run_folder(run, {"frames": frames, **asdict(recipe)})
    training, validation = simulated_stores(run, frames, recipe.seed)
    torch.manual_seed(recipe.seed)
    network = FastDetector()
    fit(DetectionTask(network), training, validation, mirror_some, recipe, run)
    held_out = validation.take(np.arange(len(validation)))
    features = torch.from_numpy(held_out["features"]).float()
    with torch.no_grad():
        proposals = torch.cat([network(batch)[0] for batch in features.split(64)]).numpy()
    labels = [bands[bands[:, 1] > bands[:, 0]] for bands in held_out["bands"]]
    shape = FrameShape()

    def f1(threshold: float) -> float:
        found = merge_proposals(proposals, shape.fft_size, threshold)
        return score(zip(labels, found, strict=True)).f1

    card = ModelCard("detect", "spatial_covariance", None, shape, True, max(THRESHOLDS, key=f1))
    export(network, features[:2], ["proposals", "floor"], card, run / "model.onnx")
    return run / "model.onnx"
