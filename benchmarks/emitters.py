"""How well a survey groups and describes emitters, and notices a new one.

.venv/bin/python benchmarks/emitters.py [grouping] [newcomer] [--seed N] [--keep FOLDER]

The scenes come from the project's simulator, and from stations.py, which shares no code with it.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

import arraylab
import stations
from arraylab.arrays import Floats, Integers
from arraylab.detection.scoring import USUAL_IOU, match
from arraylab.simulation.presets import Preset
from arraylab.simulation.recordings import Simulation
from plane_waves import FRAME, irregular

if TYPE_CHECKING:
    from arraylab.surveying.findings import Survey

FAMILIES = {"packets": (50e6, 32), "slots": (4e6, 6), "pulses": (50e6, 8)}  # rate, frames
MISMATCHES = np.geomspace(1e-3, 0.5, 12)  # that the baseline may choose from, for each family
BOX = ("sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge")


class Truth(NamedTuple):
    boxes: Floats
    emitters: Integers

    @classmethod
    def of(cls, meta: Path) -> "Truth":
        labels = json.loads(meta.read_text())["annotations"]
        labels = [each for each in labels if "arraylearn:emitter" in each]
        boxes = np.array([[each[f"core:{name}"] for name in BOX] for each in labels], float)
        boxes[:, 1] += boxes[:, 0]
        return cls(boxes, np.array([each["arraylearn:emitter"] for each in labels]))

    def rows_in(self, found: "Survey") -> Integers:
        """Each burst's row, or -1."""
        boxes = np.column_stack([found.signals[name] for name in BOX])
        boxes[:, 1] += boxes[:, 0]
        bursts, rows, _ = match(self.boxes, boxes, USUAL_IOU)
        result = np.full(len(self.boxes), -1)
        result[bursts] = rows
        return result


def scenes(folder: Path, family: str, simulator: str, seed: int, count: int) -> Iterator[Path]:
    rate, frames = FAMILIES[family]
    for index in range(count):
        base = folder / f"{family}-{simulator}-{seed}-{index}"
        if (meta := base.with_suffix(".sigmf-meta")).exists():
            yield meta
        elif simulator == "own":
            simulation = Simulation(
                Preset(family), 4, frames, frames, sample_rate=rate, datatype="ci16_le"
            )
            yield simulation.write(base, (seed, index))
        else:
            rng = np.random.default_rng((seed, index))
            cast = getattr(stations, family)(rng)
            yield stations.write_scene(base, rng, irregular(rng), cast, rate, frames * FRAME / rate)


