"""Reproduces the experiment of arXiv 2307.03327 on a simulated stand-in for its data.

.venv/bin/python benchmarks/paper_experiment.py --out runs/paper [--size small|full]

It writes table.md and the paper's Figures 5 to 7. `small` suits two cores; `full` needs a GPU.
With --one-recording the labelled frames are split as the paper's are: at random, from one recording
whose emitters stay put. The loss is then the validation frames', which are near copies of the rest.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import stand_in
from arraylab.arrays import Complexes, Floats, Integers
from arraylab.frontend import fast_frame, standardised_stft
from arraylab.spectral.frame import FrameShape
from arraylab.training import recipe as recipes
from arraylab.training.frames import Frame
from arraylab.training.paper_tasks import bandwidth_loss, width_targets
from arraylab.training.pictures import draw_losses, panels_figure, save
from arraylab.training.recipe import Design
from arraylab.training.task import Task
from stand_in import LABELS, VALIDATION_LABELS, Result, StandIn, once, spread

SEEDS = {"paper": 3, "fast": 5}
LABELLED_POOL, TEST_FRAMES, DATA_SEED = 200, 300, 2307
CENTRE_TOLERANCE = 0.15  # of a proposal's own width


@dataclass(frozen=True)
class Size:
    shape: FrameShape
    frames_a_tuning: int
    paper_pretraining_steps: int


SIZES = {
    "small": Size(FrameShape(256, 32), 16, 2000),
    "full": Size(FrameShape(), 77, recipes.UNTIL_IT_STOPS),
}


def predicted_widths(task: Task, design: Design, frame: Frame, centres: Integers) -> Floats:
    """Each model's width at each known centre bin, over the band's."""
    shape = design.shape
    if design.arch == "paper":
        stft = torch.from_numpy(standardised_stft(frame.read(), shape))
        return task.network(stft[None])[0].numpy()[centres]
    features = torch.from_numpy(fast_frame(frame.read(), shape.fft_size).features)
    lower, upper, confidence = task.network(features[None])[0][0].numpy().T
    width = upper - lower
    miss = ((lower + upper) / 2 - (centres[:, None] + 0.5)) / (CENTRE_TOLERANCE * width + 1)
    return width[np.argmax(np.log(confidence + 1e-9) - miss**2 / 2, axis=1)] / shape.fft_size


def bandwidth_arm(data: StandIn, design: Design, seed: int, run: Path) -> Result:
    training, validation = data.draw_labels(LABELS, seed)
    recipe = replace(recipes.finetuning_recipe(design), seed=seed)
    task = stand_in.finetuned(training, validation, design, recipe, run)
    losses = []
    for frame in validation if data.is_one_recording else data.test:
        assert frame.bands is not None
        targets = width_targets(frame.bands, design.shape.fft_size)
        centres = np.flatnonzero(targets).astype(np.int64)
        with torch.no_grad():
            widths = torch.from_numpy(predicted_widths(task, design, frame, centres))
        losses.append(bandwidth_loss(widths[None], torch.from_numpy(targets[centres])[None]).item())
    return {"loss": float(np.mean(losses))}


def inpainting_errors(task: Task, data: StandIn, shape: FrameShape) -> Result:
    """On each tuning's last frames. The linear predictor is fitted on its training frames."""

    def planes(frames: list[Frame]) -> Floats:  # [frames, 2 * antennas, slices, bins]
        return np.stack([standardised_stft(frame.read(), shape) for frame in frames])

    def by_bin(tensor: Floats) -> Complexes:  # [bins, observations, antennas]
        values = (tensor[:, 0::2] + 1j * tensor[:, 1::2]).transpose(3, 0, 2, 1)
        return values.reshape(shape.fft_size, -1, stand_in.ANTENNAS)

    totals = dict.fromkeys(("zeros", "linear", "network", "whole"), 0.0)
    values = 0
    for index, (seen, unseen) in enumerate(
        zip(data.unlabelled(0, 6), data.unlabelled(7, 8), strict=True)
    ):
        antenna = index % stand_in.ANTENNAS
        truth = planes(unseen)
        masked = truth.copy()
        masked[:, 2 * antenna : 2 * antenna + 2] = 0
        with torch.no_grad():
            error = task.network(torch.from_numpy(masked)).numpy() - truth
        known, tested = by_bin(planes(seen)), by_bin(truth)
        weights = np.linalg.pinv(np.delete(known, antenna, 2)) @ known[..., [antenna]]
        residual = np.delete(tested, antenna, 2) @ weights - tested[..., [antenna]]
        totals["zeros"] += float(np.sum(np.abs(tested[..., antenna]) ** 2))
        totals["linear"] += float(np.sum(np.abs(residual) ** 2))
        totals["network"] += float(np.sum(np.abs(by_bin(error)[..., antenna]) ** 2))
        totals["whole"] += float(np.sum(error**2))
        values += error.size
    return {
        "network_db": 10 * np.log10(totals["network"] / totals["zeros"]),
        "linear_db": 10 * np.log10(totals["linear"] / totals["zeros"]),
        "mse": totals["whole"] / values,
        "pass_through_mse": totals["zeros"] / values,
    }


