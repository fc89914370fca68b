"""How many hops reach a stock demodulator as PDUs, and come out of it with no bit error.

.venv/bin/python benchmarks/hops.py

The scene is like the `packets` preset, but made without the project's simulator, so that the bits
are known. The demodulator is that of examples/demodulate_hops.grc.
"""

from typing import Any, NamedTuple

import numpy as np
import pmt
import scipy.fft
from gnuradio import analog, arraylearn, blocks, digital, gr
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from arraylab.arrays import Complexes
from plane_waves import irregular, noise

RATE, SYMBOL_RATE, SPS = 50e6, 1e6, 4
SYMBOL, PREAMBLE, PAYLOAD, TAIL = 50, 32, 330, 4  # samples; then bits
PACKET_WIDTH, CLEAR_SNR_DB = 16.6e6 / RATE, 15


class Hop(NamedTuple):
    start: int
    centre: float  # Hz
    snr_db: float
    payload: bytes  # a byte for each bit
    covered: bool  # by a wide packet, for a tenth of its time or more


def scene(rng: Generator, antennas: int, count: int) -> tuple[Complexes, list[Hop]]:
    """Three stations send wide packets, and two hoppers land on them half of the time."""
    array, samples = irregular(rng, antennas), noise(rng, antennas, count)
    busy, hops = np.zeros(count, bool), []

    def emitter() -> tuple[Complexes, float]:
        vector = array.response(rng.uniform(-180, 180), np.zeros(1))
        return vector / np.sqrt(np.mean(np.abs(vector) ** 2)), rng.uniform(8, 30)

    stations, start = [emitter() for _ in range(3)], 0
    while (length := int(rng.uniform(3000, 75000))) < count - start:
        vector, snr_db = stations[rng.integers(3)]
        inside = np.abs(scipy.fft.fftfreq(length)) < PACKET_WIDTH / 2
        wave = scipy.fft.ifft(noise(rng, length) * inside, norm="ortho")
        samples[:, start : start + length] += 10 ** (snr_db / 20) * vector * wave
        busy[start : start + length] = True
        start += length + int(2000 + rng.exponential(15000))

    length = (PREAMBLE + PAYLOAD + TAIL) * SYMBOL
    for vector, snr_db in (emitter(), emitter()):
        for start in range(int(rng.integers(2000, 62500)), count - 2 * length, 62500):
            payload, centre = rng.integers(2, size=PAYLOAD, dtype=np.uint8), rng.integers(-16, 17)
            bits = np.r_[np.arange(PREAMBLE) % 2, payload, np.arange(TAIL) % 2]
            # GFSK with an index of 0.5 and a BT of 0.5
            deviation = gaussian_filter1d(np.repeat(bits - 0.5, SYMBOL), 0.265 * SYMBOL) / 2
            wave = np.exp(2j * np.pi * np.cumsum((deviation + centre) / SYMBOL))
            samples[:, start : start + length] += (
                (10 ** (snr_db / 10) / SYMBOL) ** 0.5 * vector * wave
            )
            covered = abs(centre) < 8.8 and busy[start : start + length].mean() > 0.1
            hops.append(Hop(start, centre * 1e6, snr_db, payload.tobytes(), bool(covered)))
    return samples, hops


def pdus_from(samples: Complexes, **settings: Any) -> list[tuple[dict[str, Any], Complexes]]:
    top, store = gr.top_block(), blocks.message_debug()
    extractor = arraylearn.burst_extractor(len(samples), RATE, **settings)
    for port, row in enumerate(samples):
        top.connect(blocks.vector_source_c(row), (extractor, port))
    top.msg_connect(extractor, "pdus", store, "store")
    top.run()
    messages = map(store.get_message, range(store.num_messages()))
    return [(pmt.to_python(pmt.car(each)), pmt.to_python(pmt.cdr(each))) for each in messages]


def demodulate(samples: Complexes) -> bytes:
    top, bits = gr.top_block(), blocks.vector_sink_b()
    top.connect(
        blocks.vector_source_c(samples),
        analog.quadrature_demod_cf(SPS * 2 / np.pi),
        blocks.moving_average_ff(SPS - 1, 1 / (SPS - 1)),
        digital.symbol_sync_ff(digital.TED_GARDNER, SPS, 0.06, 2, 1, 0.005),
        digital.binary_slicer_fb(),
        bits,
    )
    top.run()
    return bytes(bits.data())


def outcomes(samples: Complexes, hops: list[Hop]) -> list[tuple[bool, bool]]:
    """Whether each hop was delivered, and whether it was then demodulated."""
    pdus = pdus_from(samples, output_rate=SPS * SYMBOL_RATE, width=(0.6e6, 1.5e6))
    found = [
        [
            burst
            for row, burst in pdus
            if abs(row["sample_start"] - hop.start) < 4000
            and row["sample_count"] > 12000
            and abs(row["center_frequency"] - hop.centre) < 0.3e6
        ]
        for hop in hops
    ]
    return [
        (bool(own), any(hop.payload in demodulate(burst) for burst in own))
        for hop, own in zip(hops, found, strict=True)
    ]


def main() -> None:
    print("| Antennas | Hops | Count | Delivered | No bit error, at 15 dB or more |")
    print("|--:|---|--:|--:|--:|")
    for antennas in (4, 1):
        rows = []
        for seed in range(2027, 2057):
            samples, hops = scene(np.random.default_rng(seed), antennas, 1 << 20)
            for hop, outcome in zip(hops, outcomes(samples, hops), strict=True):
                rows.append((hop.covered, hop.snr_db >= CLEAR_SNR_DB, *outcome))
        covered, clear, delivered, right = np.array(rows).T
        for name, some in (("All", covered | True), ("Alone", ~covered), ("On a packet", covered)):
            print(
                f"| {antennas} | {name} | {some.sum()} | {delivered[some].mean():.1%} "
                f"| {right[some & clear & delivered].mean():.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
