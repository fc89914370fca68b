"""Whole runs: from recordings to a folder of ONNX files, pictures, logs and checkpoints."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording import Recording
from arraylab.training import processes, stages
from arraylab.training.burst_tuning import tune_and_export
from arraylab.training.detection import FewLabelsTask
from arraylab.training.export import export_finetuned, export_pretrained
from arraylab.training.frames import Frame, all_frames, describe, frames_with_labels, split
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
    frames = split(all_frames(recordings, design.shape, report), recordings, recipe.seed)
    if not any(frame.read_finite().any() for frame in frames[0]):
        raise InputError(
            f"{describe(recordings)}: every frame is silent or not finite; is `datatype` right?"
        )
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
    labelled = frames_with_labels(recordings, design.shape, fully_labelled, report)
    frames = training, validation = split(labelled, recordings, recipe.seed)
    task = stages.labelled_task(design, recipe.seed)

    def prepare(cache: Path) -> tuple[Examples, Examples]:
        return (
            stages.labelled_examples(training, design, cache / "training"),
            stages.labelled_examples(validation, design, cache / "validation"),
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
        "reading": asdict(frames[0][0].recording.options),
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
    if isinstance(task, FewLabelsTask):
        tune_and_export(task.network, frames, design.shape, recipe, result)
    if leader:
        shutil.rmtree(run / "cache", ignore_errors=True)
    return result


def _inventory(frames: Sequence[Frame]) -> dict[str, dict[str, object]]:
    """Enough to tell that a resumed run has the data and the labels that it started with."""
    inventory: dict[str, dict[str, object]] = {}
    for recording, group in groupby(frames, lambda frame: frame.recording):
        digest, its_frames = hashlib.sha256(), list(group)
        for frame in its_frames:
            bands = None if frame.bands is None else frame.bands.round(3).tolist()
            digest.update(repr((frame.span.start, frame.span.length, bands)).encode())
        digest.update(its_frames[0].read().tobytes())
        entry = {"frames": len(its_frames), "fingerprint": digest.hexdigest()[:16]}
        inventory[str(Path(recording.name).resolve())] = entry
    return inventory
