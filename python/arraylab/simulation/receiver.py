"""An uncalibrated array and the receiver behind it, with the faults that real ones have."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.simulation.draws import (
    chance,
    complex_noise,
    from_db,
    log_uniform,
    phasor,
    raised_cosine,
)

RESPONSE_POINTS = 2048
REFERENCE_PASSBAND = 0.82


@dataclass(frozen=True)
class Receiver:
    """Frequencies are in cycles a sample, and powers are relative to the passband's noise."""

    positions: Floats  # [antennas, 2], in wavelengths
    gains: Complexes  # [antennas]
    passband: float
    response: Floats  # [antennas, points]: power gain from -0.5 to 0.5
    late_noise: float  # added after the filter, so it fills the stopband
    dc: Complexes  # [antennas]
    hearing: Floats  # [antennas]: zero where an antenna is unplugged
    flicker: float = 0.0  # where 1/f noise meets the floor
    coupling: Complexes | None = None  # [antennas, antennas]
    image: Complexes | None = None  # [antennas]: I/Q imbalance
    clip_rms: float | None = None  # the clipping level over the rms
    step: float = 0.0  # of the quantiser
    spurs: list[tuple[float, Complexes]] = field(default_factory=list)
    # The centre frequency. If it is given, emitters arrive as plane waves and nothing else.
    carrier: float | None = None

    @property
    def antennas(self) -> int:
        return len(self.gains)

    def steering(self, azimuth: float) -> Complexes:
        """Azimuth is in radians, clockwise from +x."""
        direction = np.array([np.cos(azimuth), -np.sin(azimuth)])
        return phasor(self.positions @ direction) * self.hearing.astype(np.float32)

    def plane_wave(self, azimuth: float, frequency: Floats) -> Complexes:
        """[antennas, frequencies]"""
        assert self.carrier
        direction = np.array([np.cos(azimuth), -np.sin(azimuth)])
        return phasor(np.outer(self.positions @ direction, 1 + frequency / self.carrier))

    def paths(
        self, rng: Generator, azimuth: float, echoes: int, frequency: Floats, min_loss_db: float = 2
    ) -> Complexes:
        """[antennas, frequencies]: the direct path and its echoes. DC is at 0.5."""
        if self.carrier:
            return self.plane_wave(azimuth, frequency - 0.5)
        azimuths = [azimuth, *rng.uniform(-np.pi, np.pi, echoes)]
        paths = np.stack([self.steering(each) for each in azimuths], axis=1)
        paths[:, 1:] *= 10 ** (-rng.uniform(min_loss_db, min_loss_db + 16, echoes) / 20)
        paths *= phasor(rng.random(len(azimuths)))
        # Element patterns.
        paths *= 10 ** (rng.normal(0, log_uniform(rng, 0.2, 4), paths.shape) / 20)
        delays = np.append(0, rng.uniform(0.1, 1, echoes) * log_uniform(rng, 1, 150))
        return paths @ phasor(-np.outer(delays, frequency))

    def mean_gain(self, first: int, end: int, points: int) -> Floats:
        """Some of power_gain's points, averaged over the antennas."""
        return self.response.mean(axis=0)[np.arange(first, end) * RESPONSE_POINTS // points]

    def power_gain(self, points: int) -> Floats:
        """[antennas, points]"""
        if points % RESPONSE_POINTS == 0:
            return np.repeat(self.response, points // RESPONSE_POINTS, axis=1)
        position = np.arange(points) * (RESPONSE_POINTS / points)
        grid = np.arange(RESPONSE_POINTS)
        return np.stack([np.interp(position, grid, row) for row in self.response], dtype=np.float32)

    def noise_floor(self, points: int) -> Floats:
        """[antennas, points]: the noise power in each bin at the output."""
        floor = self.power_gain(points) + self.late_noise + self.step**2 / 6
        return floor * np.abs(self.gains[:, None]) ** 2

    def receive(self, rng: Generator, spectrum: Complexes, first_sample: int) -> Complexes:
        """[antennas, count] unitary spectrum with DC in the middle -> noisy samples."""
        count = spectrum.shape[1]
        noise = complex_noise(rng, *spectrum.shape)
        if self.coupling is not None:
            spectrum, noise = self.coupling @ spectrum, self.coupling @ noise
        gain = self.power_gain(count)
        floor = gain + np.float32(self.late_noise)
        if self.flicker:
            offset = (np.abs(np.arange(count, dtype=np.float32) - count // 2) + 1) / count
            floor += (np.float32(self.flicker) / offset) ** 1.5
        spectrum = spectrum * np.sqrt(gain) + noise * np.sqrt(floor)
        samples: Complexes = scipy.fft.ifft(np.fft.ifftshift(spectrum, axes=1), norm="ortho")
        for frequency, amplitudes in self.spurs:
            samples += amplitudes[:, None] * phasor(frequency * (first_sample + np.arange(count)))
        if self.image is not None:
            samples += self.image[:, None] * samples.conj()
        samples += self.dc[:, None]
        parts = samples.view(np.float32)
        if self.clip_rms:
            limit = self.clip_rms * parts.std()
            np.clip(parts, -limit, limit, out=parts)
        if self.step:
            parts[:] = np.rint(parts / np.float32(self.step)) * np.float32(self.step)
        samples *= self.gains[:, None]
        return samples


def reference_receiver(rng: Generator, antennas: int) -> Receiver:
    """An irregular array behind a good receiver."""
    gain_db = rng.normal(0, rng.uniform(0.5, 2), antennas)
    return Receiver(
        positions=rng.uniform(-0.5, 0.5, (antennas, 2)) * log_uniform(rng, 0.7, 5),
        gains=(10 ** (gain_db / 20)).astype(np.float32) * phasor(rng.random(antennas)),
        passband=REFERENCE_PASSBAND,
        response=_response(rng, antennas, REFERENCE_PASSBAND, rng.uniform(0, 0.7)),
        late_noise=from_db(-rng.uniform(15, 60)),
        dc=complex_noise(rng, antennas) * np.float32(log_uniform(rng, 0.003, 1)),
        hearing=np.ones(antennas),
    )


def varied_receiver(rng: Generator, antennas: int, fft_size: int) -> Receiver:
    """Anything from a laboratory digitiser to an 8-bit dongle."""
    # On one antenna, a narrow passband cannot be told from a wide signal.
    narrowest = 0.38 if antennas > 1 and chance(rng, 0.2) else 0.72
    passband = 1.0 if chance(rng, 0.35) else rng.uniform(narrowest, 0.98)
    base = reference_receiver(rng, antennas)
    gains, hearing = base.gains.copy(), base.hearing.copy()
    if chance(rng, 0.25):
        gains *= 10 ** (rng.uniform(-10, 10, antennas) / 20)
    if antennas > 1 and chance(rng, 0.12):
        (gains if chance(rng, 0.4) else hearing)[rng.integers(antennas)] = 0
    response = _response(rng, antennas, passband, log_uniform(rng, 0.1, 2.5))
    if chance(rng, 0.08):  # A DC blocker's notch.
        frequency = np.linspace(-0.5, 0.5, RESPONSE_POINTS, endpoint=False, dtype=np.float32)
        response *= frequency**2 / (frequency**2 + log_uniform(rng, 2e-4, 4e-3) ** 2)
    image = phasor(rng.random(antennas)) * np.float32(10 ** (-rng.uniform(25, 55) / 20))
    return replace(
        base,
        gains=gains,
        hearing=hearing,
        passband=passband,
        response=response,
        late_noise=from_db(-rng.uniform(8, 40) if chance(rng, 0.6) else -rng.uniform(40, 110)),
        dc=complex_noise(rng, antennas) * np.float32(log_uniform(rng, 0.01, 30) * chance(rng, 0.7)),
        flicker=log_uniform(rng, 2e-4, 4e-3) * chance(rng, 0.2),
        coupling=_coupling(rng, antennas) if chance(rng, 0.3) else None,
        image=image if chance(rng, 0.5) else None,
        clip_rms=rng.uniform(1.8, 3.5) if chance(rng, 0.07) else None,
        step=log_uniform(rng, 0.15, 1.3) * chance(rng, 0.25),
        spurs=_spurs(rng, antennas, fft_size),
    )


def field_receiver(rng: Generator, antennas: int, fft_size: int) -> Receiver:
    """As `varied_receiver`, but it may have a channel filter, or dozens of faint spurs."""
    receiver = replace(varied_receiver(rng, antennas, fft_size), clip_rms=None, step=0.0)
    if chance(rng, 0.14):  # What tells this from a signal is its depth, and its place.
        passband = rng.uniform(0.2, 0.7)
        response = _response(rng, antennas, passband, log_uniform(rng, 0.1, 1.2))
        late_noise = from_db(-rng.uniform(22, 90))
        receiver = replace(receiver, passband=passband, response=response, late_noise=late_noise)
        return replace(receiver, spurs=[], flicker=0.0)
    if chance(rng, 0.15):  # A badly equalised filter.
        turns = log_uniform(rng, 0.8, 8) * np.linspace(-0.5, 0.5, RESPONSE_POINTS)
        ripple = np.cos(2 * np.pi * (turns + rng.choice([0, 0.5, rng.random()])))
        gain = 10 ** (log_uniform(rng, 0.3, 3.5) * ripple / 10)
        receiver = replace(receiver, response=receiver.response * gain.astype(np.float32))
    if chance(rng, 0.1):
        faint = [
            (f, each * np.float32(0.15))
            for _ in range(6)
            for f, each in _spurs(rng, antennas, fft_size)
        ]
        return replace(receiver, spurs=receiver.spurs + faint[:20])
    return receiver


def _response(rng: Generator, antennas: int, passband: float, ripple_db: float) -> Floats:
    frequency: Floats = np.linspace(-0.5, 0.5, RESPONSE_POINTS, endpoint=False)
    distance = np.abs(frequency)

    def undulation() -> Floats:
        curve: Floats = rng.normal(0, 2) * frequency + rng.normal(-0.5, 1.5) * (2 * frequency) ** 2
        for _ in range(rng.integers(4)):
            cycles = log_uniform(rng, 0.7, 14)
            wave = np.cos(2 * np.pi * (cycles * frequency + rng.random()))
            curve += rng.normal(0, 1.2 / max(cycles / 2, 1) ** 0.5) * wave
        if chance(rng, 0.4):  # A hump, most often round DC.
            centre = rng.uniform(-0.4, 0.4) * chance(rng, 0.5)
            hump = np.exp(-(((frequency - centre) / log_uniform(rng, 0.05, 0.3)) ** 2))
            curve += rng.uniform(0, 2.5) * hump
        return curve

    spread = rng.uniform(0, 0.6) * (antennas > 1)
    own = np.stack([undulation() for _ in range(min(antennas, 4))])[np.arange(antennas) % 4]
    response: Floats = 10 ** (ripple_db * (undulation() + spread * own) / 10)
    if passband < 1:
        transition = log_uniform(rng, 0.015, 0.15) if chance(rng, 0.85) else 0.002
        family = rng.integers(3)
        if family == 0:
            edge = raised_cosine(distance, (passband + transition) / 2, transition)
            response *= edge ** rng.choice([1, 2])
        elif family == 1:  # Butterworth
            order = min(passband / transition, 60)
            response /= 1 + (distance / (passband / 2 + transition / 4)) ** (2 * order)
        else:
            beyond = np.maximum(distance - passband / 2, 0) / transition
            response *= 10 ** (-np.minimum(3 * beyond ** rng.uniform(1, 2), 15))
    return response.astype(np.float32)


def _coupling(rng: Generator, antennas: int) -> Complexes:
    leak = complex_noise(rng, antennas, antennas) * log_uniform(rng, 0.03, 0.6) / antennas**0.5
    np.fill_diagonal(leak, 1)
    coupling: Complexes = leak / np.linalg.norm(leak, axis=1, keepdims=True)
    return coupling.astype(np.complex64)


def _spurs(rng: Generator, antennas: int, fft_size: int) -> list[tuple[float, Complexes]]:
    spurs = []
    for _ in range(rng.choice([0, 1, 2, 4, 16], p=[0.6, 0.2, 0.1, 0.07, 0.03])):
        frequency = rng.choice([-1, 1]) * rng.uniform(4 / fft_size, 0.5 - 2 / fft_size)
        present = rng.random(antennas) < rng.choice([0.3, 1])
        present[rng.integers(antennas)] = True
        amplitude = np.sqrt(from_db(rng.uniform(4, 32)) / fft_size)
        amplitudes = phasor(rng.random(antennas)) * present * rng.uniform(0.5, 1.5, antennas)
        spurs.append((frequency, (amplitude * amplitudes).astype(np.complex64)))
    return spurs
