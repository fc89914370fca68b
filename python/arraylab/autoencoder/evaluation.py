"""Scores autoencoders from their bytes, beside the uncompressed signal and classical coders."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from arraylab.arrays import Complexes
from arraylab.autoencoder.bursts import EXAMPLE_SAMPLES, Bursts
from arraylab.autoencoder.classical import Transform, tuned_coders
from arraylab.autoencoder.coders import Autoencoder
from arraylab.autoencoder.demodulator import demodulate

UNCOMPRESSED = "uncompressed"
TUNING_BURSTS = 128
EDGE_SAMPLES = 64  # at each end of a burst, where its stream starts and stops, go unscored
LEVEL_SPREAD_DB = 40


@dataclass(frozen=True)
class Score:
    coder: str
    settings: str
    snr_to_input_db: float | None  # how near it is to what the coder was given
    # The rest need the truth, which a recording lacks.
    input_snr_db: float | None = None
    snr_db: float | None = None  # how near it is to the signal without its noise
    evm: float | None = None
    ber: float | None = None
    spoilt_bursts: float | None = None  # the share that hold an error
    bits: int | None = None


def bits_per_example(model: Autoencoder) -> int:
    return model.card.bits * EXAMPLE_SAMPLES // model.card.hop


def score_bursts(models: Mapping[str, Autoencoder], bursts: Bursts, snr_db: float) -> list[Score]:
    """Each burst reaches the coders at a level of its own."""
    received, split = bursts.received(snr_db, seed=0), _tuning_count(bursts.clean)
    decibels = np.random.default_rng(1).uniform(-1, 1, (len(received), 1)) * LEVEL_SPREAD_DB
    levels = (10 ** (decibels / 20)).astype(np.float32)

    def through(coder: Transform, rows: slice) -> Complexes:
        return coder(received[rows] * levels[rows]) / levels[rows]

    def error(coder: Transform) -> float:
        return -snr(through(coder, slice(split // 2, split)), bursts.clean[split // 2 : split])

    scores, scored = [], slice(split, None)
    coders = _coders(models, received[: split // 2] * levels[: split // 2], error)
    for name, settings, coder in ((UNCOMPRESSED, "", lambda samples: samples), *coders):
        rebuilt = through(coder, scored)
        bits, errors, evm, spoilt = demodulate(rebuilt, bursts[scored])
        to_input = None if name == UNCOMPRESSED else snr(rebuilt, received[scored])
        to_clean = snr(rebuilt, bursts.clean[scored])
        scores.append(
            Score(name, settings, to_input, snr_db, to_clean, evm, errors / bits, spoilt, bits)
        )
    return scores


def score_stretches(models: Mapping[str, Autoencoder], stretches: Complexes) -> list[Score]:
    split = _tuning_count(stretches)
    # The stretches are in time order, so a draw lets the classical coders see every part.
    order = np.random.default_rng(0).permutation(len(stretches))
    fitting, choosing, scored = np.split(stretches[order], [split // 2, split])
    coders = _coders(models, fitting, lambda coder: -snr(coder(choosing), choosing))
    return [Score(name, settings, snr(coder(scored), scored)) for name, settings, coder in coders]


def snr(rebuilt: Complexes, true: Complexes) -> float:
    kept = np.s_[:, EDGE_SAMPLES:-EDGE_SAMPLES]
    power, error = (
        np.mean(np.abs(part[kept]) ** 2, dtype=float) for part in (true, rebuilt - true)
    )
    return float(10 * np.log10((power + 1e-30) / (error + 1e-30)))


def rebuild(model: Autoencoder, bursts: Complexes) -> Complexes:
    rebuilt = np.stack([model(burst) for burst in bursts])
    if model.card.arch == "paper":  # Its code has no level, so it gets each example's for free.
        power = np.mean(np.abs(bursts.reshape(len(bursts), -1, EXAMPLE_SAMPLES)) ** 2, axis=2)
        rebuilt *= np.repeat(np.sqrt(power), EXAMPLE_SAMPLES, axis=1)
    return rebuilt


def _tuning_count(bursts: Complexes) -> int:
    return min(len(bursts) // 2, TUNING_BURSTS)


def _coders(
    models: Mapping[str, Autoencoder], fitting: Complexes, error: Callable[[Transform], float]
) -> Iterator[tuple[str, str, Transform]]:
    for name, model in models.items():
        yield name, f"{model.card.arch} architecture", partial(rebuild, model)
    bits = bits_per_example(next(iter(models.values())))
    for name, coder in tuned_coders(fitting, bits, error).items():
        yield name, coder.settings, coder
