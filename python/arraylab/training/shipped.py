"""Makes the detector that ships with the package, from simulated frames alone."""

from dataclasses import asdict, replace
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

# F1 is flat from 0.3 to 0.5, and false signals are rarer toward the top of that range.
THRESHOLD = 0.45
FFT_SHARES = {2048: 0.7, 64: 0.02, 256: 0.08, 512: 0.08, 1024: 0.07, 4096: 0.03, 8192: 0.02}
# Each other set's share on top of those, and its part of each frame's seed, so that no frame
# recurs here or in `simulate`'s output.
USUAL_STREAM = 1001
OTHER_SETS = {
    "validation": (0.015, 1002),
    "cellular": (0.12, 1003),
    "overlapping": (0.24, 1004),
    "stepped": (0.08, 1005),
}


def train_detector(run: Path, frames: int, recipe: Recipe) -> Path:
    """Later rounds add what is rare and hard: overlaps, and steps in the receiver's gain."""

    def store(name: str, share: float, stream: int, fft_size: int = FrameShape.fft_size) -> Store:
        seeds = [(recipe.seed, stream, fft_size, n) for n in range(max(round(frames * share), 2))]
        jobs = [partial(simulated_example, s, fft_size, name) for s in seeds]
        return build_store(run / f"{name}.npy", jobs)

    with processes.leader_first():
        claim_run_folder(
            run, {"frames": frames, "design": asdict(Design()), "recipe": asdict(recipe)}
        )
        training = [store(f"frames-{n}", share, USUAL_STREAM, n) for n, share in FFT_SHARES.items()]
        validation, cellular, overlapping, stepped = (
            store(name, *OTHER_SETS[name]) for name in OTHER_SETS
        )
        training.append(cellular)
    torch.manual_seed(recipe.seed)
    task = DetectionTask(FastDetector())
    fit(task, training, validation, recipe, run)
    for name, added, share, rate in (
        ("overlaps", [overlapping, overlapping], 0.3, recipe.learning_rate / 4),
        ("gain-steps", [stepped, stepped], 0.075, recipe.learning_rate / 10),
    ):
        training += added
        steps = max(round(recipe.max_steps * share), 1)
        fit(
            task,
            training,
            validation,
            replace(recipe, max_steps=steps, learning_rate=rate),
            run / name,
        )
    if processes.rank() == 0:
        draw_pictures(task, validation, run)
        export_detector(task, validation, FrameShape(), THRESHOLD, run / "model.onnx")
    return run / "model.onnx"
