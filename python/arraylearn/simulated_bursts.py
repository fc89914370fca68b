"""Makes the autoencoder's data with GNU Radio's own modulators and channel models."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from gnuradio import blocks, channels, digital, gr

from arraylab.arrays import Complexes, Integers
from arraylab.autoencoder import modulations
from arraylab.autoencoder.bursts import BURST_EXAMPLES, BURST_SAMPLES, Bursts

# RadioML's channel. Its clock and carrier wander from zero, so we add offsets to start from.
RATE_HZ, DRIFT_HZ, MAX_CLOCK_HZ, MAX_CARRIER_HZ = 200e3, 0.01, 50, 500
SINUSOIDS, DOPPLER_HZ, RICIAN_K = 8, 1, 4
DELAYS, MAGNITUDES, TAPS = (0, 0.9, 1.7), (1, 0.8, 0.3), 8
MAX_CLOCK_OFFSET = 50e-6
GFSK_INDICES = (0.25, 0.5)  # from RadioML's to GMSK's
SPARE_SYMBOLS = 16  # at each end of a burst, while the filters settle
CHANNEL_DELAY = -5  # samples; the resamplers run ahead


def simulate_bursts(
    modulation: str,
    samples_per_symbol: int,
    examples: int,
    seed: Sequence[int],
    track: Callable[[range], Iterable[int]] = iter,
) -> Bursts:
    count, width = -(-examples // BURST_EXAMPLES), modulations.bits_per_symbol(modulation)
    symbols = BURST_SAMPLES // samples_per_symbol
    clean = np.empty((count, BURST_SAMPLES), np.complex64)
    bits, offsets = np.empty((count, symbols * width), np.uint8), np.empty(count)
    for index in track(range(count)):
        rng = np.random.default_rng([*seed, index])
        sent = rng.integers(2, size=(symbols + 4 * SPARE_SYMBOLS) * width, dtype=np.uint8)
        offsets[index] = rng.uniform(-1, 1) * MAX_CARRIER_HZ / RATE_HZ
        samples = _send(rng, sent, modulation, samples_per_symbol, offsets[index])
        start = round((SPARE_SYMBOLS + rng.uniform(-0.5, 0.5)) * samples_per_symbol)
        burst = samples[start : start + BURST_SAMPLES] * np.exp(2j * np.pi * rng.random())
        clean[index] = burst / np.sqrt(np.mean(np.abs(burst) ** 2))
        bits[index] = sent[SPARE_SYMBOLS * width :][: symbols * width]
    return Bursts(modulation, samples_per_symbol, clean, bits, offsets)


def _send(
    rng: np.random.Generator, bits: Integers, modulation: str, per_symbol: int, offset: float
) -> Complexes:
    """What leaves the channel, from the first symbol's peak on."""
    if modulation == modulations.GFSK:
        sensitivity = np.pi * rng.uniform(*GFSK_INDICES) / per_symbol
        modulator = digital.gfsk_mod(per_symbol, sensitivity, modulations.GAUSSIAN_BT)
        delay = 2.5 * per_symbol - 2
    else:
        points = modulations.CONSTELLATIONS[modulation].tolist()
        constellation = digital.constellation_calcdist(points, [], 4, 1).base()
        modulator = digital.generic_mod(
            constellation, False, per_symbol, False, modulations.ROLL_OFF
        )
        delay = 5.5 * per_symbol**2  # Its pulse is 11 symbols long for each sample a symbol.
    drift = (RATE_HZ, DRIFT_HZ, MAX_CLOCK_HZ, DRIFT_HZ, MAX_CARRIER_HZ)
    fading = (SINUSOIDS, DOPPLER_HZ, True, RICIAN_K, DELAYS, MAGNITUDES, TAPS)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(
        blocks.vector_source_b(np.packbits(bits).tolist() + [0] * 4 * per_symbol),
        modulator,
        channels.dynamic_channel_model(*drift, *fading, 0, int(rng.integers(1, 1 << 24))),
        channels.channel_model(0, offset, 1 + rng.uniform(-1, 1) * MAX_CLOCK_OFFSET),
        sink,
    )
    top.run()
    return np.array(sink.data(), np.complex64)[round(delay) + CHANNEL_DELAY :]
