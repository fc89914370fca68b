"""Made-up remote controls and sensors, each with a line code and a packet of its own.

The arguments are as in `modulations`, but a packet takes as many samples as it needs.
"""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, log_uniform, phasor

MAX_SAMPLES = 45_000

Runs = list[float]  # in chips: positive while it is on, and negative while it is off


def gaussian_smoothed(values: Floats, deviation: float) -> Floats:
    if deviation < 0.3:
        return values
    if deviation < 4:
        reach = min(round(3 * deviation) + 1, (len(values) - 1) // 2)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
        return np.convolve(values, (kernel / kernel.sum()).astype(values.dtype), "same")
    for _ in range(2):
        values = uniform_filter1d(values, round(2.45 * deviation))
    return values


def _line_code(style: Generator, plain_share: float) -> tuple[Runs, Runs]:
    """What a zero and a one look like."""
    long = style.choice([2, 3, style.uniform(1.5, 4.5)])
    gap = style.choice([1, 2, 4, log_uniform(style, 0.7, 10)])
    if chance(style, plain_share):
        return [-1], [1]
    codes: list[tuple[Runs, Runs]] = [
        ([1, -1], [-1, 1]),  # Manchester
        ([1, -long], [long, -1]),  # pulse width, at a fixed rate
        ([1, -gap], [long, -gap]),  # pulse width, with a fixed gap
        ([1, -gap], [1, -gap * long]),  # pulse position
        ([1, -long, 1, -long], [1, -long, long, -1]),  # three-state encoders
        ([1, -1, 1, -1 - long], [1, -1 - long, 1, -1]),
        ([1, -1], [long, -long]),
    ]
    return codes[style.choice(len(codes), p=[0.24, 0.24, 0.13, 0.22, 0.08, 0.05, 0.04])]


def _keys(
    style: Generator, data: Generator, chip: float, plain_share: float
) -> tuple[Floats, Floats]:
    """The key's state at each sample, and whether a packet is then being sent."""
    code, bits = _line_code(style, plain_share), round(log_uniform(style, 12, 160))
    word = style.random(bits) < style.uniform(0.25, 0.75)
    changing = style.random(bits) < style.choice([0, 0.15, 0.4, 1])
    word = np.where(changing, data.random(bits) < 0.5, word)
    tick = style.choice([1, 1, log_uniform(style, 1, 5)])
    preamble = [tick, -tick] * round(log_uniform(style, 2, 32)) * chance(style, 0.45)
    sync = [log_uniform(style, 1, 16), -log_uniform(style, 1, 16)] * chance(style, 0.45)
    packet = [*preamble, *sync, *(run for bit in word.tolist() for run in code[bit]), 1]
    pause, repeats = log_uniform(style, 3, 80), round(log_uniform(style, 1, 12))
    if chance(data, 0.45):  # The button is let go, or the detector parts the repeats.
        repeats = 1 if chance(data, 0.2 + 0.5 * (pause > 30)) else data.integers(1, repeats + 1)
    runs = np.tile([*packet, -pause], repeats)[:-1]
    is_pause = np.tile(np.arange(len(packet) + 1) == len(packet), repeats)[:-1]
    bias = style.normal(0, 0.08) * chance(style, 0.6) + data.normal(0, 0.015)
    jitter = log_uniform(style, 0.002, 0.05) * data.standard_normal(len(runs))
    ends = np.cumsum(np.abs(runs)) + (runs > 0) * (np.roll(runs, -1) < 0) * bias + jitter
    ends = np.maximum.accumulate(np.rint(ends * chip * data.normal(1, 0.015)).clip(0, MAX_SAMPLES))
    lengths = np.diff(ends, prepend=0).astype(int)
    keys, sending = (np.repeat(each.astype(np.float32), lengths) for each in (runs > 0, ~is_pause))
    return keys, sending


def on_off_packets(style: Generator, data: Generator, count: int) -> Complexes:
    """A cheap oscillator is pulled by its own keying, drifts, and never quite goes off."""
    chip = log_uniform(style, 6, 70)
    rise = log_uniform(style, 0.4, chip / 5)
    leak = log_uniform(style, 0.005, 0.15) * chance(style, 0.15)
    pull = style.normal() * log_uniform(style, 0.002, 0.08) * chance(style, 0.5)
    settling, coherent = chip * log_uniform(style, 0.05, 2), chance(style, 0.4)
    keys, _ = _keys(style, data, chip, 0.08)
    time = np.arange(len(keys), dtype=np.float32)
    switched_on = np.maximum.accumulate(time * (1 - keys))
    decay = np.exp(np.maximum((switched_on - time) / np.float32(settling), -20))
    drift = data.normal() * log_uniform(data, 1e-4, 0.02) * chance(data, 0.4) / len(keys)
    turns = pull * settling * decay + drift * time**2 / 2
    if not coherent:
        turns += data.random(251, np.float32)[switched_on.astype(int) % 251]
    overshoot = style.uniform(-0.5, 0.8) * chance(style, 0.25)
    envelope = keys * (1 + np.float32(overshoot) * decay)
    burst = envelope * phasor(turns) + np.float32(leak)
    return gaussian_smoothed(burst.real, rise) + np.complex64(1j) * gaussian_smoothed(
        burst.imag, rise
    )


def on_off_stream(style: Generator, data: Generator, count: int) -> Complexes:
    chip = round(log_uniform(style, 5, 24))
    keys = np.repeat(data.random(max(round(count / chip * data.uniform(1, 3)), 30)) < 0.5, chip)
    rise = log_uniform(style, 0.3, chip / 3)
    return gaussian_smoothed(keys.astype(np.float32), rise).astype(np.complex64)


def fsk_packets(style: Generator, data: Generator, count: int) -> Complexes:
    index = log_uniform(style, 0.9, 25)
    chip = 4.5 * (index + 1)
    rise, idles = chip * log_uniform(style, 0.01, 0.25), chance(style, 0.3)
    lead = round(chip * log_uniform(style, 2, 40)) * chance(style, 0.3)
    keys, sending = _keys(style, data, chip, 0.55)
    keys = np.pad(keys, (lead, 0), constant_values=style.choice([0, 0.5, 1]))
    sending = np.pad(np.maximum(sending, idles), (lead, 0), constant_values=1)
    frequency = gaussian_smoothed(keys - 0.5, rise) * np.float32(index / chip)
    return sending * phasor(np.cumsum(frequency, dtype=np.float64))
