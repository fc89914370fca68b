"""Draws the emitters of a scene. Frequencies and widths are in bins, times in blocks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from arraylab.simulation.draws import chance, log_uniform, weighted_choice

Bursts = tuple[tuple[float, float], ...]  # starts and ends

SHARES = {
    "psk": 16,
    "qam": 12,
    "ofdm": 14,
    "fsk": 8,
    "gfsk": 9,
    "fm": 8,
    "am": 5,
    "chirp": 7,
    "shaped_noise": 12,
    "ofdma": 0,
    "unshaped_psk": 0,
    "ook": 0,
    "tone": 0,
}
VARIED_SHARES = SHARES | {"ofdma": 9, "unshaped_psk": 9, "ook": 3, "tone": 6}
STEADY: Bursts = ((0.0, 1.0),)
MIN_BURST_CYCLES = 16  # Shorter than this, the gate would set the bandwidth.


@dataclass(frozen=True)
class Emitter:
    waveform: str
    width: float
    snr_db: float  # in-band, on one antenna, while it is on
    bursts: Bursts
    echoes: int
    centre: float = 0.0
    azimuth: float = 0.0

    def overlaps(self, other: "Emitter", guard: float) -> bool:
        return abs(self.centre - other.centre) < (self.width + other.width) / 2 + guard


def reference_emitters(
    rng: Generator, passband: float, slices: float, overlapping: float = 1 / 8
) -> list[Emitter]:
    """One to eight emitters, 6 to 700 bins wide, at -6 to 30 dB. `passband` is in bins."""
    emitters: list[Emitter] = []
    for _ in range(rng.integers(1, 9)):
        width = log_uniform(rng, 6, min(700, passband / 2))
        bursts = _one_burst(rng, width, slices, 2) if chance(rng, 0.3) else STEADY
        snr_db, echoes = rng.uniform(-6, 30), int(rng.integers(4))
        emitter = Emitter(weighted_choice(rng, SHARES), width, snr_db, bursts, echoes)
        _place(rng, emitters, emitter, passband, overlap=chance(rng, overlapping))
    return emitters


def varied_emitters(rng: Generator, passband: float, slices: float, fft_size: int) -> list[Emitter]:
    """From an empty band to a crowded one, 2 bins to 95% wide, mostly at -10 to 50 dB."""
    emitters: list[Emitter] = []
    layout = rng.choice(
        ["empty", "sparse", "tuned", "full", "crowded", "channels", "bursts"],
        p=[0.13, 0.39, 0.13, 0.12, 0.06, 0.07, 0.1],
    )
    count, widest = int(rng.integers(1, 9)), 0.6 * passband
    if layout == "empty":
        return emitters
    if layout in ("tuned", "full"):  # The receiver is tuned to one signal.
        limit = min(passband, 0.95 * fft_size)
        low, high = (0.01, 0.6) if layout == "tuned" else (0.6, 1)
        main = _varied(rng, max(limit * log_uniform(rng, low, high), 4), slices)
        if chance(rng, 0.6 if layout == "full" else 0.25):
            main = replace(main, waveform=str(rng.choice(["ofdm", "ofdma", "ofdma"])))
        room = (limit - main.width) / 2 * (0.05 if chance(rng, 0.7) else 1)
        emitters.append(replace(main, centre=rng.uniform(-room, room)))
        count, widest = int(rng.integers(5)), 0.15 * passband
    elif layout == "crowded":
        count, widest = int(rng.integers(9, 40)), 0.05 * passband
    elif layout == "channels":
        emitters = _channel_plan(rng, passband, slices)
        count = int(rng.integers(3))
    elif layout == "bursts":
        return _shared_channel(rng, passband, slices)
    for _ in range(count):
        emitter = _varied(rng, log_uniform(rng, 2, max(widest, 4)), slices)
        # Some signals straddle the edge of the passband.
        span = passband + emitter.width * chance(rng, 0.15)
        _place(rng, emitters, emitter, span, overlap=chance(rng, 0.15))
    return emitters


def cellular_emitters(
    rng: Generator, passband: float, slices: float, fft_size: int
) -> list[Emitter]:
    """A downlink carrier, which may share its time with others, or one channel's uplinks."""
    emitters = []
    if chance(rng, 0.45):
        limit = min(passband, 0.95 * fft_size)
        width = limit * (rng.uniform(0.85, 1) if chance(rng, 0.5) else log_uniform(rng, 0.1, 1))
        bursts = _burst_train(rng, width, slices) if chance(rng, 0.3) else STEADY
        bursts = _one_burst(rng, width, slices, 1) if chance(rng, 0.3) else bursts
        centre = rng.uniform(-0.5, 0.5) * (limit - width) * chance(rng, 0.4)
        emitters.append(Emitter("ofdma", width, rng.uniform(-2, 30), bursts, 2, centre))
    else:
        width = max(passband * log_uniform(rng, 0.04, 0.6), 8)
        centre = rng.uniform(-0.5, 0.5) * (passband - width) * chance(rng, 0.5)
        level, turns = rng.uniform(5, 58), int(rng.choice([1, 1, 2, 2, 3]))
        for turn in range(turns):
            ((start, end),) = _one_burst(rng, width / 4, slices / turns, 0.3)
            bursts = (((turn + start) / turns, (turn + end) / turns),)
            snr_db, echoes = level + rng.uniform(-5, 5), int(rng.integers(2))
            emitters.append(Emitter("sc_fdma", width, snr_db, bursts, echoes, centre))
    emitters = [replace(each, azimuth=rng.uniform(-np.pi, np.pi)) for each in emitters]
    for _ in range(rng.integers(4) * chance(rng, 0.5)):
        other = _varied(rng, log_uniform(rng, 2, max(passband / 30, 4)), slices)
        _place(rng, emitters, other, passband, overlap=False)
    return emitters


