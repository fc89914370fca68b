"""Names kinds that the shipped encoder never saw, before and after pretraining on them unlabelled.

python benchmarks/torchsig_scenes.py FOLDER
.venv/bin/python benchmarks/unseen_kinds.py FOLDER

Labels are drawn from FOLDER/pool, on which it also pretrains, and FOLDER/test is named from its
true boxes. Unknown counts as an error. It writes FOLDER/unseen-kinds.png.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch.nn import functional

import expert_features
from arraylab import Recording, Signal, open_recording
from arraylab._core.embed import Viewer
from arraylab.arrays import Floats, Integers
from arraylab.embedding.encoder import SignalEncoder
from arraylab.embedding.recorded import box_of, describe_rows, look_at
from arraylab.spectral.frame import FrameShape
from arraylab.training import recipe as recipes
from arraylab.training.networks.signal import SignalEncoderNetwork
from arraylab.training.signal_examples import recorded_examples
from arraylab.training.signal_runs import pretrain
from naming import called, draw, gather, taught

COUNTS, DRAWS = (1, 3, 5, 10, 30, 100), 5
SCRATCH_STEPS, SCRATCH_BATCH, SCRATCH_RATE = 150, 96, 3e-3


def labelled(recording: Recording) -> tuple[list[Signal], Integers]:
    names = [each.fields["core:label"] for each in recording.annotations]
    return list(map(box_of, recording.annotations)), np.unique(names, return_inverse=True)[1]


def from_scratch(views: Floats, kinds: Integers, asked: Floats, seed: int) -> Integers:
    """The same network, optimiser and augmented views, trained on the labels alone."""
    torch.manual_seed(seed)
    network, head = SignalEncoderNetwork(), torch.nn.Linear(128, int(kinds.max()) + 1)
    matrices, rest = ([p for p in network.parameters() if (p.ndim == 2) == m] for m in (1, 0))
    optimisers = (
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([*rest, *head.parameters()], weight_decay=0),
    )
    inputs, targets = torch.tensor(views).flatten(0, 1), torch.tensor(kinds.repeat(views.shape[1]))
    for step in range(SCRATCH_STEPS):
        batch = torch.randperm(len(inputs))[:SCRATCH_BATCH]
        with torch.autocast("cpu", torch.bfloat16):
            logits = 10 * head(network(inputs[batch].float()))
        functional.cross_entropy(logits.float(), targets[batch]).backward()
        for optimiser in optimisers:
            scale = min((step + 1) / 15, 1, (1 - step / SCRATCH_STEPS) / 0.7)
            optimiser.param_groups[0]["lr"] = SCRATCH_RATE * scale
            optimiser.step()
            optimiser.zero_grad()
    with torch.no_grad():
        return head(network(torch.tensor(asked))).argmax(1).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    pool, test = open_recording(folder / "pool"), open_recording(folder / "test")
    (examples, kinds), (boxes, truth) = labelled(pool), labelled(test)
    encoders = {"Shipped encoder": SignalEncoder()}
    for objective in recipes.SIGNAL_OBJECTIVES:
        recipe = recipes.PRETRAINING_RECIPES[recipes.SIGNAL]
        path = pretrain([pool], FrameShape(), objective, recipe, folder / objective, print)
        encoders[f"Pretrained: {objective}"] = SignalEncoder(path)
    described = {
        arm: (describe_rows(pool, examples, encoder), describe_rows(test, boxes, encoder))
        for arm, encoder in encoders.items()
    }
    rival_pool, rival_test = (
        gather([(0, recording, box) for box in rows], SignalEncoder()).rival
        for recording, rows in ((pool, examples), (test, boxes))
    )
    views = np.array([e["views"] for e in recorded_examples(pool, examples, (0,))["examples"]])
    assert len(views) == len(examples)
    asked = Viewer().view([look_at(test, box)[:3] for box in boxes])[0]

    errors: dict[str, Floats] = defaultdict(lambda: np.zeros(len(COUNTS)))
    for column, count in enumerate(COUNTS):
        for seed in range(DRAWS):
            chosen = draw(np.random.default_rng([count, seed]), kinds, count)
            own = kinds[chosen]
            answers = {
                arm: called(taught(known.pick(chosen), own, encoders[arm]), new)[0]
                for arm, (known, new) in described.items()
            }
            answers["The same network from scratch"] = from_scratch(views[chosen], own, asked, seed)
            answers["Expert features"] = expert_features.best_answers(
                rival_pool[chosen], own, rival_test, truth
            )
            for arm, answer in answers.items():
                errors[arm][column] += 100 * np.mean(answer != truth) / DRAWS

    print(f"| Errors, by labels a kind | {' | '.join(map(str, COUNTS))} |")
    print("|---|" + "--:|" * len(COUNTS))
    axes = (figure := Figure(figsize=(7, 4.2), layout="constrained")).subplots()
    for arm, curve in errors.items():
        print(f"| {arm} | {' | '.join(f'{value:.1f}%' for value in curve)} |")
        axes.semilogx(COUNTS, curve, "o-", label=arm)
    axes.set(xlabel="Labels a kind", ylabel="Errors, %", ylim=0)
    axes.set_title(f"{kinds.max() + 1} of TorchSig's simulated kinds; mean of {DRAWS} draws")
    axes.set_xticks(COUNTS, list(map(str, COUNTS)))
    axes.legend()
    figure.savefig(folder / "unseen-kinds.png", dpi=100)


if __name__ == "__main__":
    main()
