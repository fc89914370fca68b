"""Pretrains on the ula9 captures at 3 m and 5 m, fine-tunes on a few, and scores at 4 m.

.venv/bin/python benchmarks/real_finetuning.py FOLDER/ula9 --out runs/ula9
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import stand_in
from arraylab._core.detect import merge_proposals
from arraylab.detection.detector import Detector
from arraylab.recording import find_recordings
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.frames import all_frames, frames_with_labels, split
from arraylab.training.recipe import PRETRAINING_RECIPES, SHIPPED, Design, finetuning_recipe
from stand_in import spread

SHAPE = FrameShape(2048, 16)
LABELS, VALIDATION_LABELS, SEEDS = 4, 2, 5
PRETRAINING_STEPS = 300  # There are only 26 frames.
FIGURES = ("f1", "tight_f1", "width_error")
WIDE_BINS = 0.04 * SHAPE.fft_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out, recordings = arguments.out, find_recordings([arguments.folder])
    seen = [recording for recording in recordings if "r400cm" not in recording.name]
    unseen = [recording for recording in recordings if recording not in seen]
    design = Design(antennas=9, shape=SHAPE)
    test = stages.labelled_examples(frames_with_labels(unseen, SHAPE), design, out / "test")
    labelled = frames_with_labels(seen, SHAPE)

    results: dict[str, list[stand_in.Result]] = {}
    for seed in range(SEEDS):
        encoder = out / f"pretraining-{seed}"
        recipe = replace(PRETRAINING_RECIPES["fast"], max_steps=PRETRAINING_STEPS, seed=seed)
        stand_in.pretrained(*split(all_frames(seen, SHAPE), seen, seed), design, recipe, encoder)
        few = [labelled[index] for index in np.random.default_rng(seed).permutation(len(labelled))]
        frames = few[:LABELS], few[-VALIDATION_LABELS:]
        for name, start in (("scratch", None), ("pretrained", str(encoder)), ("shipped", SHIPPED)):
            arm, run = replace(design, encoder=start), out / f"{name}-{seed}"
            recipe = replace(finetuning_recipe(arm), seed=seed)
            result = stand_in.detection_result(*frames, test, arm, recipe, run)
            results.setdefault(f"{name}, fine-tuned", []).append(result)

    frames_at_4_m = test.take(np.arange(len(test)))
    shipped = Detector(slices=SHAPE.slices)
    proposals, _ = shipped.propose(frames_at_4_m["features"].astype(np.float32))
    found = merge_proposals(proposals, SHAPE.fft_size, shipped.threshold)
    labels = list(frames_at_4_m["bands"][:, :1])  # Each capture has one.
    wide = [bands[bands[:, 1] - bands[:, 0] > WIDE_BINS] for bands in found]
    results["shipped, as it is"] = [stand_in.detection_figures(labels, found)]
    results["the same, without rows under 4% of the band"] = [
        stand_in.detection_figures(labels, wide)
    ]
    print("| Model | F1, IoU 0.5 | F1, IoU 0.8 | Median width error |\n|---|--:|--:|--:|")
    for name, each in results.items():
        cells = (spread([result[key] for result in each]) for key in FIGURES)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