def _varied(rng: Generator, width: float, slices: float) -> Emitter:
    waveform = weighted_choice(rng, VARIED_SHARES)
    if waveform == "tone":
        width = 2
    # A few are nearly free of noise, as signals made in a flowgraph are.
    low, high = [(-10, 30), (0, 50), (50, 100)][rng.choice(3, p=[0.55, 0.435, 0.015])]
    bursts = STEADY
    if chance(rng, 0.25):
        bursts = _one_burst(rng, width, slices, 0.3)
    elif chance(rng, 0.15):
        bursts = _burst_train(rng, width, slices)
    azimuth = rng.uniform(-np.pi, np.pi)
    return Emitter(
        waveform, width, rng.uniform(low, high), bursts, int(rng.integers(4)), 0, azimuth
    )


def _one_burst(rng: Generator, width: float, slices: float, shortest: float) -> Bursts:
    low = min(max(shortest, MIN_BURST_CYCLES / width) / slices, 0.8)
    length = log_uniform(rng, low, 0.9) if shortest < 1 else rng.uniform(low, 0.9)
    start = float(np.clip(rng.uniform(-0.1, 1.1 - length), 0, 1 - length))
    return ((start, start + length),)


def _burst_train(rng: Generator, width: float, slices: float) -> Bursts:
    period, duty = log_uniform(rng, 0.12, 0.7), rng.uniform(0.15, 0.8)
    if period * duty * slices * width < MIN_BURST_CYCLES:
        return STEADY
    starts = np.arange(rng.uniform(0, period * (1 - duty)), 1 - period * duty / 2, period)
    return tuple((float(start), min(float(start) + period * duty, 1.0)) for start in starts)


def _place(
    rng: Generator, emitters: list[Emitter], emitter: Emitter, span: float, overlap: bool
) -> None:
    """Adds the emitter on top of another or in free spectrum, if there is room."""
    room = max(span - emitter.width, 0) / 2
    for _ in range(30):
        centre = rng.uniform(-room, room)
        if overlap and emitters:
            other = emitters[rng.integers(len(emitters))]
            reach = (other.width + emitter.width) / 2
            centre = float(np.clip(other.centre + rng.uniform(-0.9, 0.9) * reach, -room, room))
        placed = replace(emitter, centre=centre, azimuth=rng.uniform(-np.pi, np.pi))
        if overlap or not any(placed.overlaps(other, guard=2) for other in emitters):
            emitters.append(placed)
            return


def _channel_plan(rng: Generator, passband: float, slices: float) -> list[Emitter]:
    """Like signals on a raster, side by side."""
    model = _varied(rng, log_uniform(rng, 4, max(passband / 4, 5)), slices)
    spacing = max(model.width * rng.uniform(1.05, 1.6), model.width + 2)
    count = min(int(rng.integers(2, 16)), max(int(passband / spacing), 1))
    first = rng.uniform(0, max(passband - count * spacing, 0)) - (passband - spacing) / 2
    spread, level = rng.uniform(0, 12), rng.uniform(3, 35)
    return [
        replace(
            model,
            centre=first + channel * spacing,
            snr_db=level + rng.uniform(-spread, spread),
            azimuth=rng.uniform(-np.pi, np.pi),
        )
        for channel in range(count)
        if chance(rng, 0.85)
    ]


def _shared_channel(rng: Generator, passband: float, slices: float) -> list[Emitter]:
    """Strong bursts of several widths that take turns in one channel."""
    channel = passband * log_uniform(rng, 0.05, 0.7)
    centre = rng.uniform(-0.5, 0.5) * (passband - channel) * chance(rng, 0.5)
    level, turns = rng.uniform(15, 55), int(rng.integers(1, 4))
    emitters = []
    for turn in range(turns):
        width = max(channel * log_uniform(rng, 0.1, 1), 4)
        ((start, end),) = _one_burst(rng, width, slices / turns, 0.3)
        emitters.append(
            Emitter(
                str(rng.choice(["unshaped_psk", "unshaped_psk", "ofdm", "gfsk", "psk"])),
                width,
                level + rng.uniform(-6, 6),
                (((turn + start) / turns, (turn + end) / turns),),
                int(rng.integers(2)),
                centre + rng.uniform(-0.5, 0.5) * (channel - width),
                rng.uniform(-np.pi, np.pi),
            )
        )
    return emitters
