"""From named examples to classes, with cross-validation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Floats, Integers
from arraylab.embedding.encoder import Described, SignalEncoder
from arraylab.naming.classes import Classes, Prototypes, Verdict
from arraylab.naming.kernels import PART_STARTS, TRANSMITTER_SPREADS, points_of

FOLDS, MAX_EXEMPLARS = 5, 100
# A kind is expected to have one modulation, and any transmitter, width, length and pace.
KIND_SPREADS = np.array([0.05, 0.5, 1, 1, 1])
MIN_SPREADS = np.array([0.01, 0.05, 0.01, 0.01, 0.003])
PRIOR_EXAMPLES = 4  # A spread that is expected counts as much as this many that are measured.
EXEMPLARS_SHARE = 0.5
UNKNOWN_SHARE = 0.035  # of the examples that are held out
IMPOSTORS_SHARE, GAP_SHARE = 0.85, 0.3
USUAL_THRESHOLD, THRESHOLD_LIMITS = 4.0, (-10.0, 20.0)
USUAL_TEMPERATURE, TEMPERATURES = 2.0, np.geomspace(1, 8, 13)
UNTESTED = Verdict(USUAL_THRESHOLD, 4.5)  # One example of each kind tells nothing of their spread.


class Lesson(NamedTuple):
    """What `teach` gives.

    Attributes:
        classes: For `detect`. `classes.save(path)` writes them, and `classes.names` lists them.
        counts: How many examples each kind had.
        confusion: [kinds, kinds + 1]. What each kind's examples were called, with "unknown"
            last, by classes that had not seen them. A kind with one example has a row of zeros.
    """

    classes: Classes
    counts: Integers
    confusion: Integers


def fit_kinds(points: Floats, kinds: Integers) -> Prototypes:
    """A signal of a kind is either from the transmitter of one example, or from the whole kind."""
    groups = [points[kinds == kind] for kind in range(kinds.max() + 1)]
    centres, spreads = _centres_and_spreads(groups)
    rows = []
    for kind, group in enumerate(groups):
        rows.append((kind, centres[kind], spreads[kind], 1 - EXEMPLARS_SHARE))
        exemplars = group[:: -(-len(group) // MAX_EXEMPLARS)]
        own = np.minimum(TRANSMITTER_SPREADS, 2 * spreads[kind])
        rows += [(kind, point, own, EXEMPLARS_SHARE / len(exemplars)) for point in exemplars]
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    return Prototypes._make([*columns, np.ones(len(PART_STARTS))])


def fit_families(points: Floats, modulations: Integers, families: Integers) -> Prototypes:
    """A prototype for each modulation, in which only the modulation's part has a say."""
    present = np.unique(modulations)
    present = present[np.argsort(families[present], kind="stable")]
    centres, spreads = _centres_and_spreads([points[modulations == each] for each in present])
    kinds = families[present]
    return Prototypes(
        kinds, centres, spreads, 1 / np.bincount(kinds)[kinds], np.eye(len(PART_STARTS))[0]
    )


def learn(
    names: Sequence[str], examples: Described, kinds: Integers, encoder: SignalEncoder
) -> Lesson:
    """`kinds` index `names`, and each must have an example."""
    points = points_of(examples)
    scores, tested = cross_validate(
        kinds, lambda kept: fit_kinds(points[kept], kinds[kept]), points
    )
    verdict = calibrate(scores, kinds[tested])
    confusion = np.zeros((len(names), len(names) + 1), int)
    np.add.at(confusion, (kinds[tested], verdict(scores)[0]), 1)
    classes = Classes(tuple(names), fit_kinds(points, kinds), verdict, encoder)
    return Lesson(classes, np.bincount(kinds), confusion)


def cross_validate(
    kinds: Integers, fit: Callable[[Integers], Prototypes], points: Floats
) -> tuple[Floats, Integers]:
    """The scores of the examples that can be held out, and which those are."""
    counts, folds = np.bincount(kinds), np.full(len(kinds), -1)
    for kind in np.flatnonzero(counts > 1):
        # Neighbours are often repeats of one another, so they are held out together.
        folds[kinds == kind] = np.arange(counts[kind]) * FOLDS // counts[kind]
    scores = np.empty((len(kinds), len(counts)))
    for fold in np.unique(folds[folds >= 0]):
        scores[folds == fold] = fit(np.flatnonzero(folds != fold)).scores(points[folds == fold])
    return scores[folds >= 0], np.flatnonzero(folds >= 0)


def calibrate(scores: Floats, kinds: Integers) -> Verdict:
    """From the scores of examples that were held out. With few, the usual values hold."""
    if not len(scores):
        return UNTESTED
    threshold = _threshold(scores, kinds)
    logits = (scores - scores.max(axis=1, keepdims=True)) / TEMPERATURES[:, None, None]
    chances = np.exp(logits[:, np.arange(len(kinds)), kinds]) / np.exp(logits).sum(axis=2)
    # An example may be named wrongly, and must not then weigh without limit.
    losses = (
        -np.log(chances + 0.003).sum(axis=1) + 4 * np.log(TEMPERATURES / USUAL_TEMPERATURE) ** 2
    )
    return Verdict(threshold, TEMPERATURES[losses.argmin()])


def _threshold(scores: Floats, kinds: Integers) -> float:
    """Under nearly all of the examples, and if there is room, a little over the impostors.

    An example's best score among the other kinds is what it would get if its own were not taught.
    """
    rank = UNKNOWN_SHARE * (len(scores) + 1) - 1
    genuine = np.interp(rank, np.arange(len(scores)), np.sort(scores.max(axis=1)))
    others = np.where(np.arange(scores.shape[1]) == kinds[:, None], -np.inf, scores).max(axis=1)
    impostors = max(np.quantile(others, IMPOSTORS_SHARE), USUAL_THRESHOLD)
    threshold = min(genuine, impostors + GAP_SHARE * (genuine - impostors))
    return float(np.clip(threshold, *THRESHOLD_LIMITS))


def _centres_and_spreads(groups: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Each group's spreads are shrunk towards those of all, and theirs towards the usual ones."""
    centres = np.array([group.mean(axis=0) for group in groups])
    freedom = np.array([[len(group) - 1] for group in groups])
    totals = np.zeros((len(groups), len(PART_STARTS)))
    for total, group, centre in zip(totals, groups, centres, strict=True):
        if (count := len(group)) > 1:
            squares = np.add.reduceat((group - centre) ** 2, PART_STARTS, axis=1)
            # The mean of the roots is less swayed by one odd example.
            typical = np.sqrt(squares).mean(axis=0) ** 2 * count / (count - 1)
            total += (count - 1) * np.log(typical + MIN_SPREADS)
    pooled = totals.sum(axis=0) + PRIOR_EXAMPLES * np.log(KIND_SPREADS)
    pooled /= freedom.sum() + PRIOR_EXAMPLES
    spreads = np.exp((totals + PRIOR_EXAMPLES * pooled) / (freedom + PRIOR_EXAMPLES))
    return centres, spreads * (1 + 1 / (freedom + 1))
