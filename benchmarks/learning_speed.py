"""Times pretraining, and the paper's encoder in a flowgraph beside ONNX Runtime alone.

Run it on an idle machine: .venv/bin/python benchmarks/learning_speed.py
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import lightning
import numpy as np
from gnuradio import arraylearn, blocks, gr

from arraylab.model import Model
from arraylab.recording import Recording, open_recording
from arraylab.simulation.recordings import Simulation
from arraylab.training import stages
from arraylab.training.export import export_pretrained
from arraylab.training.frames import all_frames, split
from arraylab.training.loop import fit
from arraylab.training.recipe import PRETRAINING_RECIPES, Design

FRAMES, REPEATS = 192, 3


class Stopwatch(lightning.Callback):
    """Adds up the time within training steps, and between them, when batches are read."""

    def __init__(self) -> None:
        self.working = self.waiting = self._mark = 0.0

    def _lap(self) -> float:
        earlier, self._mark = self._mark, time.perf_counter()
        return self._mark - earlier

    def on_train_epoch_start(self, *_: object) -> None:
        self._lap()

    def on_train_batch_start(self, *_: object) -> None:
        self.waiting += self._lap()

    def on_train_batch_end(self, *_: object) -> None:
        self.working += self._lap()


def time_pretraining(recording: Recording, arch: str, steps: int, run: Path) -> float:
    design, recipe = Design(arch), replace(PRETRAINING_RECIPES[arch], max_steps=steps)
    frames = split(all_frames([recording], design.shape), [recording], 0)
    task, watch, start = stages.pretext_task(design, 0), Stopwatch(), time.perf_counter()
    training, validation = stages.pretext_examples(*frames, design, recipe, run)
    preparing = time.perf_counter() - start
    fit(task, [training], validation, recipe, run, [watch])
    total = preparing + watch.waiting + watch.working
    rate = steps * recipe.batch_size / total
    print(
        f"{arch}: {rate:.1f} frames a second; {watch.waiting / total:.1%} of the time between "
        f"steps, and {preparing / total:.1%} preparing frames beforehand"
    )
    if arch == "paper":
        export_pretrained(task, validation, design, run)
    return rate


def time_encoder(recording: Recording, encoder: Path) -> None:
    def alone() -> float:
        model = Model(encoder)
        frame = np.random.default_rng(0).standard_normal((1, *model.item_shapes()[0]), np.float32)
        start = time.perf_counter()
        for _ in range(FRAMES):
            model.run(frame)
        return time.perf_counter() - start

    def in_a_flowgraph() -> float:
        top, source = gr.top_block(), arraylearn.recording_source(recording)
        stft, runner = arraylearn.multichannel_stft(4), arraylearn.model_runner(encoder)
        for antenna in range(4):
            top.connect((source, antenna), (stft, antenna))
        top.connect(stft, runner, blocks.null_sink(runner.output_signature().sizeof_stream_item(0)))
        start = time.perf_counter()
        top.run()
        return time.perf_counter() - start

    pairs = [(alone(), in_a_flowgraph()) for _ in range(REPEATS)]
    bare, whole = (1e3 * statistics.median(times) / FRAMES for times in zip(*pairs, strict=True))
    print(f"encoder: {bare:.1f} ms a frame alone, {whole:.1f} in a flowgraph ({whole / bare:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fast-steps", type=int, default=500)
    parser.add_argument("--paper-steps", type=int, default=12)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        recording = open_recording(Simulation(frames=FRAMES).write(folder / "scene", (0,)))
        fast = time_pretraining(recording, "fast", arguments.fast_steps, folder / "fast")
        paper = time_pretraining(recording, "paper", arguments.paper_steps, folder / "paper")
        print(f"fast ÷ paper: {fast / paper:.0f}")
        time_encoder(recording, folder / "paper" / "encoder.onnx")


if __name__ == "__main__":
    main()
