"""Cuts users' recordings into stretches as long as simulated bursts."""

from collections.abc import Sequence

import numpy as np

from arraylab.arrays import Complexes
from arraylab.autoencoder.bursts import BURST_SAMPLES
from arraylab.errors import InputError
from arraylab.recording import Recording

MIN_STRETCHES = 8


def read_stretches(recordings: Sequence[Recording], most: int) -> Complexes:
    """[stretches, samples] at unit power overall: in time order, and spread over every capture."""
    captures = [(recording, capture) for recording in recordings for capture in recording.captures]
    ends = np.cumsum([c.sample_count // BURST_SAMPLES * r.num_channels for r, c in captures])
    available, stretches = int(ends[-1]) if captures else 0, []
    count = min(max(most, MIN_STRETCHES), available)
    for number in np.linspace(0, available - 1, count).round().astype(int):
        place = int(ends.searchsorted(number, side="right"))
        recording, capture = captures[place]
        step, channel = divmod(number - (ends[place - 1] if place else 0), recording.num_channels)
        stretch = recording.read(capture.sample_start + step * BURST_SAMPLES, BURST_SAMPLES)[
            channel
        ]
        if stretch.any() and np.isfinite(stretch).all():
            stretches.append(stretch.copy())
    if len(stretches) < MIN_STRETCHES:
        cause = "too short" if available < MIN_STRETCHES else "silent or not finite"
        raise InputError(
            f"{recordings[0].name}: {cause}: it has {len(stretches)} usable stretches of "
            f"{BURST_SAMPLES:,} samples, and the autoencoder needs {MIN_STRETCHES}"
        )
    samples = np.stack(stretches)
    samples /= np.abs(samples).max()
    return samples / np.sqrt(np.mean(np.abs(samples) ** 2))
