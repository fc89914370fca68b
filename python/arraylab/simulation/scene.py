"""Renders emitters through a receiver, and labels what was really sent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import chance, from_db, log_uniform, raised_cosine
from arraylab.simulation.emitters import (
    STEADY,
    Emitter,
    cellular_emitters,
    reference_emitters,
    varied_emitters,
)
from arraylab.simulation.presets import Preset
from arraylab.simulation.receiver import (
    Receiver,
    field_receiver,
    reference_receiver,
    varied_receiver,
)
from arraylab.simulation.waveforms import WAVEFORMS
from arraylab.spectral.bands import occupied_band

LINE_BINS = 2  # A tone's label: about what one Hann-windowed slice resolves.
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
    emitter: int | None = None  # the same for each burst of one transmitter


def draw_receiver(rng: Generator, preset: Preset, antennas: int, fft_size: int) -> Receiver:
    if preset is Preset.FIELD:
        return field_receiver(rng, antennas, fft_size)
    if preset in (Preset.VARIED, Preset.CELLULAR, Preset.NOISE):
        return varied_receiver(rng, antennas, fft_size)
    return reference_receiver(rng, antennas)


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
    truths = []
    for emitter in emitters:
        sent, middle = _transmit(rng, emitter, emitter.width * count / fft_size)
        label = add_signal(
            spectrum,
            receiver,
            sent,
            offset=round(count // 2 + emitter.centre * (count / fft_size) - middle),
            paths=partial(receiver.paths, rng, emitter.azimuth, emitter.echoes),
            snr_db=emitter.snr_db,
            duty=sum(end - start for start, end in emitter.bursts),
            min_width=LINE_BINS / fft_size,
        )
        for start, end in emitter.bursts if label else ():
            assert label
            times = first_sample + round(start * count), round(end * count) - round(start * count)
            truths.append(Truth(emitter.waveform, *times, *label, math.degrees(emitter.azimuth)))
    truths += spur_truths(receiver, count, fft_size, first_sample)
    return receiver.receive(rng, spectrum, first_sample), truths


def spur_truths(receiver: Receiver, count: int, fft_size: int, first_sample: int) -> list[Truth]:
    truths, width = [], LINE_BINS / fft_size
    for frequency, amplitudes in receiver.spurs:
        point = int((frequency + 0.5) * count)
        floor = receiver.mean_gain(point, point + 1, count)[0] + receiver.late_noise
        snr_db = float(10 * np.log10(np.mean(np.abs(amplitudes) ** 2) / (width * floor)))
        edges = frequency - width / 2, frequency + width / 2
        truths.append(Truth("spur", first_sample, count, *edges, snr_db, None))
    return truths


def add_signal(
    spectrum: Complexes,
    receiver: Receiver,
    sent: Complexes,
    *,
    offset: int,
    paths: Callable[[Floats], Complexes],
    snr_db: float,
    duty: float,
    min_width: float,
) -> tuple[float, float, float] | None:
    """Adds the points `sent` to the antennas' spectra, from `offset` on.

    Returns the edges and the SNR of what lies inside the receiver's band, unless that is too faint.
    """
    count = spectrum.shape[1]
    first, last = max(offset, 0), min(offset + len(sent), count)
    if first >= last:
        return None
    sent = sent[first - offset : last - offset]
    power = np.abs(sent) ** 2 * receiver.mean_gain(first, last, count)
    if not power.sum() > 0:
        return None

    lower, upper = occupied_band(power)
    pad = max(min_width * count - (upper - lower), 0) / 2
    lower, upper = max(first + lower - pad, 0), min(first + upper + pad, count)
    arrived = paths(np.arange(first, last) / count) * sent
    energy = np.vdot(arrived, arrived).real / np.count_nonzero(receiver.hearing)
    scale = np.sqrt(from_db(snr_db) * duty * (upper - lower) / energy)
    spectrum[:, first:last] += arrived * np.float32(scale)

    band_gain = receiver.mean_gain(int(lower), min(int(upper) + 1, count), count).mean()
    heard = power.sum() / np.vdot(sent, sent).real
    floor = band_gain + receiver.late_noise + receiver.step**2 / 6
    snr_db += float(10 * np.log10(heard / floor))
    lower, upper = ((edge - 0.5 - count // 2) / count for edge in (lower, upper))
    return (lower, upper, snr_db) if snr_db >= FAINTEST_LABEL_DB else None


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
