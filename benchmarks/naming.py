"""Scores naming from a few labels, beside expert features with a linear discriminant.

.venv/bin/python benchmarks/naming.py modulations [--bursts 60] [--seed 1]
.venv/bin/python benchmarks/naming.py devices FOLDER     captures named DEVICE_N, with no labels
.venv/bin/python benchmarks/naming.py live               on an idle machine

A burst that the detector misses, or that is called unknown, counts as an error.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import expert_features
import other_simulator
from arraylab import Recording, Signal, detect, open_recording
from arraylab.arrays import Floats, Integers
from arraylab.detection.labels import signal_boxes
from arraylab.detection.scoring import match
from arraylab.embedding.encoder import Described, SignalEncoder
from arraylab.embedding.recorded import describe_rows
from arraylab.naming.classes import Classes, open_classes
from arraylab.naming.fitting import learn
from arraylab.recording import find_recordings
from arraylab.signals import UNKNOWN

DRAWS, LABELS, POOL, SURE, MIN_IOU = 20, 5, 30, 0.9, 0.001
FAMILIES = {"BPSK": "psk", "QPSK": "psk", "16-QAM": "qam", "GFSK": "fsk", "4-FSK": "fsk"}
LIVE_SECONDS = 20


class Bursts(NamedTuple):
    kinds: Integers
    ours: Described  # A burst that was missed is silent.
    rival: Floats


def gather(rows: Sequence[tuple[int, Recording, Signal | None]], encoder: SignalEncoder) -> Bursts:
    ours, rival = [], []
    for _, recording, signal in rows:
        rate, centre = recording.require_sample_rate(), recording.captures[0].frequency or 0
        box = signal or Signal(0, 256, centre, centre + rate / 4, 0, 0)
        ours.append(describe_rows(recording, [box], encoder))
        ours[-1].scales[:] *= signal is not None
        edges = box.freq_lower_edge - centre, box.freq_upper_edge - centre
        samples = recording.read(box.sample_start, box.sample_count)
        rival.append(expert_features.features(samples, Signal(0, box[1], *edges, 1, 0), rate))
    return Bursts(np.array([row[0] for row in rows]), Described.joined(ours), np.array(rival))


def nearest_row(recording: Recording, truth: Signal, rows: Sequence[Signal]) -> Signal | None:
    _, found, _ = match(signal_boxes(recording, [truth]), signal_boxes(recording, rows), MIN_IOU)
    return rows[found[0]] if len(found) else None


def draw(rng: np.random.Generator, kinds: Integers, count: int) -> Integers:
    groups = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
    return np.concatenate([rng.choice(group, count, replace=False) for group in groups])


def taught(examples: Described, kinds: Integers, encoder: SignalEncoder) -> Classes:
    """Each kind's name is its number."""
    present, numbered = np.unique(kinds, return_inverse=True)
    return learn(list(map(str, present)), examples, numbered, encoder).classes


def called(classes: Classes, asked: Described) -> tuple[Integers, Floats]:
    """Unknown is -1."""
    names, chances = zip(*classes.name(asked), strict=True)
    return np.array([-1 if name == UNKNOWN else int(name) for name in names]), np.array(chances)


def simulated(
    seed: Sequence[int], count: int, antennas: int
) -> list[tuple[int, Recording, Signal]]:
    rng, kinds = np.random.default_rng(seed), list(enumerate(other_simulator.KINDS)) * count
    scenes = ((kind, other_simulator.scene(rng, name, antennas)) for kind, name in kinds)
    rate = other_simulator.RATE
    return [(kind, open_recording(s.samples, sample_rate=rate), s.truth) for kind, s in scenes]


def modulation_figures(antennas: int, bursts: int, seed: int) -> dict[str, float]:
    encoder, rng = SignalEncoder(), np.random.default_rng(seed)
    pool = gather(simulated((seed, antennas, 0), POOL, antennas), encoder)
    test = simulated((seed, antennas, 1), bursts, antennas)
    true = gather(test, encoder)
    found = gather([(k, r, nearest_row(r, box, detect(r))) for k, r, box in test], encoder)
    is_found, truth = ~found.ours.is_silent, true.kinds
    draws = []
    for number in range(DRAWS):
        labelled = draw(rng, pool.kinds, LABELS)
        kinds = pool.kinds[labelled]
        classes = taught(pool.ours.pick(labelled), kinds, encoder)
        answers, chances = called(classes, found.ours)
        rival = [
            expert_features.best_answers(pool.rival[labelled], kinds, each.rival, truth)
            for each in (true, found)
        ]
        # Each kind takes its turn at not being taught, with another.
        untaught = [number % 10, (number + rng.integers(1, 10)) % 10]
        fewer = labelled[~np.isin(kinds, untaught)]
        others, sure = called(taught(pool.ours.pick(fewer), pool.kinds[fewer], encoder), found.ours)
        is_new = np.isin(truth, untaught)
        right = np.where(is_new, others < 0, others == truth)
        draws.append(
            {
                "Errors from `detect`'s boxes": np.mean(answers != truth),
                "... of which, missed by the detector": np.mean(~is_found),
                "... of which, called unknown": np.mean((answers < 0) & is_found),
                "Errors from the true boxes": np.mean(called(classes, true.ours)[0] != truth),
                "Expert features, from the true boxes": np.mean(rival[0] != truth),
                "Expert features, from `detect`'s boxes": np.mean((rival[1] != truth) | ~is_found),
                "Rows at 0.9 or more": np.mean(chances >= SURE),
                "... that are right": np.mean((answers == truth)[chances >= SURE]),
                "Two kinds not taught: those called unknown": np.mean(
                    others[is_new & is_found] < 0
                ),
                "... and the taught called unknown": np.mean(others[~is_new & is_found] < 0),
                "... and right among all rows at 0.9 or more": np.mean(right[sure >= SURE]),
            }
        )
    families = np.array([FAMILIES.get(name, name.lower()) for name in other_simulator.KINDS])
    shipped = [name for name, _ in open_classes("shipped").name(found.ours)]
    return {key: float(np.mean([each[key] for each in draws])) for key in draws[0]} | {
        "Wrong family from `--classes shipped`": float(np.mean(families[truth] != shipped))
    }


