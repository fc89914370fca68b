"""Whole runs: from recordings to a folder of ONNX files, pictures, logs and checkpoints."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from arraylab.recording import Recording
from arraylab.training import processes, stages
from arraylab.training.export import export_finetuned, export_pretrained
from arraylab.training.frames import Frame, all_frames, frames_with_labels, split
from arraylab.training.loop import fit
from arraylab.training.pictures import draw_pictures
from arraylab.training.recipe import Design, Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylab.training.task import Examples, Task

Report = Callable[[str], object]


def pretrain(
    recordings: Sequence[Recording], design: Design, recipe: Recipe, run: Path, report: Report = str
) -> Path:
    """Learns from the samples alone, and returns the encoder's file."""
    frames = split(all_frames(recordings, design.shape), recordings, recipe.seed)
    task = stages.pretext_task(design, recipe.seed)

    def prepare(cache: Path) -> tuple[Examples, Examples]:
        return stages.pretext_examples(*frames, design, recipe, cache)

    result = run / "encoder.onnx"
    return _run(task, frames, prepare, export_pretrained, design, recipe, result, report)


def finetune(
    recordings: Sequence[Recording],
    design: Design,
    recipe: Recipe,
    run: Path,
    fully_labelled: bool = False,
    report: Report = str,
) -> Path:
    """Learns from the labelled frames, and returns the model's file."""
    labelled = frames_with_labels(recordings, design.shape, fully_labelled)
    frames = training, validation = split(labelled, recordings, recipe.seed)
    task = stages.labelled_task(design, recipe.seed)

    def prepare(cache: Path) -> tuple[Examples, Examples]:
        return (
            stages.labelled_examples(training, design, cache / "training.npy"),
            stages.labelled_examples(validation, design, cache / "validation.npy"),
        )

    return _run(task, frames, prepare, export_finetuned, design, recipe, run / "model.onnx", report)


def _run(
    task: Task,
    frames: tuple[list[Frame], list[Frame]],
    prepare: Callable[[Path], tuple[Examples, Examples]],
    export: Callable[[Task, Examples, Design, Path], Path],
    design: Design,
    recipe: Recipe,
    result: Path,
    report: Report,
) -> Path:
    run, leader = result.parent, processes.rank() == 0
    report = report if leader else str
    settings = {
        "makes": result.name,
        "design": asdict(design),
        "recipe": asdict(recipe),
        "training": _inventory(frames[0]),
        "validation": _inventory(frames[1]),
    }
    with processes.leader_first():
        claim_run_folder(run, settings)
    if result.exists():
        report("this run has already finished")
        return result
    verb = "resuming" if (run / "last.ckpt").exists() else "training"
    report(f"{verb} on {len(frames[0]):,} frames, with {len(frames[1]):,} to validate")
    with processes.leader_first():
        training, validation = prepare(run / "cache")
    fit(task, [training], validation, recipe, run)
    if leader:
        draw_pictures(task, validation, run)
        export(task, validation, design, run)
        shutil.rmtree(run / "cache", ignore_errors=True)
    return result


def _inventory(frames: Sequence[Frame]) -> dict[str, dict[str, int]]:
    """Enough to tell that a resumed run has the data that it started with."""
    inventory: dict[str, dict[str, int]] = {}
    for frame in frames:
        name = str(Path(frame.recording.name).resolve())
        counts = inventory.setdefault(name, {"frames": 0, "labels": 0})
        counts["frames"] += 1
        counts["labels"] += 0 if frame.bands is None else len(frame.bands)
    return inventory
