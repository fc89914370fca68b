"""Bearings in simulation, through the real commands: .venv/bin/python benchmarks/bearings.py"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import plane_waves
from arraylab.arrays import Complexes, Floats
from arraylab.bearings.manifold import wrapped
from arraylab.bearings.offsets import checked_offsets
from arraylab.recording import ReadOptions, find_recordings, open_recording
from arraylab.spectral.bands import iou
from plane_waves import FRAME, Array, Qpsk, sweep, write


def arraylearn(*arguments: object) -> str:
    command = [str(Path(sys.executable).with_name("arraylearn")), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def bearings(path: Path, *options: object) -> list[dict[str, Any]]:
    """The row of each frame's widest signal."""
    rows = map(
        json.loads, arraylearn("detect", path, "--json", "--per-frame", *options).splitlines()
    )
    ranked = sorted(rows, key=lambda row: row["freq_upper_edge"] - row["freq_lower_edge"])
    widest = {row["sample_start"]: row for row in ranked}
    return [widest[start] for start in sorted(widest)]


def score(rows: list[dict[str, Any]], truth: Floats) -> tuple[Floats, float]:
    """The absolute errors, and the share of them that the stated intervals hold."""
    errors = np.abs(wrapped(np.array([row["azimuth_deg"] for row in rows]) - truth))
    return errors, float(np.mean(errors <= [row["azimuth_error_deg"] for row in rows]))


def cramer_rao(array: Array, azimuth: float, emitter: Qpsk) -> float:
    """In square degrees, for an unknown Gaussian signal that is flat over its band."""
    offset = np.array([emitter.offset])
    turn = np.angle(array.response(azimuth + 1e-3, offset) / array.response(azimuth, offset)) / 1e-3
    looks, antennas = emitter.width * emitter.count, len(turn)
    information = 2 * looks * emitter.snr * antennas * np.var(turn)
    return float((1 + 1 / (antennas * emitter.snr)) / information)


def music(samples: Complexes, array: Array, grid: Floats) -> float:
    """For one emitter, which the strongest eigenvector spans."""
    strongest = np.linalg.eigh(np.cov(samples))[1][:, -1]
    offset = np.array([0.15])
    steering = np.hstack([array.response(azimuth, offset) for azimuth in grid])
    return float(grid[np.abs(strongest.conj() @ steering).argmax()])


def known_arrays(rng: Generator, folder: Path, trials: int) -> None:
    print(
        "| Known array | SNR, dB | RMSE, deg | Over the bound | Intervals held |\n"
        "|---|--:|--:|--:|--:|"
    )
    for name, array, reach in (
        ("line", plane_waves.line(), 60),
        ("circle", plane_waves.circle(), 180),
    ):
        for snr_db in (0, 10, 20):
            truth = rng.uniform(-reach, reach, trials)
            path = write(
                folder / "known", sweep(rng, array, list(truth), snr_db)[0], array.positions
            )
            errors, held = score(bearings(path, "--azimuth"), truth)
            emitter = Qpsk(rng, FRAME, 0.15, 16, snr_db)
            bound = np.mean([cramer_rao(array, azimuth, emitter) for azimuth in truth])
            rmse = np.sqrt(np.mean(errors**2))
            print(f"| {name} | {snr_db} | {rmse:.3f} | {rmse / np.sqrt(bound):.2f} | {held:.0%} |")


def uncalibrated_arrays(rng: Generator, folder: Path, arrays: int, trials: int) -> None:
    errors: dict[str, list[float]] = {"calibrated": [], "without positions": [], "MUSIC": []}
    held: dict[str, list[float]] = {name: [] for name in errors}
    for _ in range(arrays):
        array, truth = plane_waves.irregular(rng), rng.uniform(-180, 180, trials)
        known, labels = sweep(rng, array, list(np.arange(36) * 10.0), 10)
        unknown = sweep(rng, array, list(truth), 10)[0]
        path = write(folder / "unknown", unknown)
        for name, positions in (("calibrated", array.positions), ("without positions", None)):
            data = write(folder / "known", known, positions, labels)
            arraylearn("calibrate", data, "--out", folder / "cal", "--overwrite")
            each, share = score(bearings(path, "--calibration", folder / "cal"), truth)
            errors[name] += list(each)
            held[name].append(share)
        nominal, grid = Array(array.positions), np.arange(0, 360, 0.5)
        found = [music(frame, nominal, grid) for frame in np.split(unknown, trials, axis=1)]
        errors["MUSIC"] += list(np.abs(wrapped(found - truth)))
    print("\n| Irregular arrays, 10 dB | Median, deg | RMSE | Intervals held |\n|---|--:|--:|--:|")
    for name, values in errors.items():
        rmse = np.sqrt(np.mean(np.square(values)))
        shares = held[name]
        cell = f"{np.mean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})" if shares else ""
        print(f"| {name} | {np.median(values):.2f} | {rmse:.2f} | {cell} |")