def modulations(bursts: int, seed: int) -> None:
    one, four = (modulation_figures(antennas, bursts, seed) for antennas in (1, 4))
    print("| Simulated | One antenna | Four |\n|---|--:|--:|")
    for key in one:
        print(f"| {key} | {one[key]:.1%} | {four[key]:.1%} |")


def devices(folder: Path, encoder: SignalEncoder) -> None:
    """Two folders of one maker may hold the same model, so it is also scored on the first alone."""
    captures: dict[str, list[Recording]] = {}
    for recording in find_recordings([folder]):
        captures.setdefault(Path(recording.name).stem.rpartition("_")[0], []).append(recording)
    groups = {name: group for name, group in captures.items() if len(group) > 1}
    makers = {name.rpartition("-")[0]: groups[name] for name in sorted(groups, reverse=True)}
    for title, chosen in (("Every folder", groups), ("One folder a maker", makers)):
        print(f"{title}: {device_figures(list(chosen.values()), encoder)}")


def device_figures(groups: Sequence[Sequence[Recording]], encoder: SignalEncoder) -> str:
    """Each capture's burst is its row with the most energy. One capture of each device teaches."""
    rows = []
    for kind, group in enumerate(groups):
        for recording in group:
            signals = [signal for signal in detect(recording) if not signal.line]
            rows.append((kind, recording, max(signals, key=lambda s: s.energy, default=None)))
    bursts, rng, draws = gather(rows, encoder), np.random.default_rng(0), []
    for _ in range(DRAWS):
        labelled = draw(rng, bursts.kinds, 1)
        asked, kinds = np.setdiff1d(range(len(rows)), labelled), bursts.kinds[labelled]
        classes, truth = taught(bursts.ours.pick(labelled), kinds, encoder), bursts.kinds[asked]
        answers, chances = called(classes, bursts.ours.pick(asked))
        rival = expert_features.best_answers(
            bursts.rival[labelled], kinds, bursts.rival[asked], truth
        )
        sure = chances >= SURE
        draws.append(
            [answers == truth, answers < 0, rival == truth, sure, sure & (answers == truth)]
        )
    right, unknown, rival, sure, sure_and_right = np.mean(draws, axis=(0, 2))
    return (
        f"{len(labelled)} devices, {len(asked)} other captures: {right:.0%} right and "
        f"{unknown:.0%} unknown; expert features {rival:.0%} right. {sure:.0%} are at 0.9 or "
        f"more, and {sure_and_right / max(sure, 1e-9):.0%} of those are right."
    )


def live(seconds: float) -> None:
    from gnuradio import arraylearn, gr

    print("| 4 x 50 MS/s of `packets` | Rows a second | Frames skipped | CPU, cores |")
    print("|---|--:|--:|--:|")
    for title, classes in (("Detecting", ""), ("Naming every row", "shipped")):
        top, counts = gr.top_block(), list[int]()
        source = arraylearn.simulated_source(4, 50e6, traffic="packets")
        detector = arraylearn.signal_detector(4, classes=classes)
        detector.listen("signals", lambda rows, counts=counts: counts.append(len(rows)))
        for port in range(4):
            top.connect((source, port), (detector, port))
        top.start()
        began = time.process_time()
        time.sleep(seconds)
        cores = (time.process_time() - began) / seconds
        top.stop()
        top.wait()
        skipped = detector.frames_skipped()
        print(f"| {title} | {sum(counts) / seconds:,.0f} | {skipped:,} | {cores:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=("modulations", "devices", "live"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--bursts", type=int, default=60, help="of each kind, to be named")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--encoder", default="", help="for devices")
    parser.add_argument("--seconds", type=float, default=LIVE_SECONDS)
    arguments = parser.parse_args()
    if arguments.test == "modulations":
        modulations(arguments.bursts, arguments.seed)
    elif arguments.test == "devices":
        devices(arguments.folder, SignalEncoder(arguments.encoder))
    else:
        live(arguments.seconds)


if __name__ == "__main__":
    main()
