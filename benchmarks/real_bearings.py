"""Bearings of the ula9 captures, calibrated at two distances and scored at the third.

.venv/bin/python benchmarks/real_bearings.py RECORDINGS/ula9 [--heads]

`--heads` adds heads on pretrained encoders, which takes a few minutes and needs torch.
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio import arraylearn
from numpy.typing import NDArray

from arraylab.arrays import Floats
from arraylab.bearings.labelled import read_labelled
from arraylab.bearings.manifold import plane_wave_phases
from arraylab.frontend import fast_frame, standardised_stft
from arraylab.model import Model
from arraylab.recording import ReadOptions, Recording, find_recordings
from arraylab.recording.geometry import read_positions
from arraylab.signals import Bearing
from bearings import arraylearn as command

SEARCHED = np.arange(-40, 40.1, 0.25)
HEAD_FRAME = ("--fft-size", 256, "--slices", 8)


class Captures(NamedTuple):
    recordings: list[Recording]
    truth: Floats
    distances: Floats

    @classmethod
    def open(cls, folder: Path, channels: tuple[int, ...]) -> "Captures":
        recordings = find_recordings([folder], ReadOptions(channels=channels))
        truth = [each.annotations[0].fields["spatial:signal_azimuth"] for each in recordings]
        distances = [Path(each.name).name.split("_")[1] for each in recordings]
        return cls(recordings, np.array(truth), np.array(distances))

    def folds(self) -> Iterator[NDArray[np.bool_]]:
        return (self.distances == distance for distance in np.unique(self.distances))

    def arguments(self, which: NDArray[np.bool_]) -> list[str]:
        channels = ",".join(map(str, self.recordings[0].options.channels or ()))
        names = [each.name for each, used in zip(self.recordings, which, strict=True) if used]
        return [*names, "--channels", channels]


def bearing_of(recording: Recording, calibration: Path) -> Bearing:
    """The strongest signal's."""
    signals = arraylearn.find_signals(recording, calibration=calibration)
    bearing = max(signals, key=lambda signal: signal.energy).bearing
    assert bearing
    return bearing


def calibrated(captures: Captures, folder: Path) -> tuple[Floats, Floats]:
    """Each capture's bearing and interval."""
    results = np.zeros((len(captures.truth), 2))
    for held in captures.folds():
        command("calibrate", *captures.arguments(~held), "--out", folder / "cal", "--overwrite")
        for index in np.flatnonzero(held):
            results[index] = bearing_of(captures.recordings[index], folder / "cal")[:2]
    return results[:, 0], results[:, 1]


def direct_rivals(captures: Captures) -> Iterator[tuple[str, Floats]]:
    (data,), _ = read_labelled(captures.recordings)
    vectors, positions = data.heard.vectors, read_positions(captures.recordings[0])
    assert positions is not None
    ideal = plane_wave_phases(positions, SEARCHED, data.tuning)
    yield "MUSIC, within 40 degrees", SEARCHED[np.abs(vectors.conj() @ ideal.T).argmax(axis=1)]
    fits = np.zeros((5, len(vectors)))
    for (row, width), held in product(enumerate((2, 3, 5, 8, 12)), captures.folds()):
        weights = np.exp(-0.5 * ((SEARCHED[:, None] - captures.truth[~held]) / width) ** 2)
        outers = np.einsum("gn,ni,nj->gij", weights, vectors[~held], vectors[~held].conj())
        response = np.linalg.eigh(outers)[1][..., -1]
        fits[row, held] = SEARCHED[np.abs(vectors[held].conj() @ response.T).argmax(axis=1)]
    yield "Kernel-smoothed response", _best(fits, captures.truth)


def head(captures: Captures, folder: Path, arch: str) -> Floats:
    """Kernel ridge regression on each frame's embedding, averaged over a capture's frames."""
    run = folder / f"{arch}-{captures.recordings[0].num_channels}"
    everything = captures.arguments(np.ones(len(captures.truth), bool))
    command("pretrain", *everything, *HEAD_FRAME, "--arch", arch, "--max-steps", 300, "--out", run)
    model = Model(run / "encoder.onnx", threads=1)
    shape, embeddings = model.card.shape, []
    for recording in captures.recordings:
        frames = np.split(recording.read(0, 16 * shape.samples), 16, axis=1)
        inputs = [
            fast_frame(frame, shape.fft_size).features
            if arch == "fast"
            else standardised_stft(frame, shape)
            for frame in frames
        ]
        embeddings.append(model.run(np.array(inputs))[0].reshape(16, -1))
    flat = np.concatenate(embeddings).astype(float)
    flat -= flat.mean(axis=0)
    products = flat @ flat.T / np.mean(np.sum(flat**2, axis=1))
    distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
    kernels = [products, products**2, *(np.exp(-distances / width) for width in (0.5, 2, 8))]
    choices = list(product(kernels, 10.0 ** np.arange(-3, 3)))
    fits, labels = np.zeros((len(choices), len(captures.truth))), captures.truth.repeat(16)
    for (row, (kernel, ridge)), held in product(enumerate(choices), captures.folds()):
        known = ~held.repeat(16)
        square = kernel[known][:, known] + ridge * np.eye(np.count_nonzero(known))
        each_frame = kernel[~known][:, known] @ np.linalg.solve(square, labels[known])
        fits[row, held] = each_frame.reshape(-1, 16).mean(axis=1)
    return _best(fits, captures.truth)


def _best(fits: Floats, truth: Floats) -> Floats:
    """Rivals are tuned on the very captures that score them, which favours them."""
    return fits[np.square(fits - truth).sum(axis=1).argmin()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--heads", action="store_true")
    arguments = parser.parse_args()
    print("| Channels | Method | RMSE, deg | Median |\n|---|---|--:|--:|")
    for count in (4, 9):
        captures = Captures.open(arguments.folder, tuple(range(count)))
        with tempfile.TemporaryDirectory() as folder:
            azimuths, intervals = calibrated(captures, Path(folder))
            held = np.mean(np.abs(azimuths - captures.truth) <= intervals)
            rows = [(f"calibrate (intervals held {held:.0%})", azimuths), *direct_rivals(captures)]
            for arch in ("fast", "paper") * arguments.heads:
                rows.append((f"Head on the {arch} encoder", head(captures, Path(folder), arch)))
        for name, found in rows:
            errors = np.abs(found - captures.truth)
            rmse, median = np.sqrt(np.mean(errors**2)), np.median(errors)
            print(f"| 0 to {count - 1} | {name} | {rmse:.1f} | {median:.1f} |", flush=True)


if __name__ == "__main__":
    main()
