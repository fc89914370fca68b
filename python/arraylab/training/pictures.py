"""A run's loss curves, and what its network makes of a held-out frame."""

import csv
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arraylab.files import new_file
from arraylab.training.batches import OrderedBatches
from arraylab.training.task import Examples, Panels, Task


def draw_pictures(task: Task, held_out: Examples, run: Path) -> None:
    save_losses(run)
    batch = OrderedBatches(held_out, task, 1)[0]
    with torch.no_grad():
        panels = task.panels({name: torch.from_numpy(array) for name, array in batch.items()})
    save(panels_figure(panels), run / "example.png")


def save_losses(run: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    draw_losses(figure.subplots(), run)
    save(figure, run / "loss.png")


def draw_losses(axes: Axes, run: Path) -> None:
    """A resumed run has several logs. Where they cover the same epoch, the later one holds."""
    logs = sorted(run.glob("logs/*/metrics.csv"), key=lambda path: path.stat().st_mtime)
    rows = [row for log in logs for row in csv.DictReader(log.read_text().splitlines())]
    for stage in ("train", "validation"):
        key = f"{stage}_loss"
        losses = {int(row["epoch"]) + 1: float(row[key]) for row in rows if row.get(key)}
        axes.plot(list(losses), list(losses.values()), marker=".", label=stage)
    axes.set(xlabel="Epoch", ylabel="Loss", yscale="log")
    axes.legend()


def panels_figure(panels: Panels) -> Figure:
    figure = Figure(figsize=(11, 2.8 * len(panels)), layout="constrained")
    rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    images = [content for content in panels.values() if isinstance(content, np.ndarray)]
    for axes, (title, content) in zip(rows, panels.items(), strict=True):
        axes.set_title(title)
        if isinstance(content, dict):
            for (name, curve), style in zip(content.items(), ("-", "--", ":"), strict=False):
                axes.plot(curve, style, linewidth=1, label=name)
            axes.legend(loc="upper right")
        else:
            low, high = np.percentile(images[0], [20, 100])  # One scale serves every image.
            figure.colorbar(axes.imshow(content, aspect="auto", vmin=low, vmax=high), pad=0.01)
            axes.set_ylabel("Slice")
    rows[-1].set_xlabel("Bin")
    return figure


def save(figure: Figure, path: Path) -> None:
    with new_file(path, overwrite=True) as partial:
        figure.savefig(partial, dpi=100)
