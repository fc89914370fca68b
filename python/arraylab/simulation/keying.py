"""Waveforms with a structure in time: packets, pulses, speech and pictures.

Each fills `count` samples, and takes its pace as a number of chips, or of cycles of its
bandwidth, over them. Their true edges are measured afterwards.
"""

from collections.abc import Callable

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, log_uniform, phasor
from arraylab.simulation.waveforms import audio, hold, with_cyclic_prefix

Keying = Callable[[Generator, float, int], Complexes]


def on_off_packet(rng: Generator, chips: float, count: int) -> Complexes:
    """As remote controls and sensors send. A cheap oscillator is pulled by its own keying."""
    rise, leak = log_uniform(rng, 0.002, 0.6), log_uniform(rng, 0.003, 0.1) * chance(rng, 0.15)
    pull = rng.normal() * log_uniform(rng, 0.05, 60) * chance(rng, 0.5)
    drift = rng.normal() * log_uniform(rng, 0.1, 10) * chance(rng, 0.3)
    settling = log_uniform(rng, 0.1, 3) / max(abs(pull) / 4, 1)
    keys = hold(_on_off_chips(rng, max(round(chips), 3)), count)
    time = np.arange(count, dtype=np.float32) * np.float32(chips / count)
    since_on = time - np.maximum.accumulate(time * (1 - keys))
    turns = pull * settling * np.exp(-since_on / settling) + drift * time**2 / (2 * chips)
    return _smooth(keys + leak, rise * count / chips) * phasor(turns)


def _on_off_chips(rng: Generator, chips: int) -> Floats:
    short = int(rng.choice([1, 2, 2, 4, 8]))
    codes = [
        ([1, 0], [0, 1]),  # Manchester
        ([1, 0, 0, 0], [1, 1, 1, 0]),  # pulse width
        ([1, 0, 0], [1, 1, 0]),
        ([1, 0], [1, 1, 1, 0]),
        ([1] + [0] * short, [1] + [0] * 2 * short),  # pulse position
        ([0], [1]),
    ][rng.choice(6, p=[0.25, 0.2, 0.12, 0.1, 0.25, 0.08])]
    longest = max(map(len, codes))
    preamble = [[], [1, 0] * 8, [1] * 8 + [0] * 4, [1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0]]
    word = preamble[rng.integers(4)]
    bits = int(rng.integers(12, 70)) if chance(rng, 0.4) else chips // len(codes[0]) + 1
    for bit in rng.integers(2, size=bits):
        word = word + codes[bit] if len(word) < 400 else word
    word += [1] + [0] * int(rng.integers(1, 2 + 2 * longest + 22 * (bits < 70)))  # between repeats
    keys = np.resize(np.array(word, np.float32), chips)
    keys[[0, -1]] = 1
    return keys


def fsk_packet(rng: Generator, cycles: float, count: int) -> Complexes:
    """Any deviation, up to tones that stand far apart, and perhaps a bare carrier at first."""
    levels = int(rng.choice([2, 2, 2, 2, 4, 8, 16]))
    index = log_uniform(rng, 0.5, 30) if levels == 2 else log_uniform(rng, 0.3, 3)
    shaping, lead = log_uniform(rng, 0.01, 0.8), rng.uniform(0, 0.3) * chance(rng, 0.25)
    preamble, manchester = rng.uniform(0, 0.3) * chance(rng, 0.7), chance(rng, 0.3)
    symbols = max(round(cycles / (index * (levels - 1) + 1)), 12)
    deviation = cycles * index / (index * (levels - 1) + 1)
    if chance(rng, 0.08):  # A few long tones, as ranging and paging send.
        symbols, shaping = int(rng.integers(2, 12)), shaping / 20
    values = rng.integers(levels, size=symbols).astype(np.float32)
    if manchester:
        values[1::2] = levels - 1 - values[:-1:2]
    training = round((lead + preamble) * symbols)
    values[:training] = np.arange(training) % 2 * (levels - 1)
    values[: round(lead * symbols)] = rng.choice([0, (levels - 1) / 2])
    frequency = _smooth(hold(values - (levels - 1) / 2, count), shaping * count / symbols)
    return _modulated(frequency * deviation)