def pairs(*keys: Integers) -> int:
    """How many pairs agree in every key."""
    counts = np.unique(np.stack(keys), axis=1, return_counts=True)[1]
    return int(np.sum(counts * (counts - 1) // 2))


def pairwise_f1(truth: Integers, groups: Integers) -> float:
    return 2 * pairs(truth, groups) / max(pairs(truth) + pairs(groups), 1)


def by_direction(found: "Survey") -> list[Integers]:
    """The baseline: average linkage of the steering vectors, cut at each of `MISMATCHES`."""
    (vectors,) = found.vectors
    apart = np.maximum(1 - np.abs(vectors @ vectors.conj().T) ** 2, 0)
    tree = linkage(apart[np.triu_indices(len(apart), 1)], "average")
    return [fcluster(tree, cut, "distance") for cut in MISMATCHES]


def description_errors(
    truth: Truth, rows: Integers, found: "Survey", rate: float
) -> Iterator[tuple[float, float]]:
    """For each true emitter, the relative errors of its airtime and any regular interval.

    It is compared with the listed emitter that has most of its rows.
    """
    for number in np.unique(truth.emitters):
        starts, ends = truth.boxes[truth.emitters == number, :2].T / rate
        steps = np.diff(starts)
        period = steps.mean() if len(steps) > 3 and np.ptp(steps) < 0.01 * steps.mean() else np.nan
        if not len(own := rows[(truth.emitters == number) & (rows >= 0)]):
            yield -1, -period / period
            continue
        emitter = found.emitters[np.bincount(found.signals["emitter"][own]).argmax() - 1]
        yield emitter.airtime_s / np.sum(ends - starts) - 1, (emitter.interval_s or 0) / period - 1


def grouping(folder: Path, seed: int, count: int) -> None:
    print(
        "| Family | Simulator | F1 of the bursts found (worst scene) | By direction alone "
        "| F1 with missed and false rows | Emitters listed, of true "
        "| Airtime: median error; within 2% | Interval: median error; within 2% |"
    )
    for family, (rate, _) in FAMILIES.items():
        for simulator in ("own", "other"):
            scores, baselines, errors, listed, true = [], [], list[tuple[float, float]](), 0, 0
            for meta in scenes(folder, family, simulator, seed, count):
                truth, found = Truth.of(meta), arraylab.survey(meta)
                rows, groups = truth.rows_in(found), found.signals["emitter"]
                senders, hits = truth.emitters[rows >= 0], rows[rows >= 0]
                strict = 2 * pairs(senders, groups[hits]) / (pairs(truth.emitters) + pairs(groups))
                scores.append((pairwise_f1(senders, groups[hits]), strict))
                baselines.append([pairwise_f1(senders, each[hits]) for each in by_direction(found)])
                errors += description_errors(truth, rows, found, rate)
                listed += sum(not e.doubtful and e.kind != "line" for e in found.emitters)
                true += len(set(truth.emitters))
            (f1, strict), worst = np.mean(scores, axis=0), min(scores)[0]
            described = " | ".join(map(_summary, np.abs(errors).T))
            print(
                f"| {family} | {simulator} | {f1:.3f} ({worst:.2f}) "
                f"| {np.mean(baselines, axis=0).max():.3f} | {strict:.3f} | {listed} of {true} "
                f"| {described} |",
                flush=True,
            )


def _summary(errors: Floats) -> str:
    errors = errors[np.isfinite(errors)]
    return f"{np.median(errors):.2%}; {np.count_nonzero(errors <= 0.02)} of {len(errors)}"


def newcomer(folder: Path, seed: int, trials: int) -> None:
    """Twenty emitters are surveyed, and then again, on other samples, with one more."""
    hits, alarms, others = 0, [], 0
    for trial in range(trials):
        rng = np.random.default_rng((seed, trial, 1))
        cast, array = stations.neighbourhood(rng), irregular(rng)
        cast.append(cast.pop(rng.integers(len(cast))))
        metas = [folder / f"{day}-{seed}-{trial}.sigmf-meta" for day in ("before", "after")]
        for meta, present in zip(metas, (cast[:-1], cast), strict=True):
            if not meta.exists():
                stations.write_scene(meta.with_suffix(""), rng, array, present, 10e6, 0.05)
        with TemporaryDirectory() as baseline:
            arraylab.survey(metas[0], baseline)
            found = arraylab.survey(metas[1], baseline=baseline)
        truth = Truth.of(metas[1])
        rows = truth.rows_in(found)[truth.emitters == len(cast) - 1]
        groups = found.signals["emitter"][rows[rows >= 0]].tolist()
        new = [each.emitter for each in found.changes or () if each.change == "new"]
        hit = any(2 * groups.count(each.emitter) > each.bursts for each in new)
        hits, others = hits + hit, others + len(found.changes or ()) - len(new)
        alarms.append(len(new) - hit)
    print(
        f"The new emitter was found in {hits} of {trials} trials. Others called new: "
        f"{sum(alarms)} in all, and at most {max(alarms)} a trial. Called moved or gone: {others}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["grouping", "newcomer"])
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--scenes", type=int, default=10, help="of each family and simulator")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder in which scenes are kept for next time")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (folder := given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        if "grouping" in given.parts:
            grouping(folder, given.seed, given.scenes)
        if "newcomer" in given.parts:
            newcomer(folder, given.seed, given.trials)


if __name__ == "__main__":
    main()
