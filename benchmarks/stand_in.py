"""A simulated stand-in for the array paper's data, and what the experiments on it share.

One irregular, uncalibrated array is tuned to 115 frequencies from 375 to 2573 MHz. At each, the
emitters stay put. The labelled frames are from other tunings, each with its own emitters.
"""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arraylab._core.detect import merge_proposals
from arraylab.arrays import Floats
from arraylab.detection.scoring import score_bands
from arraylab.files import new_file
from arraylab.recording import Recording, open_recording
from arraylab.simulation.receiver import reference_receiver
from arraylab.simulation.recordings import Simulation
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.detection import DetectionTask
from arraylab.training.frames import Frame, all_frames, frames_with_labels
from arraylab.training.loop import fit, read_weights
from arraylab.training.recipe import Design, Recipe
from arraylab.training.store import build_store
from arraylab.training.task import Examples, Task

ANTENNAS, TUNINGS, LOWEST_HZ, HIGHEST_HZ = 4, 115, 375e6, 2573e6
LABELS, VALIDATION_LABELS = 62, 15
FRAMES_A_LABELLED_TUNING = 5

Result = dict[str, float]


@dataclass(frozen=True)
class StandIn:
    """Each tuning's frames are split by time: six eighths train, one validates, one tests."""

    tunings: list[list[Frame]]
    labelled: list[Frame]  # to draw training and validation frames from
    test: list[Frame]
    is_one_recording: bool = False  # that the labelled frames are from

    def unlabelled(self, first_eighth: int, last_eighth: int) -> list[list[Frame]]:
        count = len(self.tunings[0])
        return [t[count * first_eighth // 8 : count * last_eighth // 8] for t in self.tunings]

    def draw_labels(self, count: int, seed: int) -> tuple[list[Frame], list[Frame]]:
        """Validation grows with the budget, as in the paper's 62 + 15, and is never less than 1."""
        order = np.random.default_rng(seed).permutation(len(self.labelled))
        frames = [self.labelled[index] for index in order]
        validation = max(round(count * VALIDATION_LABELS / LABELS), 1)
        return frames[:count], frames[-validation:]


def make_stand_in(
    folder: Path,
    shape: FrameShape,
    frames_a_tuning: int,
    labelled: int,
    test: int,
    seed: int,
    one_recording: bool = False,
) -> StandIn:
    rng = np.random.default_rng(seed)
    array = reference_receiver(rng, ANTENNAS)

    def record(kind: int, index: int, frequency: float, frames: int, hold: int) -> Recording:
        path = folder / f"{('unlabelled', 'labelled', 'test')[kind]}-{index:03d}.sigmf-meta"
        if not path.exists():
            tuned = replace(array, positions=array.positions * frequency / 1e9)
            simulation = Simulation(frames=frames, hold=hold, shape=shape, frequency=frequency)
            replace(simulation, receiver=tuned, datatype="ci16_le").write(path, (seed, kind, index))
        return open_recording(path)

    def with_labels(kind: int, count: int) -> list[Frame]:
        frequencies = rng.uniform(LOWEST_HZ, HIGHEST_HZ, -(-count // FRAMES_A_LABELLED_TUNING))
        recordings = [
            record(kind, index, float(frequency), FRAMES_A_LABELLED_TUNING, 1)
            for index, frequency in enumerate(frequencies)
        ]
        return frames_with_labels(recordings, shape)

    tunings = [
        all_frames([record(0, index, float(frequency), frames_a_tuning, frames_a_tuning)], shape)
        for index, frequency in enumerate(np.linspace(LOWEST_HZ, HIGHEST_HZ, TUNINGS))
    ]
    if one_recording:
        count = LABELS + VALIDATION_LABELS
        only = record(1, 0, float(rng.uniform(LOWEST_HZ, HIGHEST_HZ)), count, count)
        return StandIn(tunings, frames_with_labels([only], shape), with_labels(2, test), True)
    return StandIn(tunings, with_labels(1, labelled), with_labels(2, test))


def pretrained(
    training: Sequence[Frame],
    validation: Sequence[Frame],
    design: Design,
    recipe: Recipe,
    run: Path,
) -> Task:
    task = stages.pretext_task(design, recipe.seed)

    def train() -> Result:
        examples, held_out = stages.pretext_examples(training, validation, design, recipe, run)
        fit(task, [examples], held_out, recipe, run)
        return {}

    once(run, train)
    task.network.load_state_dict(read_weights(run / "best.ckpt"))
    return task.eval()


def pretrained_on(data: StandIn, design: Design, recipe: Recipe, run: Path) -> Task:
    training = [frame for tuning in data.unlabelled(0, 6) for frame in tuning]
    validation = [frame for tuning in data.unlabelled(6, 7) for frame in tuning]
    return pretrained(training, validation, design, recipe, run)


def finetuned(
    training: Sequence[Frame],
    validation: Sequence[Frame],
    design: Design,
    recipe: Recipe,
    run: Path,
) -> Task:
    task = stages.labelled_task(design, recipe.seed)
    examples = stages.labelled_examples(training, design, run / "training")
    held_out = stages.labelled_examples(validation, design, run / "validation")
    fit(task, [examples], held_out, recipe, run)
    return task


def detection_result(
    training: Sequence[Frame],
    validation: Sequence[Frame],
    test: Examples,
    design: Design,
    recipe: Recipe,
    run: Path,
) -> Result:
    """Fine-tunes the fast model, which then has to find the centres unaided."""

    def measure() -> Result:
        task = finetuned(training, validation, design, recipe, run)
        assert isinstance(task, DetectionTask)
        fft_size = design.shape.fft_size
        held_out = build_store(run / "validation", [])
        threshold = task.best_threshold(held_out, fft_size)

        def figures(examples: Examples) -> Result:
            proposals, labels = task.propose(examples)
            return detection_figures(labels, merge_proposals(proposals, fft_size, threshold))

        return figures(test) | {"validation_f1": figures(held_out)["f1"]}

    return once(run, measure)


def detection_figures(labels: Sequence[Floats], found: Sequence[Floats]) -> Result:
    result = score_bands(zip(labels, found, strict=True))
    error = float("nan") if result.median_width_error is None else result.median_width_error
    return {"f1": result.f1, "tight_f1": result.tight_f1, "width_error": error}


def once(run: Path, measure: Callable[[], Result]) -> Result:
    """Keeps each run's result, so that an experiment that was stopped carries on."""
    path = run / "result.json"
    if not path.exists():
        result = measure()
        with new_file(path) as partial:
            partial.write_text(json.dumps(result))
        for cache in run.glob("*/complete"):
            shutil.rmtree(cache.parent)
        print(run.name, result or "done", flush=True)
    return json.loads(path.read_text())


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean and the standard deviation over seeds."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else mean
