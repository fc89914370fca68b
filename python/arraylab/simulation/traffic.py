"""Transmitters and their bursts, and how those are rendered one by one.

Times are in samples, and frequencies in cycles a sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes
from arraylab.simulation.draws import chance, log_uniform, phasor, raised_cosine
from arraylab.simulation.keying import KEYINGS
from arraylab.simulation.receiver import Receiver
from arraylab.simulation.scene import LINE_BINS, Truth, add_signal, spur_truths
from arraylab.simulation.waveforms import WAVEFORMS
from arraylab.spectral.bands import occupied_band

MIN_CYCLES = 4
WEAK_ECHO_DB = 10


@dataclass(frozen=True)
class Transmitter:
    """Its seed fixes its echoes, and whatever its waveform leaves open."""

    waveform: str
    width: float  # about; the chip rate of an on-off packet
    snr_db: float
    azimuth: float
    seed: int
    echoes: int = 0
    min_echo_loss_db: float = WEAK_ECHO_DB
    settings: dict[str, float] = field(default_factory=dict)  # of a keying

    @classmethod
    def draw(cls, rng: Generator, waveform: str, width: float, snr_db: float) -> "Transmitter":
        azimuth, seed = rng.uniform(-np.pi, np.pi), int(rng.integers(1 << 62))
        return cls(waveform, width, snr_db, azimuth, seed, int(rng.integers(3)))


class Burst(NamedTuple):
    transmitter: Transmitter
    start: float
    length: float
    centre: float

    @property
    def end(self) -> float:
        return self.start + self.length


def render_traffic(
    rng: Generator,
    receiver: Receiver,
    bursts: Sequence[Burst],
    count: int,
    fft_size: int,
    first_sample: int = 0,
) -> tuple[Complexes, list[Truth]]:
    """`count` samples from each antenna, with unit noise in the passband."""
    spectrum, short_bursts = np.zeros((2, receiver.antennas, count), np.complex64)
    truths = spur_truths(receiver, count, fft_size, first_sample)
    stretches: dict[int, float] = {}
    numbers = {seed: n for n, seed in enumerate(dict.fromkeys(b.transmitter.seed for b in bursts))}
    for burst in bursts:
        start, end = max(burst.start, 0), min(burst.end, count)
        if end - start < min(burst.length, 16):
            continue
        sender = burst.transmitter
        block = _block(burst, stretches)
        first, last = (round((at - burst.start) / burst.length * len(block)) for at in (start, end))
        if not np.any(block := block[first:last]):
            continue
        # A short burst gets a window of its own, unless the scene's would be cheaper.
        margin = min(max(8 / sender.width, 256), end - start + 256)
        window = scipy.fft.next_fast_len(round(end - start + 2 * margin))
        own = window * receiver.antennas < count * min(len(block) / (end - start), 1) * 3
        own &= 2 * window < count
        window, origin = (window, round(start - margin)) if own else (count, 0)
        sent, length = _spectrum(block, start - origin, end - start, window)
        into = np.zeros((receiver.antennas, window), np.complex64) if own else spectrum
        label = add_signal(
            into,
            receiver,
            sent,
            offset=round(window // 2 + burst.centre * window) - len(sent) // 2,
            paths=lambda frequency, sender=sender: receiver.paths(  # type: ignore[misc]
                np.random.default_rng(sender.seed),
                sender.azimuth,
                sender.echoes,
                frequency,
                sender.min_echo_loss_db,
            ),
            snr_db=sender.snr_db,
            duty=length / window,
            min_width=LINE_BINS / fft_size * (1 if sender.waveform == "tone" else 1 / 16),
        )
        if own:
            samples = scipy.fft.ifft(np.fft.ifftshift(into, axes=1), norm="ortho")
            short_bursts[:, max(origin, 0) : origin + window] += samples[
                :, max(-origin, 0) : count - origin
            ]
        if label:
            times = first_sample + round(start), max(round(length), 1)
            truth = Truth(sender.waveform, *times, *label, float(np.degrees(sender.azimuth)))
            truths.append(replace(truth, emitter=numbers[sender.seed]))
    if short_bursts.any():
        spectrum += np.fft.fftshift(scipy.fft.fft(short_bursts, norm="ortho"), axes=1)
    return receiver.receive(rng, spectrum, first_sample), truths


def _block(burst: Burst, stretches: dict[int, float]) -> Complexes:
    """The whole burst, at whatever rate suits it. `stretches` remembers corrections of width."""
    sender = burst.transmitter
    cycles = max(sender.width * burst.length, MIN_CYCLES)
    style = np.random.default_rng((sender.seed, 1))
    ramp_cycles = log_uniform(style, 0.05, 4)
    if sender.waveform in KEYINGS:
        # Strong and unfiltered signals have skirts that reach across the band.
        oversampling = log_uniform(style, 3, 8) * 10 ** (max(sender.snr_db - 10, 0) / 20)
        oversampling *= 8 if sender.waveform in ("on_off_packet", "dipped_carrier") else 1
        oversampling = min(oversampling, 2.5 if sender.waveform == "cell_downlink" else np.inf)
        count = round(min(cycles * oversampling, max(burst.length, 1.3 * cycles)))
        block = KEYINGS[sender.waveform](style, cycles, max(count, 16), **sender.settings)
    else:
        waveform, seed = WAVEFORMS[sender.waveform], sender.seed
        block = waveform(np.random.default_rng(seed), cycles * stretches.get(seed, 1))
        if seed not in stretches and sender.waveform != "tone":
            lower, upper = occupied_band(np.abs(np.fft.fftshift(scipy.fft.fft(block))) ** 2)
            stretches[seed] = float(np.clip(cycles / (upper - lower), 0.3, 3))
            if abs(stretches[seed] - 1) > 0.07:
                block = waveform(np.random.default_rng(seed), cycles * stretches[seed])
    block = block.astype(np.complex64)
    ramp = int(min(ramp_cycles / cycles, 0.1) * len(block))
    if ramp and chance(style, 0.7):
        rise = raised_cosine(np.linspace(1, 0, ramp + 2)[1:-1], 0.5, 1)
        block[:ramp] *= rise
        block[-ramp:] *= rise[::-1]
    return block


def _spectrum(
    block: Complexes, start: float, length: float, window: int
) -> tuple[Complexes, float]:
    """A point for each cycle over the window, and the length that a fast FFT leaves the block."""
    points = scipy.fft.next_fast_len(max(round(len(block) * window / length), len(block)))
    spectrum = np.fft.fftshift(scipy.fft.fft(block, points))
    cycles = np.arange(points) - points // 2
    if points < window:  # The skirts fade out, where they would end at the block's own rate.
        spectrum *= raised_cosine(np.abs(cycles) / points, 0.4, 0.2)
    return spectrum * phasor(cycles * (-start / window)), len(block) * window / points