def chirp_spread(rng: Generator, cycles: float, count: int, chips: float = 0) -> Complexes:
    """As LoRa: plain sweeps, two that go down, then shifted ones of `chips` cycles each."""
    chips = chips or max(cycles / log_uniform(rng, 4, 80), 16)
    position = np.arange(count) * (cycles / chips / count)
    symbol, framed = position.astype(int), chance(rng, 0.8)
    shifts = rng.random(symbol[-1] + 1)
    shifts[: 8 * framed] = 0
    frequency = (position + shifts[symbol]) % 1 - 0.5
    frequency[(symbol // 2 == 5) & framed] *= -1
    return _modulated(frequency * cycles * rng.choice([-1, 1]))


def chirped_pulse(rng: Generator, cycles: float, count: int) -> Complexes:
    return _modulated(np.linspace(-0.5, 0.5, count) * cycles * rng.choice([-1, 1]))


def plain_pulse(rng: Generator, cycles: float, count: int) -> Complexes:
    return np.ones(count, np.complex64)


def wlan_packet(rng: Generator, cycles: float, count: int) -> Complexes:
    """52 subcarriers of 64, after a preamble on every fourth."""
    size = 4 * max(round(count / cycles * 53 / 4), 14)
    carriers = np.delete(np.arange(-26, 27), 26)
    grid = np.zeros((-(-count * 4 // (size * 5)), size), np.complex64)
    grid[:, carriers] = phasor(rng.integers(4, size=(len(grid), 52)) / 4)
    grid[:2] = 2 * grid[0] * (np.arange(size) % 4 == 0)
    return with_cyclic_prefix(grid, size // 4)[:count]


def voice_fm(rng: Generator, cycles: float, count: int) -> Complexes:
    index = log_uniform(rng, 1, 8)
    speech = _speech(rng, count, cycles / (2 + 2 * index))
    squelch = np.sin(2 * np.pi * np.arange(count) / count * cycles * rng.uniform(0.004, 0.02))
    return _modulated(cycles * (0.25 * speech + 0.03 * squelch * chance(rng, 0.5)))


def voice_am(rng: Generator, cycles: float, count: int) -> Complexes:
    """With a carrier, or one sideband alone."""
    if chance(rng, 0.5):
        return (1 + rng.uniform(0.3, 0.7) * _speech(rng, count, cycles / 2)).astype(np.complex64)
    spectrum = scipy.fft.fft(_speech(rng, count, cycles, quietest=0.1))
    spectrum[count // 2 :] = 0
    return scipy.fft.ifft(spectrum).astype(np.complex64)


def _speech(rng: Generator, count: int, cycles: float, quietest: float = 0.01) -> Floats:
    """Syllables and pauses."""
    syllables = int(np.clip(cycles / log_uniform(rng, 30, 2500), 2, count / 8))
    loudness = rng.random(syllables).astype(np.float32) * (rng.random(syllables) < 0.7)
    loudness[rng.integers(syllables)] = 1
    envelope = _smooth(hold(np.maximum(loudness, quietest), count), count / syllables / 2)
    return audio(rng, count, cycles) * envelope * np.float32(1.5)


def video_fm(rng: Generator, cycles: float, count: int) -> Complexes:
    """Lines of a picture with their sync pulses, blanking between fields, and subcarriers."""
    lines = max(cycles / log_uniform(rng, 100, 800), 4)
    line, across = np.divmod(np.arange(count) * (lines / count) + rng.random(), 1)
    down = (line / rng.uniform(100, 320) + rng.random()) % 1
    picture = np.zeros(count, np.float32)
    for _ in range(4):
        waves = rng.uniform(0, 4) * across + rng.uniform(-3, 3) * down
        picture += rng.normal(0, 0.5) * phasor(waves + rng.random()).real
    level = np.where((across < 0.17) | (down < 0.08), 0.3, 0.68 + 0.32 * np.tanh(picture))
    level[(across < 0.07) ^ (down < 0.015)] = 0
    for _ in range(rng.integers(3)):
        turns = np.arange(count) * (cycles / count * rng.uniform(0.3, 1.2))
        level += rng.uniform(0.01, 0.08) * phasor(turns).real
    return _modulated(_smooth(level - 0.5, count / cycles) * cycles)


def cell_downlink(rng: Generator, cycles: float, count: int) -> Complexes:
    """As LTE: pilots on four symbols of fourteen, beacons at the centre, and a little traffic."""
    blocks = int(rng.choice([6, 15, 25, 50, 50, 75, 100, 100]))
    blocks = min(blocks, max(int(cycles / 12 / 28), 2))
    carriers = 12 * blocks
    size = scipy.fft.next_fast_len(max(round(count / cycles * carriers), carriers + 2))
    prefix, offset = round(size / 14), int(rng.integers(140))
    symbol = np.arange(count // (size + prefix) + 1) + offset
    subframe, within = np.divmod(symbol, 14)
    grid = np.zeros((len(symbol), carriers), np.float32)
    load, max_boost = log_uniform(rng, 0.03, 3), log_uniform(rng, 1, 10)
    for number in np.unique(subframe):
        for _ in range(min(rng.poisson(load), 4)):
            width = round(log_uniform(rng, 2, blocks + 0.4))
            first = 12 * rng.integers(blocks - width + 1)
            grid[subframe == number, first : first + 12 * width] = log_uniform(rng, 0.7, max_boost)
    grid[within == 0] += rng.random(carriers) < log_uniform(rng, 0.05, 0.8)
    for shift in rng.integers(3, size=rng.integers(1, 3)):
        grid[(within % 7 == 0) | (within % 7 == 4), shift::3] += log_uniform(rng, 0.4, 2)
    beacon = ((subframe % 5 == 0) & np.isin(within, (5, 6))) | (
        (subframe % 10 == 0) & (within // 4 == 2)
    )
    grid[beacon, max(carriers // 2 - 36, 0) : carriers // 2 + 36] = log_uniform(rng, 1, 5)
    if chance(rng, 0.3):  # Other cells fill the pauses, faintly.
        grid += log_uniform(rng, 0.05, 0.5)
    spectra = np.zeros((len(symbol), size), np.complex64)
    data = phasor(rng.integers(4, size=grid.shape) / 4)
    spectra[:, np.arange(carriers) - carriers // 2] = grid * data
    return with_cyclic_prefix(spectra, prefix)[:count]


def slotted_carrier(rng: Generator, cycles: float, count: int) -> Complexes:
    """One transmitter that is always on, but dips between its slots and may send a tone in one."""
    slots = max(cycles / log_uniform(rng, 80, 600), 2)
    slot, within = np.divmod(np.arange(count) * (slots / count) + rng.random(), 1)
    bits = hold(rng.integers(2, size=round(cycles)).astype(np.float32) - 0.5, count)
    bits[slot % 80 == rng.integers(80)] = 0.5
    level = np.where(within < rng.uniform(0.01, 0.05), log_uniform(rng, 0.1, 1), 1)
    level = level * 10 ** (rng.normal(0, rng.uniform(0, 1), 8)[slot.astype(int) % 8] / 20)
    frequency = _smooth(bits, 1.5 * count / cycles) * cycles / 2
    return _modulated(frequency) * _smooth(level, count / cycles)


def dipped_carrier(rng: Generator, cycles: float, count: int) -> Complexes:
    """A carrier that is briefly lowered, as time signals and beacons are."""
    period, dip = log_uniform(rng, 2, 12), rng.uniform(0, 0.3)
    beat, within = np.divmod(np.arange(count) * (cycles / period / count) + rng.random(), 1)
    lengths = rng.uniform(0.08, 0.3) * rng.integers(1, 3, int(beat[-1]) + 1)
    level = np.where(within < lengths[beat.astype(int)], dip, 1)
    return _smooth(level, log_uniform(rng, 0.02, 0.5) * count / cycles).astype(np.complex64)


def _smooth(values: Floats, samples: float) -> Floats:
    width = max(round(samples), 1)
    once = uniform_filter1d(values.astype(np.float32), width)
    return uniform_filter1d(once, max(width // 2, 1))


def _modulated(cycles: Floats) -> Complexes:
    """From each sample's frequency, in cycles over the block."""
    return phasor(np.cumsum(cycles, dtype=np.float64) / len(cycles))


KEYINGS: dict[str, Keying] = {
    keying.__name__: keying
    for keying in (
        *(on_off_packet, fsk_packet, chirp_spread, chirped_pulse, plain_pulse, wlan_packet),
        *(voice_fm, voice_am, video_fm, cell_downlink, slotted_carrier, dipped_carrier),
    )
}
