"""A two-dimensional map of stored embeddings, in which like frames or signals lie together."""

import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from arraylab.embedding.store import index_path
from arraylab.errors import InputError
from arraylab.plots.signals import save_figure, set_title
from arraylab.wording import plural

MOST_FRAMES, MOST_VALUES = 2000, 2048


def plot_embeddings(embeddings: Path, path: Path, overwrite: bool = False) -> None:
    """The first two principal components, after pooling neighbouring values."""
    stored = np.load(embeddings, mmap_mode="r")
    if not len(stored):
        raise InputError(f"{embeddings}: holds nothing to plot")
    stride = -(-len(stored) // MOST_FRAMES)
    starts = np.arange(0, stored[0].size, -(-stored[0].size // MOST_VALUES))
    pooled = np.array([np.add.reduceat(frame.ravel(), starts) for frame in stored[::stride]])
    pooled -= pooled.mean(axis=0)
    variances, vectors = np.linalg.eigh(pooled.astype(np.float64) @ pooled.T)
    points = np.zeros((len(pooled), 2))
    leading = (vectors * np.sqrt(np.maximum(variances, 0)))[:, :-3:-1]
    points[:, : leading.shape[1]] = leading

    rows = list(csv.DictReader(index_path(embeddings).read_text().splitlines()))
    noun, keys = "frame", ["frequency"]
    if "frequency" not in rows[0]:
        noun, keys = "signal", ["freq_lower_edge", "freq_upper_edge"]
    megahertz = [
        np.mean([float(row[key] or 0) for key in keys]) / 1e6
        for row in rows[: len(stored) : stride]
    ]
    figure = Figure(figsize=(7.5, 6), layout="constrained")
    axes = figure.subplots()
    retuned = len(set(megahertz)) > 1
    colours = megahertz if retuned else range(0, len(stored), stride)
    dots = axes.scatter(points[:, 0], points[:, 1], c=colours)
    figure.colorbar(dots, label="Centre frequency, MHz" if retuned else noun.capitalize())
    axes.set(xlabel="First principal component", ylabel="Second principal component")
    set_title(axes, embeddings, plural(len(stored), noun))
    save_figure(figure, path, overwrite, dpi=110)
