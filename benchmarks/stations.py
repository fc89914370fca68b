"""Transmitters heard through an array with echoes, made without the project's simulator."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from plane_waves import CENTRE, RATE, Array, noise

US, PASSBAND = 1e-6, 0.82
JITTER_DB = 0.3  # of an emitter's power, from burst to burst

Timetable = Callable[[Generator], Iterator[tuple[float, float, float]]]  # start, length, offset


class Ray(NamedTuple):
    azimuth: float
    gain: complex = 1
    delay: float = 0


@dataclass(frozen=True)
class Station:
    waveform: str  # noise, fsk or chirp
    width: float
    timetable: Timetable
    snr_db: float
    rays: Sequence[Ray]


def station(rng: Generator, waveform: str, width: float, timetable: Timetable) -> Station:
    """At 8 to 30 dB, with up to two echoes that are 8 to 20 dB down and up to 1 us late."""
    echoes = [
        Ray(rng.uniform(-180, 180), 10 ** -rng.uniform(0.4, 1) * 1j ** rng.uniform(0, 4), delay)
        for delay in rng.uniform(0.02, 1, rng.integers(3)) * US
    ]
    rays = [Ray(rng.uniform(-180, 180)), *echoes]
    return Station(waveform, width, timetable, rng.uniform(8, 30), rays)


def periodic(
    period: float, length: float, channels: Sequence[float] | Floats, phase: float | None = None
) -> Timetable:
    def timetable(rng: Generator) -> Iterator[tuple[float, float, float]]:
        first = rng.uniform(0, period) if phase is None else phase
        return ((first + n * period, length, rng.choice(channels)) for n in count())

    return timetable


def sporadic(pause: float, lengths: tuple[float, float], channel: float) -> Timetable:
    def timetable(rng: Generator) -> Iterator[tuple[float, float, float]]:
        now = 0.0
        while True:
            now += pause * (0.2 + rng.exponential(0.8))
            yield now, (length := rng.uniform(*lengths)), channel
            now += length

    return timetable


def packets(rng: Generator) -> list[Station]:
    """For 50 MS/s. Three stations answer each other, under two hoppers, beside a fourth."""
    seed, channel = rng.integers(1 << 32), rng.uniform(2e6, 11e6)

    def exchanges(own: int) -> Timetable:
        def timetable(_: Generator) -> Iterator[tuple[float, float, float]]:
            shared, now = np.random.default_rng(seed), 0.0
            while True:
                now += shared.uniform(50, 700) * US
                lengths = 60 * 25 ** shared.random() * US, 44 * US
                for sender, length in zip(shared.permutation(3), lengths, strict=False):
                    if sender == own:
                        yield now, length, channel
                    now += length + 16 * US

        return timetable

    hops = [
        periodic(rng.choice([625, 1250]) * US, rng.uniform(150, 400) * US, np.arange(-19, 20) * 1e6)
        for _ in range(2)
    ]
    return [
        *(station(rng, "noise", 16.6e6, exchanges(own)) for own in range(3)),
        *(station(rng, "fsk", 1e6, timetable) for timetable in hops),
        station(rng, "noise", 2e6, sporadic(1500 * US, (300 * US, 1500 * US), -15e6)),
    ]


def slots(rng: Generator) -> list[Station]:
    """For 4 MS/s. Six carriers keep one clock, and each has four slots."""
    return [
        station(rng, "fsk", 200e3, periodic(4 * 577 * US, 547 * US, [channel], slot * 577 * US))
        for channel in rng.choice(np.arange(-3.5, 4) * 400e3, 6, replace=False)
        for slot in range(4)
        if rng.random() < 0.8
    ]


def pulses(rng: Generator) -> list[Station]:
    """For 50 MS/s. Two of three radars share a band, beside a carrier."""
    radars = [
        station(
            rng,
            "chirp",
            rng.uniform(3e6, 6e6),
            periodic(rng.uniform(200, 1000) * US, rng.uniform(5, 30) * US, [channel]),
        )
        for channel in (-13e6, 4e6, 4e6)
    ]
    return [*radars, station(rng, "noise", 2e6, periodic(1e3, 1e3, [15e6], 0))]


def neighbourhood(rng: Generator) -> list[Station]:
    """For 10 MS/s. Twenty-one of all kinds, most of which share a channel with another."""
    cast = [
        station(rng, "fsk", 200e3, periodic(2400 * US, 560 * US, [channel], slot * 600 * US))
        for channel in (-3.6e6, -3.2e6, -2.8e6)
        for slot in range(3)
    ]
    cast += [
        station(rng, "noise", 500e3, sporadic(5e-3, (150 * US, 500 * US), channel))
        for channel in (-2e6, -2e6, -1.2e6, -1.2e6, 0.6e6)
    ]
    cast += [
        station(
            rng, "chirp", 1e6, periodic(rng.uniform(1e-3, 3e-3), rng.uniform(30, 80) * US, [3.4e6])
        )
        for _ in range(3)
    ]
    cast += [station(rng, "noise", 100e3, periodic(1e3, 1e3, [at], 0)) for at in (-0.6e6, -0.3e6)]
    channels = 1.2e6 + np.arange(7) * 0.22e6
    return cast + [
        station(rng, "fsk", 180e3, periodic(rng.uniform(1.5e-3, 3e-3), 400 * US, channels))
        for _ in range(2)
    ]


def write_scene(
    base: Path,
    rng: Generator,
    array: Array,
    stations: Sequence[Station],
    rate: float,
    seconds: float,
    with_geometry: bool = False,
    tuning: float = 0,
) -> Path:
    """Labelled SigMF, tuned this far above CENTRE."""
    total, antennas = round(rate * seconds), len(array.positions)
    samples, annotations = noise(rng, antennas, total).astype(np.complex64), []
    for number, sender in enumerate(stations):
        for start, length, offset in sender.timetable(rng):
            if (first := round(start * rate)) > total - 100:
                break
            size = min(round(length * rate), total - first)
            heard, edges = _burst(rng, array, sender, size, offset, tuning, rate)
            samples[:, first : first + heard.shape[1]] += heard[:, : total - first]
            annotations.append(
                {"core:sample_start": first, "core:sample_count": size}
                | {"core:freq_lower_edge": edges[0], "core:freq_upper_edge": edges[1]}
                | {"arraylearn:emitter": number}
            )
    beyond = np.maximum(np.abs(scipy.fft.fftfreq(total)) - PASSBAND / 2, 0)
    samples = scipy.fft.ifft(
        scipy.fft.fft(samples) * np.float32(0.02 + np.exp(-((beyond / 0.03) ** 2)))
    )
    parts = np.ascontiguousarray(samples.T).view(np.float32)
    np.rint(parts * 30).astype("<i2").tofile(f"{base}.sigmf-data")
    capture: dict[str, Any] = {"core:sample_start": 0, "core:frequency": CENTRE + tuning}
    if with_geometry:
        capture["spatial:element_geometry"] = [{"point": p} for p in array.positions.tolist()]
    fields = {"core:datatype": "ci16_le", "core:sample_rate": rate, "core:num_channels": antennas}
    meta = Path(f"{base}.sigmf-meta")
    annotations.sort(key=lambda annotation: annotation["core:sample_start"])
    document = {"global": fields | {"core:version": "1.2.0"}, "captures": [capture]}
    meta.write_text(json.dumps(document | {"annotations": annotations}))
    return meta


def _burst(
    rng: Generator,
    array: Array,
    sender: Station,
    size: int,
    offset: float,
    tuning: float,
    rate: float,
) -> tuple[Complexes, list[float]]:
    """[antennas, size and the echoes' tails], and its 99% edges."""
    width, time = sender.width / rate, np.arange(size)
    if sender.waveform == "chirp":
        wave = np.exp(1j * np.pi * width * (time - size / 2) ** 2 / size)
    elif sender.waveform == "fsk":
        symbols = time * width * 1.1
        turns = np.interp(
            symbols, np.arange(symbols[-1] + 2), rng.choice([-1, 1], int(np.ceil(symbols[-1] + 2)))
        )
        wave = np.exp(0.5j * np.pi * np.cumsum(turns) * width * 1.1)
    else:
        wave = scipy.fft.ifft(noise(rng, size) * (np.abs(scipy.fft.fftfreq(size)) < width / 2))
    wave *= np.minimum(np.minimum(time + 1, size - time) * width, 1)
    level = 10 ** ((sender.snr_db + rng.normal(0, JITTER_DB)) / 10) * width
    wave *= np.sqrt(level / np.mean(np.abs(wave) ** 2)) * np.exp(
        2j * np.pi * (offset - tuning) / rate * time
    )
    points = scipy.fft.next_fast_len(size + 64)
    spectrum, hertz = scipy.fft.fft(wave, points), scipy.fft.fftfreq(points, 1 / rate) + tuning
    coarse = np.linspace(hertz.min(), hertz.max(), 1024)
    response = sum(
        ray.gain
        * np.exp(-2j * np.pi * coarse * ray.delay)
        * array.response(ray.azimuth, coarse / RATE)
        for ray in sender.rays
    )
    heard = spectrum * np.array([np.interp(hertz, coarse, each) for each in np.asarray(response)])
    power = np.cumsum(scipy.fft.fftshift(np.sum(np.abs(heard) ** 2, axis=0)))
    edges = np.interp([0.005, 0.995], power / power[-1], scipy.fft.fftshift(hertz)) + CENTRE
    return scipy.fft.ifft(heard), edges.tolist()