def draw_figures(data: StandIn, shape: FrameShape, name: str, out: Path) -> None:
    frame = max(data.test[:20], key=lambda frame: 0 if frame.bands is None else len(frame.bands))
    assert frame.bands is not None
    stft = standardised_stft(frame.read(), shape)
    figure = panels_figure(
        {
            f"One antenna, dB (simulated, {name} size)": 10 * np.log10(np.sum(stft[:2] ** 2, 0)),
            "The regression target": {"width / band": width_targets(frame.bands, shape.fft_size)},
        }
    )
    save(figure, out / "figure5.png")
    for number, runs in (
        (6, {"In-painting": "paper-pretraining-0"}),
        (7, {"Bandwidths, from scratch": "paper-scratch-0", "Pretrained": "paper-pretrained-0"}),
    ):
        figure = Figure(figsize=(7, 3 * len(runs)), layout="constrained")
        rows = figure.subplots(len(runs), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, (title, run) in zip(rows, runs.items(), strict=True):
            draw_losses(axes, out / run)
            axes.set_title(f"{title} (simulated, {name} size, first seed)")
        save(figure, out / f"figure{number}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--one-recording", action="store_true")
    arguments = parser.parse_args()
    size, out = (
        SIZES[arguments.size],
        arguments.out / (arguments.size + "-one-recording" * arguments.one_recording),
    )
    data = stand_in.make_stand_in(
        out / "data",
        size.shape,
        size.frames_a_tuning,
        LABELLED_POOL,
        TEST_FRAMES,
        DATA_SEED,
        arguments.one_recording,
    )

    losses: dict[str, list[float]] = {}
    inpainting = []
    for arch, seeds in SEEDS.items():
        design = Design(arch, stand_in.ANTENNAS, size.shape)
        for seed in range(seeds):
            recipe = replace(recipes.PRETRAINING_RECIPES[arch], seed=seed)
            if arch == "paper":
                recipe = replace(recipe, max_steps=size.paper_pretraining_steps)
            encoder = out / f"{arch}-pretraining-{seed}"
            task = stand_in.pretrained_on(data, design, recipe, encoder)
            if arch == "paper":
                measure = partial(inpainting_errors, task, data, size.shape)
                inpainting.append(once(out / f"inpainting-{seed}", measure))
            for start, path in (("scratch", None), ("pretrained", str(encoder))):
                run = out / f"{arch}-{start}-{seed}"
                measure = partial(bandwidth_arm, data, replace(design, encoder=path), seed, run)
                losses.setdefault(f"{arch}, {start}", []).append(once(run, measure)["loss"])

    mean = {arm: np.mean(values) for arm, values in losses.items()}
    figures = {key: [each[key] for each in inpainting] for key in inpainting[0]}
    lines = [
        f"Simulated, {arguments.size} size: {LABELS} + {VALIDATION_LABELS} labelled frames"
        + " of one recording" * arguments.one_recording
        + ".\n",
        "| Measure | Mean ± deviation over seeds |\n|---|--:|",
        *(f"| Bandwidth loss: {arm} | {spread(values, 2)} |" for arm, values in losses.items()),
        "| Paper's scratch ÷ pretrained | "
        f"{mean['paper, scratch'] / mean['paper, pretrained']:.2f} |",
        f"| Paper's pretrained ÷ fast pretrained | "
        f"{mean['paper, pretrained'] / mean['fast, pretrained']:.2f} |",
        f"| In-painting MSE, all antennas | {spread(figures['mse'])} |",
        f"| The same, passing the input through | {figures['pass_through_mse'][0]:.3f} |",
        f"| Masked antenna's error, dB over zeros': network | {spread(figures['network_db'], 1)} |",
        f"| The same: per-bin linear predictor | {figures['linear_db'][0]:.1f} |",
    ]
    (out / "table.md").write_text("\n".join(lines) + "\n")
    print(*lines, sep="\n")
    draw_figures(data, size.shape, arguments.size, out)


if __name__ == "__main__":
    main()
