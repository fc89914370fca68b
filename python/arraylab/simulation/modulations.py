"""Made-up transmitters of many modulations, on which the signal encoder is trained.

Each function makes one burst of about `count` samples, a few to each cycle of its bandwidth.
What is drawn from `style` belongs to the transmitter, and what is drawn from `data` to the burst.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.simulation import keying, packets
from arraylab.simulation.draws import chance, complex_noise, log_uniform, phasor, raised_cosine
from arraylab.simulation.packets import gaussian_smoothed
from arraylab.simulation.waveforms import audio, with_cyclic_prefix

Sender = Callable[[Generator, Generator, int], Complexes]
Alphabet = Callable[[Generator], Complexes]


def _ring(points: int) -> Complexes:
    return phasor((np.arange(points) + 0.5) / points)


def _grid(columns: int, rows: int) -> Complexes:
    points = np.add.outer(np.arange(columns), 1j * np.arange(rows)).ravel()
    return points - points.mean()


def _large_qam(style: Generator) -> Complexes:
    side = style.choice([6, 8, 8, 12, 16, 32])
    points = _grid(side, side)
    is_corner = np.minimum(abs(points.real), abs(points.imag)) > side / 3
    return points[~is_corner] if side % 3 == 0 else points


def _apsk(style: Generator) -> Complexes:
    rings = [(4, 12), (4, 12, 16), (4, 4), (8, 8), (1, 7)][style.integers(5)]
    step = style.uniform(0.9, 2)
    return np.concatenate(
        [(size > 1) * (1 + n * step) * _ring(size) for n, size in enumerate(rings)]
    )


def _framed(style: Generator, data: Generator, alphabet: Complexes, count: int) -> Complexes:
    """Random symbols, with the preamble or the pilots that some transmitters add."""
    symbols = data.choice(alphabet, count)
    known = np.resize(style.choice(alphabet, round(log_uniform(style, 2, 32))), 64)
    lead, spacing = style.integers(8, 64), round(log_uniform(style, 30, 400))
    if chance(style, 0.2):
        symbols[: min(lead, count // 4)] = known[: min(lead, count // 4)]
    if chance(style, 0.12):
        place = (np.arange(count) + data.integers(spacing)) % spacing
        pilots = place < min(spacing // 8, lead)
        symbols[pilots] = known[place[pilots]]
    return symbols


def linear(
    style: Generator,
    data: Generator,
    count: int,
    alphabet: Alphabet,
    turn: float = 0,
    staggered: bool = False,
    spread: bool = False,
) -> Complexes:
    """`turn` is the constellation's rotation from one symbol to the next, in cycles."""
    points, is_square = alphabet(style), chance(style, 0.15)
    roll_off = style.choice(
        [style.uniform(0.15, 0.5), 0.35, style.uniform(0.05, 1)], p=[0.6, 0.1, 0.3]
    )
    per_symbol = 8 if is_square else 4 + 2 * (roll_off > 0.5)
    length = scipy.fft.next_fast_len(max(count // 4, 8))
    symbols = _framed(style, data, points, length) * phasor(np.arange(length) * turn)
    if spread:
        code = style.choice([-1, 1], style.choice([7, 11, 13, 15, 31, 63, 127]))
        symbols = np.outer(symbols[: length // len(code) + 1], code).ravel()[:length]
    impulses = np.zeros(length * per_symbol, np.complex64)
    impulses.real[::per_symbol] = symbols.real
    impulses.imag[staggered * per_symbol // 2 :: per_symbol] = symbols.imag
    rates = np.abs(scipy.fft.fftfreq(len(impulses), 1 / per_symbol)).astype(np.float32)
    if is_square:
        gain = np.sinc(rates) * np.exp(
            -((rates / log_uniform(style, 0.7, 2.5)) ** style.choice([2, 6]))
        )
    else:
        gain = raised_cosine(rates, 0.5, roll_off) ** (0.5 if chance(style, 0.9) else 1)
    burst: Complexes = scipy.fft.ifft(scipy.fft.fft(impulses) * gain.astype(np.float32))
    if chance(style, 0.15):  # The amplifier saturates.
        power = np.abs(burst) ** 2
        burst /= np.sqrt(1 + power * (log_uniform(style, 0.02, 0.4) / power.mean()))
    return burst


def fsk(
    style: Generator,
    data: Generator,
    count: int,
    levels: tuple[int, ...],
    indices: tuple[float, float],
    shaped: float,
) -> Complexes:
    """A share `shaped` of the transmitters filter their symbols."""
    size, index = int(style.choice(levels)), log_uniform(style, *indices)
    if chance(style, 0.3) and indices[0] <= (round_index := round(2 * index) / 2) <= indices[1]:
        index = round_index
    bandwidth_time = style.uniform(0.25, 0.8) if chance(style, shaped) else 5
    per_symbol = round(4.5 * (index * (size - 1) + 0.7))
    length = max(round(count / per_symbol * min(per_symbol / 6, 2.5) ** data.random()), 24)
    symbols = _framed(style, data, np.arange(size) - (size - 1) / 2, length).real
    frequency = np.repeat(symbols * (index / per_symbol), per_symbol)
    turns = np.cumsum(gaussian_smoothed(frequency, 0.1325 * per_symbol / bandwidth_time))
    if index > 1 and chance(style, 0.1):  # Each tone has an oscillator of its own.
        turns += np.repeat(data.random(size)[(symbols + size / 2).astype(int)], per_symbol)
    return phasor(turns)


def _message(style: Generator, data: Generator, count: int, width: float) -> Floats:
    """Of unit power, up to `width` cycles a sample: noise, speech, or a few tones."""
    kind, time = style.choice(3, p=[0.6, 0.2, 0.2]), np.arange(count)
    if kind == 2:
        pitches = (style if chance(style, 0.5) else data).uniform(0.1, 1, style.integers(1, 6))
        sound = sum(phasor(time * (width * pitch) + data.random()).real for pitch in pitches)
        return np.divide(sound, np.std(sound))
    pitches = np.arange(count // 2 + 1, dtype=np.float32) / np.float32(max(width * count, 2))
    order, lowest = log_uniform(style, 2, 30), style.uniform(0, 0.3) * chance(style, 0.4)
    gain = (1 + np.minimum(pitches, 4) ** (2 * order)) ** -0.5 * (pitches > lowest)
    gain /= 1 + pitches * style.uniform(0, 4) * chance(style, 0.3)
    sound = scipy.fft.irfft(complex_noise(data, len(gain)) * gain, count)
    if kind == 1:
        syllables = audio(data, count, width * count / log_uniform(style, 15, 400))
        sound *= np.maximum(syllables + style.uniform(0.3, 1.5), 0.1)
    return sound / sound.std()


def fm(style: Generator, data: Generator, count: int) -> Complexes:
    index = log_uniform(style, 0.3, 8)  # the rms deviation over the highest pitch
    width = 0.25 / (1.5 + 4.5 * index)
    frequency = _message(style, data, count, width)
    if chance(style, 0.2):
        frequency = np.tanh(frequency / 1.8) * 1.8
    if chance(style, 0.15):  # a pilot, or a squelch tone
        frequency += 0.2 * phasor(np.arange(count) * width * style.choice([0.04, 1.25])).real
    return phasor(np.cumsum(frequency * (index * width), dtype=np.float64))


def am(style: Generator, data: Generator, count: int, carrier: bool = True) -> Complexes:
    depth = log_uniform(style, 0.15, 0.8)
    return (carrier + depth * _message(style, data, count, 0.12)).astype(np.complex64)


def ssb(style: Generator, data: Generator, count: int) -> Complexes:
    side = style.choice([-1, 1]) * scipy.fft.fftfreq(count) > 0
    return scipy.fft.ifft(scipy.fft.fft(_message(style, data, count, 0.2)) * side)


def ofdm(style: Generator, data: Generator, count: int, precoded: bool = False) -> Complexes:
    size = int(2 ** style.choice(np.arange(4, 12), p=np.array([1, 2, 6, 4, 3, 2, 1, 1]) / 20))
    used = round(size * (style.uniform(0.55, 0.95) if chance(style, 0.8) else 1))
    prefix = round(3 * size * style.choice([1 / 4, 1 / 4, 1 / 8, 1 / 8, 1 / 14, 1 / 32, 0]))
    count = max(count, min(12 * size, 9000))
    side = style.choice([2, 2, 4, 8])
    values = data.choice(_grid(side, side), (count // (3 * size) + 2, used)).astype(np.complex64)
    if precoded:
        values = scipy.fft.fft(values)
    elif chance(style, 0.3):
        values[:, :: style.integers(4, 16)] = style.uniform(0.5, 0.8) * side
    grid = np.zeros((len(values), 3 * size), np.complex64)
    grid[:, np.arange(used) - used // 2] = values
    grid[:, 0] *= precoded or chance(style, 0.5)
    return with_cyclic_prefix(grid, prefix)[data.integers(3 * size) :][:count]


def chirp(style: Generator, data: Generator, count: int) -> Complexes:
    shape = style.choice(
        ["sawtooth", "shifted", "triangle", "keyed", "single"], p=[0.3, 0.35, 0.1, 0.1, 0.15]
    )
    period = 4 * log_uniform(style, 12, 300 if chance(style, 0.6) else 4096)
    count = round(period if shape == "single" else max(count, data.uniform(2, 4) * period))
    sweep, place = np.divmod(np.arange(count) / period + data.random() * (shape != "single"), 1)
    draws = data.random(int(sweep[-1]) + 1)
    draws[: 8 * (len(draws) > 12 and chance(style, 0.4))] = 0
    draws = draws[sweep.astype(int)]
    if shape == "shifted":
        place = (place + draws) % 1
    elif shape == "triangle":
        place = np.abs(2 * place - 1)
    elif shape == "keyed":
        place = np.where(draws < 0.5, place, 1 - place)
    return phasor(np.cumsum((place - 0.5) * style.choice([-0.25, 0.25], p=[0.3, 0.7])))


def noise(style: Generator, data: Generator, count: int) -> Complexes:
    distance = np.abs(scipy.fft.fftfreq(count)) / 0.12
    gain = np.exp(-(distance ** log_uniform(style, 2, 20)))
    return scipy.fft.ifft(complex_noise(data, count) * gain.astype(np.float32))


def carrier(style: Generator, data: Generator, count: int) -> Complexes:
    wander = log_uniform(style, 0.01, 3) * chance(style, 0.6) / np.sqrt(count)
    return phasor(np.cumsum(data.standard_normal(count)) * wander / 10)


def _stretch_of(
    waveform: keying.Keying, style: Generator, data: Generator, count: int
) -> Complexes:
    whole = waveform(style, 4000, 16000)
    return whole[data.integers(max(len(whole) - count, 1)) :][:count]


def _wlan(style: Generator, data: Generator, count: int) -> Complexes:
    return keying.wlan_packet(data, count / 3, count)


class Modulation(NamedTuple):
    family: str  # what the shipped classes call it
    senders: dict[Sender, float]  # each with its share of the transmitters


def _linear(family: str, share: float, alphabet: Alphabet, **options: float) -> Modulation:
    return Modulation(family, {partial(linear, alphabet=alphabet, **options): share})  # type: ignore[arg-type]


def _fsk(levels: tuple[int, ...], indices: tuple[float, float], shaped: float) -> Sender:
    return partial(fsk, levels=levels, indices=indices, shaped=shaped)


MODULATIONS = {
    "bpsk": _linear("psk", 4, lambda _: _ring(2)),
    "qpsk": _linear("psk", 7, lambda _: _ring(4)),
    "8psk": _linear("psk", 2.5, lambda style: _ring(style.choice([8, 8, 16]))),
    "oqpsk": _linear("psk", 1.5, lambda _: _ring(4), staggered=True),
    "pi/2-bpsk": _linear("psk", 0.7, lambda _: _ring(2), turn=1 / 4),
    "pi/4-qpsk": _linear("psk", 1.5, lambda _: _ring(4), turn=1 / 8),
    "dsss": _linear("psk", 1, lambda style: _ring(style.choice([2, 4])), spread=True),
    "16qam": _linear("qam", 6, lambda _: _grid(4, 4)),
    "large qam": _linear("qam", 2.5, _large_qam),
    "apsk": _linear("qam", 1.2, _apsk),
    "pam": _linear("ask", 1.5, lambda style: _grid(style.choice([3, 4, 4, 8, 16]), 1)),
    "ask": _linear("ask", 1.5, lambda style: np.arange(style.choice([4, 4, 8, 16])) + 0j),
    "ook": Modulation(
        "ook",
        {
            partial(linear, alphabet=lambda _: np.array([0, 1 + 0j])): 2,
            packets.on_off_stream: 2,
            packets.on_off_packets: 16,
        },
    ),
    "gfsk": Modulation("fsk", {_fsk((2,), (0.25, 1.05), 0.85): 7}),
    "2fsk": Modulation(
        "fsk",
        {_fsk((2,), (0.7, 2), 0): 1.5, _fsk((2,), (1.2, 8), 0.5): 1.5, packets.fsk_packets: 5},
    ),
    "4fsk": Modulation("fsk", {_fsk((4,), (0.2, 1.1), 0.5): 4, _fsk((4,), (0.5, 2.5), 0.3): 2.5}),
    "mfsk": Modulation("fsk", {_fsk((8, 8, 16, 32), (0.25, 2), 0.4): 2}),
    "fm": Modulation("fm", {fm: 7, partial(_stretch_of, keying.video_fm): 0.4}),
    "am": Modulation("am", {am: 4}),
    "dsb": Modulation("am", {partial(am, carrier=False): 1.2}),
    "ssb": Modulation("am", {ssb: 1.5}),
    "ofdm": Modulation(
        "ofdm", {ofdm: 6, _wlan: 0.4, partial(_stretch_of, keying.cell_downlink): 0.8}
    ),
    "sc-fdma": Modulation("ofdm", {partial(ofdm, precoded=True): 0.8}),
    "chirp": Modulation("chirp", {chirp: 6}),
    "noise": Modulation("noise", {noise: 1.2}),
    "carrier": Modulation("carrier", {carrier: 1.2}),
}
