"""Scores the shipped model, or another, on simulated scenes that it has not seen.

.venv/bin/python benchmarks/accuracy.py [traffic] [steady] [pulses] [noise] [--model M.onnx]
.venv/bin/python benchmarks/accuracy.py --labelled FOLDER...
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import arraylab
from arraylab.detection.detector import Detector
from arraylab.detection.evaluation import evaluate
from arraylab.detection.labels import read_labels, signal_boxes
from arraylab.detection.scoring import Score, match
from arraylab.recording import Recording, open_recording
from arraylab.simulation.draws import complex_noise, phasor
from arraylab.simulation.presets import TRAFFIC, Preset
from arraylab.simulation.recordings import Simulation
from arraylab.spectral.frame import FrameShape

FRAMES_A_RECEIVER, TRAFFIC_RECORDINGS = 5, 10
STEADY_CASES = [
    *((Preset.REFERENCE, antennas, FrameShape()) for antennas in (4, 1, 2, 8)),
    *((Preset.VARIED, antennas, FrameShape()) for antennas in (4, 1)),
    *((Preset.REFERENCE, 4, FrameShape(*shape)) for shape in ((2048, 8), (512, 32), (8192, 8))),
]
PULSE_RATE, PULSE_SAMPLES, PULSE_SNR_DB, PULSES = 50e6, 100, 30, 200


@contextmanager
def simulated(simulation: Simulation, count: int, seed: int) -> Iterator[list[Recording]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = (simulation.write(Path(folder) / str(n), (seed, n)) for n in range(count))
        yield list(map(open_recording, paths))


def errors(score: Score) -> int:
    return score.missed + score.false


def traffic(model: str, seed: int) -> None:
    print("| Traffic | Antennas | Bursts | F1 | Precision | Recall | Errors ", end="")
    print("| Energy detector's F1 | Its errors |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for antennas in (4, 1):
        for preset, (rate, frames) in TRAFFIC.items():
            simulation = Simulation(preset, antennas, frames, frames, sample_rate=rate)
            with simulated(simulation, TRAFFIC_RECORDINGS, seed) as recordings:
                ours, theirs, _ = evaluate(recordings, Detector(model)).rows
            print(
                f"| {preset.value} | {antennas} | {ours.labelled} | {ours.f1:.3f} "
                f"| {ours.precision:.3f} | {ours.recall:.3f} | {errors(ours)} "
                f"| {theirs.f1:.3f} | {errors(theirs)} |",
                flush=True,
            )


def steady(model: str, seed: int) -> None:
    print("| Scenes | Antennas | Frame | Signals | F1 of rows | F1 of frames | At IoU 0.8 ", end="")
    print(
        "| Overlap recall | Energy detector: rows, frames |\n|---|--:|---|--:|--:|--:|--:|--:|--:|"
    )
    for preset, antennas, shape in STEADY_CASES:
        with simulated(
            Simulation(preset, antennas, FRAMES_A_RECEIVER, shape=shape), 80, seed
        ) as some:
            result = evaluate(some, Detector(model, shape.fft_size, shape.slices))
        rows, frames = result.rows, result.per_frame
        print(
            f"| {preset.value} | {antennas} | {shape.slices} x {shape.fft_size} "
            f"| {frames.model.labelled} | {rows.model.f1:.3f} | {frames.model.f1:.3f} "
            f"| {frames.model.tight_f1:.3f} | {frames.model.overlap_recall:.2f} "
            f"| {rows.baseline.f1:.3f}, {frames.baseline.f1:.3f} |",
            flush=True,
        )


def pulses(model: str, seed: int) -> None:
    """Unmodulated pulses of 2 us, whose power is 30 dB over the whole band's noise."""
    print("| Isolated pulses: antennas | Found | Other rows | Length's error, us: median, most |")
    print("|--:|--:|--:|--:|")
    for antennas in (4, 1):
        rng, interval = np.random.default_rng(seed), 40_000
        samples = complex_noise(rng, antennas, PULSES * interval)
        starts = np.arange(PULSES) * interval + rng.integers(2000, interval - 2000, PULSES)
        for start in starts:
            turns = rng.uniform(-0.35, 0.35) * np.arange(PULSE_SAMPLES) + rng.random((antennas, 1))
            samples[:, start : start + PULSE_SAMPLES] += 10 ** (PULSE_SNR_DB / 20) * phasor(turns)
        rows = arraylab.detect(samples, sample_rate=PULSE_RATE, model=model)
        found = np.reshape([(row.sample_start, row.sample_end, 0, 1) for row in rows], (-1, 4))
        truth = np.array([(start, start + PULSE_SAMPLES, 0, 1) for start in starts])
        _, hits, _ = match(truth, found, 0.3)
        error = np.abs(np.diff(found[hits, :2]) - PULSE_SAMPLES) / PULSE_RATE * 1e6
        print(
            f"| {antennas} | {len(hits) / PULSES:.1%} | {len(rows) - len(hits)} "
            f"| {np.median(error):.2f}, {error.max(initial=0):.2f} |"
        )


def noise(model: str, seed: int) -> None:
    """A narrow row on a spur is not false: a spur cannot be told from a carrier."""
    print(
        "| Noise alone: antennas | Frames | False rows | False bands in frames |\n|--:|--:|--:|--:|"
    )
    for antennas in (1, 2, 4, 9):
        false = [0, 0]
        with simulated(Simulation(Preset.NOISE, antennas, FRAMES_A_RECEIVER), 160, seed) as some:
            for recording in some:
                spurs = read_labels(recording, FrameShape()).boxes
                for per_frame in (False, True):
                    rows = arraylab.detect(recording, model=model, per_frame=per_frame)
                    _, _, lower, upper = signal_boxes(recording, rows).T[..., None]
                    on_a_spur = (
                        (lower < spurs[:, 3]) & (upper > spurs[:, 2]) & (upper - lower < 0.004)
                    )
                    false[per_frame] += np.count_nonzero(~on_a_spur.any(axis=1))
        print(f"| {antennas} | {160 * FRAMES_A_RECEIVER} | {false[0]} | {false[1]} |", flush=True)


def labelled(model: str, folders: list[Path]) -> None:
    """Another simulator's boxes are wider than the 99% bandwidth, so any fair overlap counts."""
    print("| Scenes | Signals | F1 at IoU 0.1 | Precision | Recall | Energy detector's F1 |")
    print("|---|--:|--:|--:|--:|--:|")
    for folder in folders:
        recordings = list(map(open_recording, sorted(folder.glob("*.sigmf-meta"))))
        ours, theirs, _ = evaluate(recordings, Detector(model), True, min_iou=0.1).rows
        print(
            f"| {folder.name} | {ours.labelled} | {ours.f1:.3f} | {ours.precision:.3f} "
            f"| {ours.recall:.3f} | {theirs.f1:.3f} |",
            flush=True,
        )


def main() -> None:
    tables = {table.__name__: table for table in (traffic, steady, pulses, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=list(tables))
    parser.add_argument("--model", default="")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--labelled", nargs="+", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.labelled:
        return labelled(arguments.model, arguments.labelled)
    for name in arguments.tables:
        tables[name](arguments.model, arguments.seed)
        print()


if __name__ == "__main__":
    main()