def imperfect_geometry(rng: Generator, folder: Path, trials: int) -> None:
    """The intervals must also hold when the array is not quite as it is described."""
    array, truth = plane_waves.circle(5, 0.4), rng.uniform(-180, 180, trials)
    frames = [
        sweep(rng, array, [azimuth], 10)[0] * np.exp(1j * np.radians(rng.normal(0, 5, (5, 1))))
        for azimuth in truth
    ]
    path = write(folder / "imperfect", np.hstack(frames), array.positions)
    errors, held = score(bearings(path, "--azimuth"), truth)
    print(f"\nPhase errors of 5 deg rms: median {np.median(errors):.2f} deg, held {held:.0%}")


def overlapping_signals(folder: Path, seed: int, count: int) -> None:
    scene = ("--preset", "overlapping", "--array", "circle", "--recordings", count, "--frames", 100)
    arraylearn("simulate", "--out", folder, "--seed", seed, *scene)
    found = []  # each row, its true bearing, and whether its signal overlaps another
    for path in sorted(folder.glob("*.sigmf-meta")):
        labels = open_recording(path).annotations
        bands = np.array([[label.freq_lower_edge, label.freq_upper_edge] for label in labels])
        frame_of = np.array([label.sample_start // FRAME for label in labels])
        for line in arraylearn("detect", path, "--json", "--per-frame", "--azimuth").splitlines():
            row = json.loads(line)
            present = frame_of == row["sample_start"] // FRAME
            edges = np.array([[row["freq_lower_edge"], row["freq_upper_edge"]]])
            best = (match := iou(edges, bands) * present).argmax()
            if match.max() >= 0.5:
                overlaps = np.count_nonzero(iou(bands[[best]], bands) * present) > 1
                found.append((row, labels[best].fields["spatial:signal_azimuth"], overlaps))
    for name, chosen in (("signals", found), ("that overlap", [one for one in found if one[2]])):
        rows = [row for row, _, _ in chosen]
        errors, held = score(rows, np.array([truth for _, truth, _ in chosen]))
        flagged = np.array([bool(row["azimuth_flags"]) for row in rows])
        gross = errors > [max(5, 3 * row["azimuth_error_deg"]) for row in rows]
        print(
            f"{len(rows)} {name}: median {np.median(errors):.2f} deg, held {held:.0%}, "
            f"flagged {flagged.mean():.0%}, far out with no flag {np.mean(gross & ~flagged):.2%}"
        )


def echoes(folder: Path, seed: int, count: int) -> None:
    scene = ("--preset", "varied", "--recordings", count, "--frames", 1)
    arraylearn("simulate", "--out", folder, "--seed", seed, *scene)
    recordings = find_recordings([folder], ReadOptions())
    refused = sum(any(checked_offsets(each)) for each in recordings)
    print(f"Echoes were taken for offsets in {refused} of {count} recordings")
    for offset in (3, 10, 60, 500):
        found = 0
        for each in recordings:
            samples = each.read(0, each.num_samples)
            samples[2] = np.roll(samples[2], -offset)
            found += bool(checked_offsets(open_recording(samples))[2])
        print(f"An offset of {offset} was noticed in {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--arrays", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        known_arrays(rng, Path(folder), arguments.trials)
        uncalibrated_arrays(rng, Path(folder), arguments.arrays, arguments.trials // 6)
        imperfect_geometry(rng, Path(folder), arguments.trials)
        overlapping_signals(
            Path(folder, "overlaps"), arguments.seed, max(arguments.trials // 20, 1)
        )
        echoes(Path(folder, "echoes"), arguments.seed, arguments.trials)


if __name__ == "__main__":
    main()
