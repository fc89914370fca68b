"""Baseband waveforms.

Each takes the bandwidth wanted, in cycles over the block, and returns one block at whatever
sample rate suits it. The scene resamples the block and measures its true edges.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, complex_noise, log_uniform, phasor, raised_cosine

Waveform = Callable[[Generator, float], Complexes]

# Wide signals are oversampled less, since their far sidelobes fall outside the band anyway.
SIDELOBE_BUDGET = 40_000


def psk(rng: Generator, width: float) -> Complexes:
    order = rng.choice([2, 4, 4, 8])
    return _root_raised_cosine(rng, width, lambda count: _psk_symbols(rng, order, count))


def qam(rng: Generator, width: float) -> Complexes:
    side = rng.choice([4, 8, 16])
    return _root_raised_cosine(rng, width, lambda count: _qam_symbols(rng, side, count))


def unshaped_psk(rng: Generator, width: float) -> Complexes:
    """Square pulses behind a channel filter, as single-tone uplinks and spread codes send."""
    span = log_uniform(rng, 2, 16)  # The filter's width, in symbol rates.
    count = _length(width, span)
    symbols = max(round(count / span / 1.3), 2)
    values = _psk_symbols(rng, rng.choice([2, 4]), symbols)
    values *= phasor(np.arange(symbols) * rng.choice([0, 0.125, 0.25]))
    pulses = hold(values, count)
    if chance(rng, 0.6):
        pulses = _smoothed(pulses, symbols * rng.uniform(0.5, 2), rng.uniform(0.02, 0.15))
    offset = rng.uniform(-0.3, 0.3) * chance(rng, 0.6)
    return _filtered(pulses, rng.uniform(0.4, 0.48), rng.uniform(0.01, 0.1), offset)


def ook(rng: Generator, width: float) -> Complexes:
    count = _length(width, _oversampling(rng, width))
    symbols = max(round(width / 2), 3)
    bits = rng.integers(2, size=symbols).astype(np.complex64)
    bits[0] = 1
    return _smoothed(hold(bits, count), symbols * rng.uniform(0.4, 1.5), 0.01)


def ofdm(rng: Generator, width: float) -> Complexes:
    carriers = _carrier_count(rng, width, fewest=12)
    return _multicarrier(rng, width, carriers, lambda symbols: np.ones((symbols, carriers)))


def ofdma(rng: Generator, width: float) -> Complexes:
    """A cellular carrier: pilots across the band, and traffic in scheduled blocks."""
    carriers = _carrier_count(rng, width, fewest=72)

    def schedule(symbols: int) -> Floats:
        grid = np.zeros((symbols, carriers))
        slot = int(rng.choice([7, 14, 14, 28]))
        load = rng.uniform(0, 1) ** 2
        spacing = int(rng.choice([3, 3, 4, 6]))
        timing = (np.arange(symbols) + rng.integers(7)) % 7
        for start in range(-int(rng.integers(slot)), symbols, slot):
            cuts = np.sort(rng.integers(carriers, size=rng.integers(1, 6)))
            for low, high in zip([0, *cuts], [*cuts, carriers], strict=True):
                if chance(rng, load):
                    grid[max(start, 0) : start + slot, low:high] = log_uniform(rng, 0.6, 2.5)
        boost = rng.uniform(1, 2)
        grid[timing == 0, ::spacing] = boost
        grid[timing == 4, spacing // 2 :: spacing] = boost
        if chance(rng, 0.5):  # Synchronisation and broadcast channels sit at the centre.
            half, start = int(carriers * rng.uniform(0.03, 0.13)), int(rng.integers(symbols))
            centre = slice(carriers // 2 - half, carriers // 2 + half)
            grid[start : start + rng.integers(2, 8), centre] = rng.uniform(1, 3)
        return grid

    return _multicarrier(rng, width, carriers, schedule)


def sc_fdma(rng: Generator, width: float) -> Complexes:
    """An uplink on some of a channel's subcarriers. `width` is the whole channel's."""
    carriers = int(rng.choice([6, 12, 12, 12, 24]))
    used = int(min(rng.choice([1, 1, 1, 3, 6, 12]), carriers))
    first = used * int(rng.integers(carriers // used)) - carriers // 2
    size, prefix = 4 * carriers, max(round(carriers / 3.5), 1)
    count = _length(width, 4)
    symbols = -(-count // (size + prefix))
    data = _psk_symbols(rng, rng.choice([2, 4]), symbols * used).reshape(symbols, used)
    grid = np.zeros((symbols, size), np.complex64)
    grid[:, first + np.arange(used)] = scipy.fft.fft(data)
    grid *= phasor(np.arange(symbols) * rng.choice([0.125, 0.25]))[:, None]
    block = with_cyclic_prefix(grid, prefix)[:count]
    half, transition = rng.uniform(0.13, 0.16), log_uniform(rng, 0.008, 0.05)
    stopband = np.float32(log_uniform(rng, 0.01, 0.3))
    return _filtered(block, half, transition, 0) + stopband * block


def fsk(rng: Generator, width: float) -> Complexes:
    levels, index = rng.choice([2, 2, 4]), log_uniform(rng, 0.5, 3)
    return _continuous_phase(rng, width, levels, index, bandwidth_time=None)


def gfsk(rng: Generator, width: float) -> Complexes:
    return _continuous_phase(rng, width, 2, log_uniform(rng, 0.3, 1), rng.uniform(0.3, 0.7))


def fm(rng: Generator, width: float) -> Complexes:
    count = _length(width, _oversampling(rng, width))
    index = log_uniform(rng, 0.5, 8)
    audio_width = width / (2 + 4 * index)
    frequency = audio(rng, count, audio_width) * index * audio_width
    return phasor(np.cumsum(frequency / count))


def am(rng: Generator, width: float) -> Complexes:
    count = _length(width, 2)
    sound = audio(rng, count, width / 2)
    carrier = 0 if chance(rng, 0.2) else 1 / rng.uniform(0.2, 0.7)
    return (carrier + sound).astype(np.complex64)


def chirp(rng: Generator, width: float) -> Complexes:
    count = _length(width, _oversampling(rng, width))
    sweeps = round(log_uniform(rng, 1, max(min(width / 30, 300), 1)))
    position = np.arange(count) * sweeps / count + rng.random() * (sweeps > 1)
    if chance(rng, 0.25):  # Each sweep starts at its own frequency, as in LoRa.
        position += hold(rng.random(sweeps), count)
    ramp = position % 1
    if chance(rng, 0.2):
        ramp = np.abs(2 * ramp - 1)
    return phasor(np.cumsum((ramp - 0.5) * rng.choice([-1, 1]) * width / count))


def tone(rng: Generator, width: float) -> Complexes:
    """A carrier with phase noise. Its width is its own, whatever is asked for."""
    count = _length(width, log_uniform(rng, 4, 100))
    wander = np.cumsum(rng.standard_normal(count)) / np.sqrt(count)
    wander -= np.linspace(0, wander[-1], count)
    return phasor(wander * log_uniform(rng, 1e-4, 0.05))


def shaped_noise(rng: Generator, width: float) -> Complexes:
    """Stands in for every modulation that is not listed here."""
    count = _length(width, 3)
    distance = np.abs(scipy.fft.fftfreq(count, 1 / count)) / width
    if chance(rng, 0.7):
        roll_off = log_uniform(rng, 0.005, 0.9)
        power = raised_cosine(distance, 0.5 - roll_off / 5, roll_off)
    else:
        power = np.exp(-((distance * 2.9) ** rng.uniform(2, 6)))
    block: Complexes = scipy.fft.ifft(complex_noise(rng, count) * np.sqrt(power, dtype=np.float32))
    return block


WAVEFORMS: dict[str, Waveform] = {
    waveform.__name__: waveform
    for waveform in (
        *(psk, qam, unshaped_psk, ook, ofdm, ofdma, sc_fdma),
        *(fsk, gfsk, fm, am, chirp, tone, shaped_noise),
    )
}


def _length(width: float, oversampling: float) -> int:
    return int(scipy.fft.next_fast_len(max(round(width * oversampling), 32)))


def _oversampling(rng: Generator, width: float) -> float:
    return min(log_uniform(rng, 2, 24), max(SIDELOBE_BUDGET / width, 2))


def hold(values: NDArray[Any], count: int) -> NDArray[Any]:
    return values[np.arange(count) * len(values) // count]


def _psk_symbols(rng: Generator, order: int, count: int) -> Complexes:
    return phasor(rng.integers(order, size=count) / order)


def _qam_symbols(rng: Generator, side: int, count: int) -> Complexes:
    parts = rng.integers(side, size=(count, 2)).astype(np.float32) - np.float32((side - 1) / 2)
    return parts.view(np.complex64)[:, 0]


def _shaped(block: Complexes, gain: Callable[[Floats], Floats]) -> Complexes:
    """Filters by a gain that is a function of frequency, in cycles a sample."""
    response = gain(scipy.fft.fftfreq(len(block)).astype(np.float32))
    result: Complexes = scipy.fft.ifft(scipy.fft.fft(block) * response)
    return result


def _filtered(block: Complexes, half_width: float, transition: float, centre: float) -> Complexes:
    moved = block * phasor(np.arange(len(block)) * round(centre * len(block)) / len(block))
    return _shaped(moved, lambda f: raised_cosine(np.abs(f), half_width, transition))


def _smoothed(block: Complexes, cutoff_cycles: float, leakage: float) -> Complexes:
    cutoff = cutoff_cycles / len(block)
    return _shaped(block, lambda f: np.exp(-0.35 * (f / cutoff) ** 2) + np.float32(leakage))


def audio(rng: Generator, count: int, width: float) -> Floats:
    """Real noise of unit power, up to `width` cycles."""
    frequency = np.arange(count // 2 + 1) / max(width, 1.5)
    gain = raised_cosine(frequency, 1, rng.uniform(0.05, 0.6))
    gain /= 1 + rng.uniform(0, 3) * chance(rng, 0.5) * frequency
    gain[0] = 0
    sound: Floats = scipy.fft.irfft(complex_noise(rng, len(gain)) * gain, count)
    return sound / sound.std()


def _root_raised_cosine(
    rng: Generator, width: float, draw_symbols: Callable[[int], Complexes]
) -> Complexes:
    roll_off = rng.choice([rng.uniform(0.05, 0.5), rng.uniform(0.2, 0.4), rng.uniform(0.1, 1)])
    span = int(rng.choice([4, 6, 8, 11, 16, 64]))  # Short filters leave sidelobes.
    drive = log_uniform(rng, 0.003, 0.06) * chance(rng, 0.25)
    per_symbol = 4 if width < SIDELOBE_BUDGET / 3 else 2
    symbols = int(scipy.fft.next_fast_len(max(round(width / (0.97 + 0.62 * roll_off)), 8)))
    count = symbols * per_symbol
    distance = np.abs(scipy.fft.fftfreq(count, 1 / per_symbol))
    pulse = scipy.fft.ifft(np.sqrt(raised_cosine(distance, 0.5, roll_off)))
    pulse[np.abs(scipy.fft.fftfreq(count, 1 / count)) > span * per_symbol / 2] = 0
    spectrum = np.tile(scipy.fft.fft(draw_symbols(symbols)), per_symbol) * scipy.fft.fft(pulse)
    block: Complexes = scipy.fft.ifft(spectrum)
    power = np.abs(block) ** 2
    return block * (1 - np.float32(drive) * power / power.mean())  # Amplifier regrowth.


def _continuous_phase(
    rng: Generator, width: float, levels: int, index: float, bandwidth_time: float | None
) -> Complexes:
    count = _length(width, _oversampling(rng, width))
    symbols = max(round(width / (index * (levels - 1) + (0.5 if bandwidth_time else 0.9))), 4)
    frequency = hold(rng.integers(levels, size=symbols) - (levels - 1) / 2, count)
    if bandwidth_time:
        frequency = _smoothed(frequency, bandwidth_time * symbols, 0).real
    return phasor(np.cumsum(frequency * index * symbols / count))


def _carrier_count(rng: Generator, width: float, fewest: int) -> int:
    most = max(min(width / 12, 2000), 4)
    return round(log_uniform(rng, min(max(fewest, most / 60), most), most))


def with_cyclic_prefix(grid: Complexes, prefix: int) -> Complexes:
    """[symbols, subcarriers] -> samples"""
    bodies = scipy.fft.ifft(grid)
    return np.concatenate([bodies[:, bodies.shape[1] - prefix :], bodies], axis=1).ravel()


def _multicarrier(
    rng: Generator, width: float, carriers: int, amplitudes: Callable[[int], Floats]
) -> Complexes:
    oversampling = min(_oversampling(rng, width), 8) if width < SIDELOBE_BUDGET else 1.3
    size = int(scipy.fft.next_fast_len(round(carriers * oversampling)))
    prefix = round(size * rng.choice([1 / 4, 1 / 8, 1 / 14]))
    filtered, null_centre = chance(rng, 0.5), chance(rng, 0.5) and carriers > 24
    count = _length(width, size / carriers)
    symbols = max(-(-count // (size + prefix)) + 1, 8)
    grid = np.zeros((symbols, size), np.complex64)
    data = _psk_symbols(rng, 4, symbols * carriers).reshape(symbols, carriers)
    grid[:, np.arange(carriers) - carriers // 2] = data * amplitudes(symbols)
    if null_centre:
        grid[:, 0] = 0
    block = with_cyclic_prefix(grid, prefix)[rng.integers(size) :][:count]
    if not filtered:
        return block
    half, transition = carriers / size / 2, carriers / size * log_uniform(rng, 0.01, 0.3)
    return _filtered(block, half + transition / 2 + 0.5 / size, transition, 0)
