"""Makes a signal encoder: the shipped one from the simulator, or a user's from recordings."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import torch

from arraylab.codec import for_detection
from arraylab.detection.detector import Detector
from arraylab.detection.offline import scan, stream_for
from arraylab.embedding.encoder import SHIPPED_ENCODER, Described, SignalEncoder
from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.naming.classes import SHIPPED_CLASSES, Classes
from arraylab.naming.fitting import calibrate, fit_families
from arraylab.naming.kernels import points_of
from arraylab.recording import Recording
from arraylab.simulation.modulations import MODULATIONS
from arraylab.spectral.frame import FrameShape
from arraylab.training import processes
from arraylab.training.export import export_signal_encoder
from arraylab.training.frames import describe
from arraylab.training.loop import fit
from arraylab.training.pictures import draw_pictures
from arraylab.training.recipe import Recipe
from arraylab.training.run_folder import claim_run_folder
from arraylab.training.signal_examples import (
    TRANSMITTERS_A_JOB,
    recorded_examples,
    simulated_examples,
)
from arraylab.training.signal_tasks import OBJECTIVES, KindsTask
from arraylab.training.starting_weights import with_weights
from arraylab.training.store import Job, Store, build_stores
from arraylab.wording import plural

# Each set's part of its seeds.
TRAINING_STREAM, VALIDATION_STREAM = 2001, 2002
VALIDATION_SHARE = 0.02
MIN_SIGNALS, MAX_SIGNALS, SIGNALS_A_JOB, RECORDED_JOBS_A_VALIDATION = 32, 40_000, 50, 10


def train_encoder(run: Path, transmitters: int, recipe: Recipe) -> Path:
    """Writes the encoder, and classes that name modulation families."""

    def store(name: str, stream: int, share: float) -> Store:
        count = max(round(transmitters * share / TRANSMITTERS_A_JOB), 2)
        jobs = [partial(simulated_examples, (recipe.seed, stream, job)) for job in range(count)]
        return build_stores(run / "examples" / name, jobs)["examples"]

    with processes.leader_first():
        claim_run_folder(run, {"transmitters": transmitters, "recipe": asdict(recipe)})
        training = store("training", TRAINING_STREAM, 1)
        validation = store("validation", VALIDATION_STREAM, VALIDATION_SHARE)
    families = [modulation.family for modulation in MODULATIONS.values()]
    torch.manual_seed(recipe.seed)
    task = KindsTask([families.index(family) for family in families])
    fit(task, [training], validation, recipe, run)
    if processes.rank() == 0:
        draw_pictures(task, validation, run)
        export_signal_encoder(task.network.encoder, validation, run / "encoder.onnx")
        classes = family_classes(SignalEncoder(run), validation)
        with new_file(run / SHIPPED_CLASSES.name, overwrite=True) as file:
            file.write_bytes(classes.to_json(with_encoder=False))
    return run / "encoder.onnx"


def family_classes(encoder: SignalEncoder, held_out: Store) -> Classes:
    examples = held_out.take(np.arange(len(held_out)))
    embeddings = [encoder.run(views.astype(np.float32))[0] for views in examples["views"]]
    points = points_of(
        Described(np.concatenate(embeddings), np.exp(np.concatenate(examples["scales"])))
    )
    present, modulations = np.unique(examples["kind"], return_inverse=True)
    modulations = modulations.repeat(examples["views"].shape[1])
    families = np.array([modulation.family for modulation in MODULATIONS.values()])
    names, families = np.unique(families[present], return_inverse=True)
    prototypes = fit_families(points, modulations, families)
    verdict = calibrate(prototypes.scores(points), families[modulations])
    return Classes(tuple(names.tolist()), prototypes, verdict, encoder)


def pretrain(
    recordings: Sequence[Recording],
    shape: FrameShape,
    objective: str,
    recipe: Recipe,
    run: Path,
    report: Callable[[str], object] = str,
) -> Path:
    """Adapts the shipped encoder to the signals that the detector finds. It reads no labels."""
    result, leader = run / "encoder.onnx", processes.rank() == 0
    report = report if leader else str
    settings = {
        "objective": objective,
        "shape": asdict(shape),
        "recipe": asdict(recipe),
        "reading": asdict(recordings[0].options),
        "recordings": {str(Path(each.name).resolve()): each.num_samples for each in recordings},
    }
    with processes.leader_first():
        # Too few signals must not leave a folder that refuses more data.
        is_prepared = result.exists() or (run / "cache" / "validation" / "complete").exists()
        jobs = ([], []) if is_prepared else _recorded_jobs(recordings, shape, recipe.seed)
        claim_run_folder(run, settings)
        if not (is_finished := result.exists()):
            training, validation = (
                build_stores(run / "cache" / name, each).get("examples")
                for name, each in zip(("training", "validation"), jobs, strict=True)
            )
    if is_finished:
        report("this run has already finished")
        return result
    if training is None or validation is None:
        raise InputError(f"{describe(recordings)}: its signals are too short to learn from")
    report(f"training on {len(training):,} signals, with {len(validation):,} to validate")
    task = OBJECTIVES[objective]()
    load_shipped_encoder(task.network.encoder)
    fit(task, [training], validation, recipe, run)
    if leader:
        draw_pictures(task, validation, run)
        export_signal_encoder(task.network.encoder, validation, result)
        shutil.rmtree(run / "cache", ignore_errors=True)
    return result


def load_shipped_encoder(encoder: torch.nn.Module) -> None:
    stored = onnx.load(SHIPPED_ENCODER).graph.initializer
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    with_weights(encoder, weights, SHIPPED_ENCODER.name)


def _recorded_jobs(
    recordings: Sequence[Recording], shape: FrameShape, seed: int
) -> tuple[list[Job], list[Job]]:
    """To train, and to validate. Signals that follow one another stay together."""
    detector, found, step, seen = Detector("", shape.fft_size, shape.slices), [], 1, 0
    for number, recording in enumerate(recordings):
        for report in scan(recording, stream_for(recording, detector)):
            for signal in (heard.signal for heard in report.ended if not heard.signal.line):
                if seen % step == 0:
                    found.append((number, signal))
                seen += 1
                if len(found) > MAX_SIGNALS:
                    found, step = found[::2], 2 * step
    if len(found) < MIN_SIGNALS:
        raise InputError(
            f"{describe(recordings)}: {plural(len(found), 'signal')} found; pretraining needs "
            f"{MIN_SIGNALS}, and gains from thousands"
        )
    jobs: tuple[list[Job], list[Job]] = [], []
    size = min(len(found) // RECORDED_JOBS_A_VALIDATION, SIGNALS_A_JOB)
    for (block, number), group in groupby(enumerate(found), lambda n: (n[0] // size, n[1][0])):
        signals = [signal for _, (_, signal) in group]
        source = for_detection(recordings[number])
        job = partial(recorded_examples, source, signals, (seed, block, number))
        jobs[(block + 1) % RECORDED_JOBS_A_VALIDATION == 0].append(job)
    return jobs
