"""Scores the shipped model, or another, on simulated scenes that it has not seen.

.venv/bin/python benchmarks/accuracy.py [--model M.onnx]
"""

import argparse
import tempfile
from pathlib import Path

from arraylab.detector import Detector
from arraylab.evaluation import Evaluation, evaluate
from arraylab.frame import FrameShape
from arraylab.recording import open_recording
from arraylab.scoring import Score
from arraylab.simulation.presets import Preset
from arraylab.simulation.recordings import Simulation

FRAMES_A_RECEIVER = 5
SIGNAL_CASES = [
    *((Preset.REFERENCE, antennas, FrameShape()) for antennas in (4, 1, 2, 8)),
    *((Preset.VARIED, antennas, FrameShape()) for antennas in (4, 1)),
    *((Preset.REFERENCE, 4, FrameShape(*shape)) for shape in ((2048, 8), (512, 32), (8192, 8))),
]
NOISE_ANTENNAS = (1, 2, 4, 9)


def measure(model: str, simulation: Simulation, frames: int, seed: int) -> Evaluation:
    detector = Detector(model, simulation.shape.fft_size, simulation.shape.slices)
    with tempfile.TemporaryDirectory() as folder:
        recordings = [
            open_recording(simulation.write(Path(folder) / str(index), (seed, index)))
            for index in range(frames // FRAMES_A_RECEIVER)
        ]
        return evaluate(recordings, detector)


def columns(score: Score) -> str:
    figures = f"{score.f1:.3f} | {score.tight_f1:.3f} | {score.overlap_recall or 0:.2f}"
    return f"{figures} | {score.missed + score.false}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="")
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()

    print("| Scenes | Antennas | Frame | Signals | Detector | F1, IoU 0.5 | F1, IoU 0.8 ", end="")
    print("| Overlap recall | Errors |\n|---|--:|---|--:|---|--:|--:|--:|--:|")
    for preset, antennas, shape in SIGNAL_CASES:
        simulation = Simulation(preset, antennas, FRAMES_A_RECEIVER, shape=shape)
        result = measure(arguments.model, simulation, arguments.frames, arguments.seed)
        case = f"{preset.value} | {antennas} | {shape.slices} x {shape.fft_size}"
        print(f"| {case} | {result.model.labelled} | model | {columns(result.model)} |")
        print(f"| | | | | energy | {columns(result.baseline)} |", flush=True)

    print("\n| Noise alone: antennas | Frames | False signals |\n|--:|--:|--:|")
    for antennas in NOISE_ANTENNAS:
        simulation = Simulation(Preset.NOISE, antennas, FRAMES_A_RECEIVER)
        score = measure(arguments.model, simulation, 2 * arguments.frames, arguments.seed).model
        print(f"| {antennas} | {score.frames} | {score.false} |", flush=True)


if __name__ == "__main__":
    main()
