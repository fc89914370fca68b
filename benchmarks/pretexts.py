"""Compares pretexts for the fast model, on the data of few_labels.py.

.venv/bin/python benchmarks/pretexts.py --out runs/labels

Each gets the same pretraining steps, and the better of two fine-tuning rates by validation.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

import stand_in
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.loop import fit
from arraylab.training.networks.fast import FastDetector
from arraylab.training.recipe import PRETRAINING_RECIPES, Design, Recipe, finetuning_recipe
from arraylab.training.store import build_store
from few_labels import load_data
from rival_pretexts import RIVALS
from stand_in import LABELS, Result, StandIn, spread

STEPS = 1000
RATES = (1.5e-3, 8e-3)
ARMS = {"frozen": (LABELS, True), "free": (15, False)}


def pretrain_rival(name: str, data: StandIn, recipe: Recipe, run: Path) -> Result:
    make_example, make_task = RIVALS[name]
    stores = []
    for part, tunings in enumerate((data.unlabelled(0, 6), data.unlabelled(6, 7))):
        frames = [frame for tuning in tunings for frame in tuning]
        jobs = [
            partial(
                make_example, np.random.default_rng((recipe.seed, n)), f.read, FrameShape.fft_size
            )
            for n, f in enumerate(frames)
        ]
        stores.append(build_store(run / str(part), jobs))
    torch.manual_seed(recipe.seed)
    fit(make_task(FastDetector()), stores[:1], stores[1], recipe, run)
    return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    out, data = arguments.out, load_data(arguments.out)
    test = stages.labelled_examples(data.test, Design(), out / "test")

    f1: dict[str, dict[str, list[float]]] = {}
    for seed in range(arguments.seeds):
        for name in ("unmixing", *RIVALS):
            encoder = out / "pretexts" / f"{name}-{seed}"
            recipe = replace(PRETRAINING_RECIPES["fast"], max_steps=STEPS, seed=seed)
            if name in RIVALS:
                stand_in.once(encoder, partial(pretrain_rival, name, data, recipe, encoder))
            else:
                stand_in.pretrained_on(data, Design(), recipe, encoder)
            for arm, (labels, freeze) in ARMS.items():
                design, tries = Design(encoder=str(encoder), freeze=freeze), []
                for rate in RATES:
                    recipe = replace(finetuning_recipe(design), learning_rate=rate, seed=seed)
                    frames, run = data.draw_labels(labels, seed), encoder / f"{arm}-{rate}"
                    tries.append(stand_in.detection_result(*frames, test, design, recipe, run))
                best = max(tries, key=lambda result: result["validation_f1"])
                f1.setdefault(name, {}).setdefault(arm, []).append(best["f1"])

    print(f"| Pretext | F1, frozen, {LABELS} labels | F1, not frozen, 15 labels |\n|---|--:|--:|")
    for name, arms in f1.items():
        print(f"| {name} | {' | '.join(map(spread, arms.values()))} |")


if __name__ == "__main__":
    main()
