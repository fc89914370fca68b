"""How many labels the fast model needs, from scratch and after pretraining, in simulation.

.venv/bin/python benchmarks/few_labels.py --out runs/labels
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import stand_in
from arraylab.spectral.frame import FrameShape
from arraylab.training import stages
from arraylab.training.pictures import save
from arraylab.training.recipe import PRETRAINING_RECIPES, Design, finetuning_recipe
from stand_in import LABELS, StandIn, spread

BUDGETS = (4, 8, 15, 31, LABELS, 150, 500)
STEPS_A_LABEL = 3  # where that is more than the default
LABELLED_POOL, TEST_FRAMES, FRAMES_A_TUNING, DATA_SEED = 625, 400, 16, 2308


def load_data(out: Path) -> StandIn:
    shape = FrameShape()
    return stand_in.make_stand_in(
        out / "data", shape, FRAMES_A_TUNING, LABELLED_POOL, TEST_FRAMES, DATA_SEED
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    out, data = arguments.out, load_data(arguments.out)
    test = stages.labelled_examples(data.test, Design(), out / "test")

    results: dict[tuple[str, int], list[stand_in.Result]] = {}
    for seed in range(arguments.seeds):
        encoder = out / f"pretraining-{seed}"
        recipe = replace(PRETRAINING_RECIPES["fast"], seed=seed)
        stand_in.pretrained_on(data, Design(), recipe, encoder)
        arms = [
            ("scratch", Design(), BUDGETS),
            ("pretrained", Design(encoder=str(encoder)), BUDGETS),
            ("frozen", Design(encoder=str(encoder), freeze=True), (15, LABELS)),
        ]
        for name, design, budgets in arms:
            for labels in budgets:
                recipe = replace(finetuning_recipe(design), seed=seed)
                recipe = replace(recipe, max_steps=max(recipe.max_steps, STEPS_A_LABEL * labels))
                frames, run = data.draw_labels(labels, seed), out / f"{name}-{labels}-{seed}"
                result = stand_in.detection_result(*frames, test, design, recipe, run)
                results.setdefault((name, labels), []).append(result)

    print("| Start | Labels | F1, IoU 0.5 | F1, IoU 0.8 |\n|---|--:|--:|--:|")
    for (name, labels), each in results.items():
        cells = (spread([result[key] for result in each]) for key in ("f1", "tight_f1"))
        print(f"| {name} | {labels} | {' | '.join(cells)} |")

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, _, budgets in arms:
        f1 = np.array([[result["f1"] for result in results[name, labels]] for labels in budgets])
        axes.errorbar(budgets, f1.mean(1), f1.std(1, ddof=1), marker="o", capsize=3, label=name)
    level = np.mean([result["f1"] for result in results["scratch", LABELS]])
    axes.axhline(float(level), color="grey", linestyle=":", label=f"scratch with {LABELS} labels")
    axes.set(xscale="log", xlabel="Labelled training frames", ylabel="F1 at IoU 0.5")
    axes.set_xticks(BUDGETS, map(str, BUDGETS))
    axes.set_title(f"Simulated; means and deviations over {arguments.seeds} seeds")
    axes.legend()
    save(figure, out / "labels.png")


if __name__ == "__main__":
    main()
