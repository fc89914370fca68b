"""Renders emitters through a receiver, and labels what was really sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.bands import occupied_band
from arraylab.simulation.draws import chance, from_db, log_uniform, phasor, raised_cosine
from arraylab.simulation.emitters import (
    STEADY,
    Emitter,
    cellular_emitters,
    reference_emitters,
    varied_emitters,
)
from arraylab.simulation.presets import Preset
from arraylab.simulation.receiver import Receiver, reference_receiver, varied_receiver
from arraylab.simulation.waveforms import WAVEFORMS

NARROWEST_BINS = 2  # A tone's label: about what one Hann-windowed slice resolves.
FAINTEST_LABEL_DB = -15


@dataclass(frozen=True)
class Truth:
    """One burst or steady signal. Edges are in cycles a sample."""

    waveform: str
    sample_start: int
    sample_count: int
    lower: float
    upper: float
    snr_db: float
    azimuth_deg: float | None


def draw_receiver(rng: Generator, preset: Preset, antennas: int, fft_size: int) -> Receiver:
    if preset in (Preset.REFERENCE, Preset.OVERLAPPING):
        return reference_receiver(rng, antennas)
    return varied_receiver(rng, antennas, fft_size)


def draw_emitters(
    rng: Generator, preset: Preset, receiver: Receiver, count: int, fft_size: int
) -> list[Emitter]:
    passband, slices = receiver.passband * fft_size, count / fft_size
    if preset is Preset.REFERENCE:
        return reference_emitters(rng, passband, slices)
    if preset is Preset.OVERLAPPING:
        return reference_emitters(rng, passband, slices, overlapping=0.45)
    if preset is Preset.CELLULAR:
        return cellular_emitters(rng, passband, slices, fft_size)
    return varied_emitters(rng, passband, slices, fft_size) if preset is Preset.VARIED else []


def render(
    rng: Generator,
    receiver: Receiver,
    emitters: Sequence[Emitter],
    count: int,
    fft_size: int,
    first_sample: int = 0,
) -> tuple[Complexes, list[Truth]]:
    """`count` samples from each antenna, with unit noise in the passband."""
    spectrum = np.zeros((receiver.antennas, count), np.complex64)
    gain = receiver.power_gain(count).mean(axis=0)
    truths = []
    for emitter in emitters:
        truths += _add_emitter(rng, spectrum, receiver, gain, emitter, fft_size, first_sample)
    for frequency, amplitudes in receiver.spurs:
        half = NARROWEST_BINS / 2 / fft_size
        floor = gain[int((frequency + 0.5) * count)] + receiver.late_noise
        snr_db = float(10 * np.log10(np.mean(np.abs(amplitudes) ** 2) / (2 * half * floor)))
        edges = frequency - half, frequency + half
        truths.append(Truth("spur", first_sample, count, *edges, snr_db, None))
    return receiver.receive(rng, spectrum, first_sample), truths


def _add_emitter(
    rng: Generator,
    spectrum: Complexes,
    receiver: Receiver,
    gain: Floats,
    emitter: Emitter,
    fft_size: int,
    first_sample: int,
) -> list[Truth]:
    count = spectrum.shape[1]
    per_bin = count / fft_size
    sent, middle = _transmit(rng, emitter, emitter.width * per_bin)
    offset = round(count // 2 + emitter.centre * per_bin - middle)
    first, last = max(offset, 0), min(offset + len(sent), count)
    sent = sent[first - offset : last - offset]
    power = np.abs(sent) ** 2 * gain[first:last]
    if not power.sum() > 0:
        return []

    # The label is what lies inside the receiver's band.
    lower, upper = occupied_band(power)
    pad = max(NARROWEST_BINS * per_bin - (upper - lower), 0) / 2
    lower, upper = max(first + lower - pad, 0), min(first + upper + pad, count)
    arrived = _channel(rng, receiver, emitter, np.arange(first, last) / count) * sent
    duty = sum(end - start for start, end in emitter.bursts)
    energy = np.vdot(arrived, arrived).real / np.count_nonzero(receiver.hearing)
    scale = np.sqrt(from_db(emitter.snr_db) * duty * (upper - lower) / energy)
    spectrum[:, first:last] += arrived * np.float32(scale)

    band_gain = gain[int(lower) : int(upper) + 1].mean()
    heard = power.sum() / np.vdot(sent, sent).real
    floor = band_gain + receiver.late_noise + receiver.step**2 / 6
    snr_db = emitter.snr_db + float(10 * np.log10(heard / floor))
    if snr_db < FAINTEST_LABEL_DB:
        return []
    edges = [(edge - 0.5 - count // 2) / count for edge in (lower, upper)]
    return [
        Truth(
            emitter.waveform,
            first_sample + round(start * count),
            round(end * count) - round(start * count),
            edges[0],
            edges[1],
            snr_db,
            float(np.degrees(emitter.azimuth)),
        )
        for start, end in emitter.bursts
    ]


def _transmit(rng: Generator, emitter: Emitter, width: float) -> tuple[Complexes, float]:
    """The emitter's spectrum, a point for each cycle over the block, and its band's middle."""
    seed, asked = rng.integers(1 << 62), width
    ramp = log_uniform(rng, 0.002, 0.1)
    for _ in range(2):  # Waveforms only estimate their bandwidth, so measure and correct it.
        block = WAVEFORMS[emitter.waveform](np.random.default_rng(seed), asked)
        spectrum = np.fft.fftshift(scipy.fft.fft(_gated(block, emitter, ramp)))
        lower, upper = occupied_band(np.abs(spectrum) ** 2)
        ratio = width / (upper - lower)
        if emitter.waveform in ("tone", "sc_fdma") or 0.9 < ratio < 1.05:
            break
        asked *= min(ratio, 3)
    if chance(rng, 0.6):  # Otherwise the far sidelobes end at a sharp channel filter.
        spectrum *= raised_cosine(np.abs(np.linspace(-1, 1, len(spectrum))), 0.9, 0.2)
    # An uplink is placed by its channel, wherever in it the allocation lies.
    middle = len(spectrum) / 2 if emitter.waveform == "sc_fdma" else (lower + upper) / 2
    return spectrum.astype(np.complex64), middle


def _gated(block: Complexes, emitter: Emitter, ramp: float) -> Complexes:
    if emitter.bursts == STEADY and np.any(block):
        return block
    time = (np.arange(len(block)) + 0.5) / len(block)
    gate = np.zeros(len(block), np.float32)
    for start, end in emitter.bursts:
        length = end - start
        rise = max(ramp * length, min(2 / len(block), length))
        gate += raised_cosine(np.abs(time - (start + end) / 2), length / 2, rise)
    # A waveform that pauses could be silent for the whole of a short burst.
    return block * gate if np.any(block * gate) else gate.astype(np.complex64)


def _channel(rng: Generator, receiver: Receiver, emitter: Emitter, frequency: Floats) -> Complexes:
    """[antennas, frequencies]: the direct path and its echoes."""
    if receiver.carrier:
        return receiver.plane_wave(emitter.azimuth, frequency - 0.5)
    azimuths = [emitter.azimuth, *rng.uniform(-np.pi, np.pi, emitter.echoes)]
    paths = np.stack([receiver.steering(azimuth) for azimuth in azimuths], axis=1)
    paths[:, 1:] *= 10 ** (-rng.uniform(2, 18, emitter.echoes) / 20)
    paths *= phasor(rng.random(len(azimuths)))
    paths *= 10 ** (rng.normal(0, log_uniform(rng, 0.2, 4), paths.shape) / 20)  # Element patterns.
    delays = np.append(0, rng.uniform(0.1, 1, emitter.echoes) * log_uniform(rng, 1, 150))
    return paths @ phasor(-np.outer(delays, frequency))
