"""Scores the shipped model, or another, on simulated scenes that it has not seen.

.venv/bin/python benchmarks/accuracy.py [--model M.onnx]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from arraylab.bands import overlap
from arraylab.detector import Detector
from arraylab.evaluation import evaluate
from arraylab.frame import FrameShape
from arraylab.frontend import fast_frame
from arraylab.labels import labelled_frames
from arraylab.recording import Recording, open_recording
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
WIDEST_SPUR_BINS = 8


def simulate(simulation: Simulation, frames: int, seed: int, folder: str) -> list[Recording]:
    return [
        open_recording(simulation.write(Path(folder) / str(index), (seed, index)))
        for index in range(frames // FRAMES_A_RECEIVER)
    ]


def false_signals(recording: Recording, detector: Detector) -> int:
    """A narrow row on a spur is not false: a spur cannot be told from a carrier."""
    count = 0
    for span, spurs in labelled_frames(recording, detector.shape):
        frame = fast_frame(recording.read(span.start, span.length), detector.shape.fft_size)
        bands = detector.find(frame.features[None])[0][0][:, :2]
        on_a_spur = overlap(bands, spurs).any(axis=1) & (np.diff(bands)[:, 0] < WIDEST_SPUR_BINS)
        count += int(np.count_nonzero(~on_a_spur))
    return count


def columns(score: Score) -> str:
    figures = f"{score.f1:.3f} | {score.tight_f1:.3f} | {score.overlap_recall or 0:.2f}"
    return f"{figures} | {score.missed + score.false}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="")
    parser.add_argument("--frames", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()

    print("| Scenes | Antennas | Frame | Signals | Detector | F1, IoU 0.5 | F1, IoU 0.8 ", end="")
    print("| Overlap recall | Errors |\n|---|--:|---|--:|---|--:|--:|--:|--:|")
    for preset, antennas, shape in SIGNAL_CASES:
        simulation = Simulation(preset, antennas, FRAMES_A_RECEIVER, shape=shape)
        detector = Detector(arguments.model, shape.fft_size, shape.slices)
        with tempfile.TemporaryDirectory() as folder:
            result = evaluate(
                simulate(simulation, arguments.frames, arguments.seed, folder), detector
            )
        case = f"{preset.value} | {antennas} | {shape.slices} x {shape.fft_size}"
        print(f"| {case} | {result.model.labelled} | model | {columns(result.model)} |")
        print(f"| | | | | energy | {columns(result.baseline)} |", flush=True)

    print("\n| Noise alone: antennas | Frames | False signals |\n|--:|--:|--:|")
    for antennas in NOISE_ANTENNAS:
        simulation = Simulation(Preset.NOISE, antennas, FRAMES_A_RECEIVER)
        detector, frames = Detector(arguments.model), 2 * arguments.frames
        with tempfile.TemporaryDirectory() as folder:
            recordings = simulate(simulation, frames, arguments.seed, folder)
            false = sum(false_signals(recording, detector) for recording in recordings)
        print(f"| {antennas} | {frames} | {false} |", flush=True)


if __name__ == "__main__":
    main()
