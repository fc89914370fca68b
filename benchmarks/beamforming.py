"""The beamformer beside informed weights: .venv/bin/python benchmarks/beamforming.py"""

import argparse

import numpy as np
from gnuradio import arraylearn, blocks, gr
from numpy.random import Generator

import plane_waves
from arraylab.arrays import Complexes
from plane_waves import CENTRE, FRAME, RATE, Qpsk, noise

OFFSET, SAMPLES_A_SYMBOL = 0.15, 8
MOST_LIKENESS = 0.7  # of two signatures that count as resolvable
# Each interferer's samples a symbol, and its centre in the wanted signal's widths.
INTERFERERS = {
    "none": None,
    "inside, over half": (16, 0.25),
    "as wide, over half": (8, 0.5),
    "wider, over all": (2, 0.0),
}


def beamform(samples: Complexes, edges: tuple[float, float]) -> Complexes:
    top, sink = gr.top_block(), blocks.vector_sink_c()
    beam = arraylearn.beamformer(len(samples), *edges, RATE, CENTRE)
    for antenna, row in enumerate(samples):
        top.connect(blocks.vector_source_c(row), (beam, antenna))
    top.connect(beam, sink)
    top.run()
    return np.array(sink.data())


def trial(
    rng: Generator, interferer: tuple[int, float] | None, snr_db: float, frames: int
) -> list[tuple[float, float]]:
    """(SINR, BER) of the first antenna, of the beam, and of the informed weights."""
    array, count = plane_waves.irregular(rng), frames * FRAME
    wanted, likeness = Qpsk(rng, count, OFFSET, SAMPLES_A_SYMBOL, snr_db), 1.0
    while likeness > MOST_LIKENESS:
        azimuths = rng.uniform(-180, 180, 2)
        own, other = (array.response(azimuth, np.array([OFFSET]))[:, 0] for azimuth in azimuths)
        likeness = float(abs(np.vdot(own, other)) / np.linalg.norm(own) / np.linalg.norm(other))
    samples, power = wanted.arriving(array, azimuths[0]) + noise(rng, 4, count), 0.0
    if interferer:
        samples_a_symbol, place = interferer
        # One that lies inside has the same power as the wanted signal; the others, its density.
        level = snr_db + 10 * np.log10(max(samples_a_symbol / SAMPLES_A_SYMBOL, 1))
        jammer = Qpsk(rng, count, OFFSET + place * wanted.width, samples_a_symbol, level)
        samples += jammer.arriving(array, azimuths[1])
        shared = min(wanted.edges[1], jammer.edges[1]) - max(wanted.edges[0], jammer.edges[0])
        power = jammer.snr * shared / RATE / wanted.width
    informed = np.linalg.solve(np.eye(4) + power * np.outer(other, other.conj()), own)
    outputs = samples[0], beamform(samples, wanted.edges), informed.conj() @ samples
    return [wanted.demodulate(output) for output in outputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--frames", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print(
        "| Interferer | SNR, dB | SINR of one antenna | Of the beam | Loss: mean | Worst "
        "| BER before | After |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for name, interferer in INTERFERERS.items():
        for snr_db in (0, 10, 20, 30):
            results = [
                trial(rng, interferer, snr_db, arguments.frames) for _ in range(arguments.trials)
            ]
            (before, after, best), (wrong_before, wrong_after, _) = np.transpose(results)
            print(
                f"| {name} | {snr_db} | {before.mean():.1f} | {after.mean():.1f} "
                f"| {np.mean(best - after):.2f} | {np.max(best - after):.2f} "
                f"| {wrong_before.mean():.2g} | {wrong_after.mean():.2g} |"
            )


if __name__ == "__main__":
    main()
