"""Runs `arraylearn detect`, with default settings, on real labelled captures.

.venv/bin/python benchmarks/real_captures.py FOLDER, where FOLDER holds ula9/, lte/ and nbiot/.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from arraylab.arrays import Floats
from arraylab.recording import open_recording
from arraylab.spectral.bands import iou

DETECT = [str(Path(sys.executable).with_name("arraylearn")), "detect", "--json"]
WIDE_SHARE = 0.04


def detect(*arguments: object) -> tuple[Floats, Floats]:
    """Each row's edges in hertz, and its first and last sample."""
    output = subprocess.check_output([*DETECT, *map(str, arguments)])
    rows = [json.loads(line) for line in output.splitlines()]
    edges = [(row["freq_lower_edge"], row["freq_upper_edge"]) for row in rows]
    times = [(row["sample_start"], row["sample_start"] + row["sample_count"]) for row in rows]
    return np.reshape(edges, (-1, 2)), np.reshape(times, (-1, 2))


def ula9(folder: Path, *arguments: str) -> tuple[list[float], int]:
    """Each capture's IoU with its label, and the count of wide false signals in all."""
    agreements, false = [], 0
    for path in sorted(folder.glob("*.sigmf-meta")):
        recording = open_recording(path)
        label = recording.annotations[0]
        edges, _ = detect(path, *arguments)
        agreement = iou(np.array([[label.freq_lower_edge, label.freq_upper_edge]]), edges)[0]
        agreements.append(float(agreement.max(initial=0)))
        wide = np.diff(edges)[:, 0] > WIDE_SHARE * recording.require_sample_rate()
        false += int(np.count_nonzero(wide & (agreement < 0.5)))
    return agreements, false


def lte(folder: Path) -> list[float]:
    agreements = []
    for row in csv.DictReader((folder / "truth.csv").read_text().splitlines()):
        edges, _ = detect(folder / row["file"], "--format", "ci8", "--rate", row["sample_rate_hz"])
        label = np.array([[float(row["lower_edge_hz"]), float(row["upper_edge_hz"])]])
        agreements.append(float(iou(label, edges).max(initial=0)))
    return agreements


def nbiot(path: Path) -> list[tuple[float, float]]:
    """For each burst: the best row's time IoU, and the share of the main lobe that it holds."""
    bursts: list[list[float]] = []  # start, end, lower, upper
    for label in open_recording(path).annotations:
        end = label.sample_start + label.sample_count
        if bursts and bursts[-1][1] == label.sample_start:  # Adjacent boxes are one burst.
            bursts[-1][1] = end
        else:
            assert label.freq_lower_edge and label.freq_upper_edge
            bursts.append([label.sample_start, end, label.freq_lower_edge, label.freq_upper_edge])
    edges, times = detect(path)
    results = []
    for start, stop, lower, upper in bursts:
        agreement = iou(np.array([[start, stop]]), times)[0]
        best = edges[agreement.argmax()]
        held = (min(upper, best[1]) - max(lower, best[0])) / (upper - lower)
        results.append((float(agreement.max()), float(held)))
    return results


def main(folder: Path) -> None:
    for name, arguments in (("9", ()), ("4", ("--channels", "0,1,2,3"))):
        agreements, false = ula9(folder / "ula9", *arguments)
        print(
            f"ula9, {name} channels: IoU at least {min(agreements):.3f}, median "
            f"{np.median(agreements):.3f}, in {len(agreements)} captures; {false} wide false rows"
        )
    print("lte: IoU", *(f"{value:.3f}" for value in lte(folder / "lte")))
    bursts = nbiot(next((folder / "nbiot").glob("*.sigmf-meta")))
    print("nbiot: time IoU", *(f"{time:.2f}" for time, _ in bursts))
    print("nbiot: share of the main lobe held", *(f"{held:.2f}" for _, held in bursts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
