"""Simulated, labelled frames for training the shipped detector."""

import numpy as np

from arraylab.arrays import Floats
from arraylab.features import FLOOR_BINS, LEVEL_SCALE, power_spectrum
from arraylab.frontend import DYNAMIC_RANGE, fast_frame
from arraylab.labels import frame_bands
from arraylab.simulation.draws import chance, log_uniform
from arraylab.simulation.presets import Preset
from arraylab.simulation.scene import draw_emitters, draw_receiver, render
from arraylab.training.store import padded_bands

ANTENNA_SHARES = {1: 24, 2: 15, 3: 5, 4: 38, 5: 4, 6: 2, 8: 6, 9: 3, 12: 1, 16: 2}


def simulated_example(seed: tuple[int, ...], fft_size: int, special: str = "") -> dict[str, Floats]:
    """A reference or varied scene on any array, or one of the `special` kinds below."""
    rng = np.random.default_rng(seed)
    shares = np.array(list(ANTENNA_SHARES.values()))
    antennas = int(rng.choice(list(ANTENNA_SHARES), p=shares / shares.sum()))
    preset = Preset.REFERENCE if fft_size == 2048 and chance(rng, 0.36) else Preset.VARIED
    if special == "cellular":  # On one antenna, only their shape tells these from noise.
        preset, antennas = Preset.CELLULAR, 1 if chance(rng, 0.8) else antennas
    elif special == "overlapping":  # One antenna cannot separate these.
        preset, antennas = Preset.OVERLAPPING, antennas if 1 < antennas < 10 else 4
    elif special == "stepped" and chance(rng, 0.3):
        preset = Preset.NOISE
    count = _frame_samples(rng, fft_size, antennas, preset)
    rendered = max(-(-count // fft_size), 4) * fft_size
    receiver = draw_receiver(rng, preset, antennas, fft_size)
    emitters = draw_emitters(rng, preset, receiver, rendered, fft_size)
    samples, truths = render(rng, receiver, emitters, rendered, fft_size)
    gain = _gain_steps(rng, antennas, count) if special == "stepped" else np.ones((1, count))
    frame = fast_frame(samples[:, :count] * gain.astype(np.float32), fft_size)

    edges = [
        (truth.lower, truth.upper)
        for truth in truths
        if gain[:, truth.sample_start : truth.sample_start + truth.sample_count].any()
    ]
    bands = frame_bands(edges, fft_size)
    floor = (
        (frame.weights * np.mean(gain**2, axis=1) @ receiver.noise_floor(fft_size))
        .reshape(-1, FLOOR_BINS)
        .mean(axis=1)
    )
    return {
        "features": frame.features.astype(np.float16),
        "bands": padded_bands(bands),
        "floor": (
            LEVEL_SCALE * np.log2(floor + power_spectrum(frame.features).max() * DYNAMIC_RANGE)
        ).astype(np.float32),
    }


def _gain_steps(rng: np.random.Generator, antennas: int, count: int) -> Floats:
    """[antennas, samples]: gain control at work, or zeros from a delay or a drop-out."""
    gain = np.ones((antennas, count))
    which = slice(None) if chance(rng, 0.75) else rng.random(antennas) < 0.5
    start, end = np.sort(rng.integers(count + 1, size=2))
    start, end = [(0, end), (start, count), (start, end)][rng.integers(3)]
    gain[which, start:end] = 0 if chance(rng, 0.4) else 10 ** (rng.normal(0, 8) / 20)
    return gain


def _frame_samples(rng: np.random.Generator, fft_size: int, antennas: int, preset: Preset) -> int:
    """Mostly whole frames, but also the short ones that end a recording."""
    draw = rng.random()
    if preset in (Preset.REFERENCE, Preset.OVERLAPPING) or draw < 0.6:
        slices = 32.0
    elif draw < 0.92:
        slices = log_uniform(rng, 1, 32)
    elif draw < 0.96:
        slices = log_uniform(rng, 1 / fft_size, 1)
    else:
        slices = log_uniform(rng, 32, 256)
    affordable = (1 << 20) // antennas
    return max(min(round(slices * fft_size), affordable), 1)
