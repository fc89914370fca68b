"""Writes a workload's files: a short simulated scene, over and over."""

import os
from contextlib import ExitStack
from functools import cache

import numpy as np

from arraylab.arrays import Complexes
from arraylab.simulation.emitters import STEADY, Emitter
from arraylab.simulation.presets import Preset
from arraylab.simulation.recordings import NOISE_AMPLITUDE, Simulation
from arraylab.simulation.scene import draw_emitters, draw_receiver, render
from workload import TINY_SAMPLES, Workload

SCENE_FRAMES, BINS, CROWD, SEED = 48, 2048, 40, 8
INTEGERS = {"ci16_le": ("<i2", 2**15), "ci8": ("i1", 2**12)}  # each type, and its gain


def write(work: Workload) -> None:
    values = _scene(work.antennas, work.band)[..., None].view("<f4")  # [antennas, samples, 2]
    if work.datatype in INTEGERS:
        kind, gain = INTEGERS[work.datatype]
        values = np.rint(values * gain).clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)
    streams = [np.ascontiguousarray(values.swapaxes(0, 1))] if work.interleaved else values
    with ExitStack() as stack:
        for path, stream in zip(work.files, streams, strict=True):
            file = stack.enter_context(open(path, "wb"))
            for start in range(0, work.samples, len(stream)):
                file.write(stream[: work.samples - start].data)
    os.sync()  # Writing back would otherwise compete with the runs.


@cache
def _scene(antennas: int, band: str) -> Complexes:
    if band == "crowded-mid-frame":  # Every signal's start and end must then be timed.
        return np.roll(_scene(antennas, "crowded"), TINY_SAMPLES // 2, axis=1)
    rng = np.random.default_rng(SEED)
    receiver = draw_receiver(rng, Preset.REFERENCE, antennas, BINS)
    if band in ("steady", "packets"):  # One scene, in place of a new one in every frame.
        simulation = Simulation(Preset.PACKETS if band == "packets" else Preset.REFERENCE)
        count = SCENE_FRAMES * TINY_SAMPLES
        return simulation.scene(rng, (SEED,), receiver, count)[0] * NOISE_AMPLITUDE
    frames = []
    for _ in range(SCENE_FRAMES):
        emitters = {
            "reference": draw_emitters(rng, Preset.REFERENCE, receiver, TINY_SAMPLES, BINS),
            "empty": [],
            "crowded": [
                Emitter("psk", 24, rng.uniform(5, 30), STEADY, 1, centre, rng.uniform(-3, 3))
                for centre in np.linspace(-780, 780, CROWD)
            ],
        }[band]
        frames.append(render(rng, receiver, emitters, TINY_SAMPLES, BINS)[0])
    return np.concatenate(frames, axis=1) * NOISE_AMPLITUDE
