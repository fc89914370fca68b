"""Views of signals to train the encoder on."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from arraylab._core.embed import Viewer
from arraylab.arrays import Complexes
from arraylab.embedding.encoder import Look
from arraylab.embedding.recorded import look_at
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.simulation.draws import chance, complex_noise, from_db, log_uniform, weighted_choice
from arraylab.simulation.modulations import MODULATIONS
from arraylab.simulation.reception import misjudged, receive
from arraylab.training.task import Example

BURSTS_A_TRANSMITTER, TRANSMITTERS_A_JOB = 3, 100
NOISE_SAMPLES = 1 << 20
VIEWS_A_SIGNAL, MAX_STRETCH_CYCLES, MIN_STRETCH_CYCLES, MIN_SNR_DB = 6, 8192, 200, 8
_SHARES = {
    (kind, sender): share
    for kind, modulation in enumerate(MODULATIONS.values())
    for sender, share in modulation.senders.items()
}


@cache
def _noise() -> Complexes:
    """Cutting it from here is far quicker than drawing it for each burst."""
    return complex_noise(np.random.default_rng(0), NOISE_SAMPLES)


def simulated_examples(seed: tuple[int, ...]) -> dict[str, list[Example]]:
    """Some made-up transmitters, each heard several times through different channels."""
    rng, viewer = np.random.default_rng(seed), Viewer(1)

    def transmitter() -> Example:
        (kind, sender), style, boxes = weighted_choice(rng, _SHARES), rng.integers(1 << 62), []
        for _ in range(BURSTS_A_TRANSMITTER):
            count = round(log_uniform(rng, 1500 if chance(rng, 0.85) else 250, 11_000))
            burst = sender(np.random.default_rng(style), rng, count)
            samples, band = receive(rng, burst, _noise())
            boxes.append((samples[None], *band))
        views, periods = viewer.view(boxes)
        scales = [(upper - lower, samples.size) for samples, lower, upper in boxes]
        return {
            "views": views.astype(np.float16),
            "scales": np.log(np.column_stack([scales, periods]) + 1e-9, dtype=np.float32),
            "kind": np.array(kind, np.int16),
        }

    return {"examples": [transmitter() for _ in range(TRANSMITTERS_A_JOB)]}


def recorded_examples(
    recording: Recording, signals: Sequence[Signal], seed: tuple[int, ...]
) -> dict[str, list[Example]]:
    """Each signal as it was found, and then as other antennas and other stretches have it."""
    rng, viewer, examples = np.random.default_rng(seed), Viewer(1), []
    for signal in signals:
        looks = [look_at(recording, signal)]
        looks += [_another_look(rng, recording, signal) for _ in range(VIEWS_A_SIGNAL - 1)]
        views, periods = viewer.view([look[:3] for look in looks])
        if periods.all():
            examples.append({"views": views.astype(np.float16)})
    return {"examples": examples}


def _another_look(rng: np.random.Generator, recording: Recording, signal: Signal) -> Look:
    cycles = signal.sample_count * signal.bandwidth / recording.require_sample_rate()
    share = min(
        max(rng.uniform(0.4, 1.2), MIN_STRETCH_CYCLES / cycles), MAX_STRETCH_CYCLES / cycles, 1
    )
    count = max(int(share * signal.sample_count), 1)
    start = signal.sample_start + int(rng.integers(signal.sample_count - count + 1))
    look = look_at(recording, signal._replace(sample_start=start, sample_count=count))
    antennas = rng.permutation(len(look.samples))[: rng.integers(len(look.samples)) + 1]
    samples = look.samples[antennas]
    if signal.power_dbfs is not None and signal.snr_db > MIN_SNR_DB and chance(rng, 0.6):
        snr_db = rng.uniform(MIN_SNR_DB, min(signal.snr_db, 30))
        added = from_db(signal.power_dbfs - snr_db) - from_db(signal.power_dbfs - signal.snr_db)
        level = np.float32(np.sqrt(added / max(look.upper - look.lower, 1e-6)))
        for antenna in samples:
            antenna += (
                level * _noise()[rng.integers(NOISE_SAMPLES - len(antenna)) :][: len(antenna)]
            )
    return Look(samples, *misjudged(rng, (look.lower, look.upper)))
