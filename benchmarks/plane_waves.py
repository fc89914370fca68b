"""QPSK plane waves on an array, made without the project's simulator, and a demodulator."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats

RATE, CENTRE, FRAME = 10e6, 1e9, 65536
WAVELENGTH = 299_792_458 / CENTRE
ROLL_OFF = 0.35
WIDTH_99 = 1.167  # symbol rates


@dataclass(frozen=True)
class Array:
    positions: Floats  # [antennas, 3], in metres
    mixing: Complexes | None = None  # gains, phases and coupling

    def response(self, azimuth: float, offsets: Floats) -> Complexes:
        """[antennas, frequencies], at offsets from the centre in cycles a sample."""
        radians = np.radians(azimuth)
        lead = self.positions @ [np.cos(radians), -np.sin(radians), 0] / WAVELENGTH
        ideal = np.exp(2j * np.pi * np.outer(lead, 1 + offsets * RATE / CENTRE))
        return ideal if self.mixing is None else self.mixing @ ideal


def line(antennas: int = 4) -> Array:
    return Array(np.outer(np.arange(antennas), [0, -WAVELENGTH / 2, 0]))


def circle(antennas: int = 4, radius: float = 0.3) -> Array:
    turns = 2 * np.pi * np.arange(antennas) / antennas
    return Array(radius * WAVELENGTH * np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=1))


def irregular(rng: Generator, antennas: int = 4, size: float = 1.2) -> Array:
    """Within `size` wavelengths: gains of 2 dB rms, any phases, and coupling of -14 dB."""
    positions = rng.uniform(-0.5, 0.5, (antennas, 3)) * [size, size, 0] * WAVELENGTH
    gains = 10 ** (rng.normal(0, 0.1, antennas)) * np.exp(2j * np.pi * rng.random(antennas))
    coupling = np.where(np.eye(antennas), 1, 0.2 * noise(rng, antennas, antennas))
    return Array(positions, gains[:, None] * coupling)


def noise(rng: Generator, *shape: int) -> Complexes:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


class Qpsk:
    """Root-raised-cosine QPSK that loops. `snr_db` is over unit noise, in its 99% band."""

    def __init__(
        self, rng: Generator, count: int, offset: float, samples_a_symbol: int, snr_db: float
    ) -> None:
        self.bits = rng.integers(2, size=(count // samples_a_symbol, 2))
        self.count, self.snr, symbols = count, 10 ** (snr_db / 10), len(self.bits)
        self.width, self.offset = WIDTH_99 / samples_a_symbol, round(offset * count) / count
        self._near = np.arange(-symbols, symbols)
        self._bins = round(offset * count) + self._near
        edge = (np.abs(self._near) / symbols - 0.5) / ROLL_OFF
        self._pulse = np.cos(np.pi / 2 * np.clip(edge + 0.5, 0, 1))
        shaped = np.fft.fft((1 - 2 * self.bits) @ [1, 1j])[self._near] * self._pulse
        self._spectrum = shaped * np.sqrt(self.snr * self.width * count) / np.linalg.norm(shaped)

    @property
    def edges(self) -> tuple[float, float]:
        middle = CENTRE + self.offset * RATE
        return middle - self.width * RATE / 2, middle + self.width * RATE / 2

    def arriving(self, array: Array, azimuth: float) -> Complexes:
        spectrum = np.zeros((len(array.positions), self.count), np.complex64)
        spectrum[:, self._bins] = array.response(azimuth, self._bins / self.count) * self._spectrum
        return scipy.fft.ifft(spectrum, norm="ortho")

    def label(self, azimuth: float, start: int = 0) -> dict[str, Any]:
        return {
            "core:sample_start": start,
            "core:sample_count": self.count,
            "core:freq_lower_edge": self.edges[0],
            "core:freq_upper_edge": self.edges[1],
            "spatial:signal_azimuth": azimuth,
        }

    def demodulate(self, samples: Complexes, tuned: float = 0) -> tuple[float, float]:
        """The symbols' SINR in dB, and the BER, with one gain and phase for the whole loop.

        `samples` span the loop at any rate, and are tuned to `tuned` cycles a sample.
        """
        shift = (self.offset - tuned) * self.count
        centred = samples * np.exp(-2j * np.pi * shift * np.arange(len(samples)) / len(samples))
        matched = (np.fft.fft(centred)[self._near] * self._pulse).reshape(2, -1).sum(axis=0)
        heard, sent = np.fft.ifft(matched), (1 - 2 * self.bits) @ [1, 1j]
        heard *= np.vdot(sent, sent) / np.vdot(sent, heard)
        wrong = (np.stack([heard.real, heard.imag], axis=1) < 0) != self.bits
        return float(10 * np.log10(2 / np.mean(np.abs(heard - sent) ** 2))), float(wrong.mean())


def sweep(
    rng: Generator, array: Array, azimuths: Sequence[float], snr_db: float, count: int = FRAME
) -> tuple[Complexes, list[dict[str, Any]]]:
    """One emitter at each bearing in turn, for `count` samples each, and their labels."""
    parts, labels = [], []
    for index, azimuth in enumerate(azimuths):
        emitter = Qpsk(rng, count, 0.15, 16, snr_db)
        parts.append(emitter.arriving(array, azimuth) + noise(rng, len(array.positions), count))
        labels.append(emitter.label(float(azimuth), index * count))
    return np.hstack(parts), labels


def write(
    base: Path,
    samples: Complexes,
    positions: Floats | None = None,
    labels: Sequence[Mapping[str, Any]] = (),
    captures: Sequence[Mapping[str, Any]] = ({"core:sample_start": 0, "core:frequency": CENTRE},),
) -> Path:
    samples.T.astype("<c8").tofile(base.with_suffix(".sigmf-data"))
    points = [] if positions is None else [{"point": point} for point in positions.tolist()]
    geometry = {"spatial:element_geometry": points} if points else {}
    document = {
        "global": {
            "core:datatype": "cf32_le",
            "core:version": "1.2.0",
            "core:sample_rate": RATE,
            "core:num_channels": len(samples),
        },
        "captures": [{**capture, **geometry} for capture in captures],
        "annotations": list(labels),
    }
    (path := base.with_suffix(".sigmf-meta")).write_text(json.dumps(document))
    return path
