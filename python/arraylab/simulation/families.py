"""The five kinds of traffic that the detector is scored on. Each has a sample rate of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from arraylab.simulation.draws import chance, log_uniform
from arraylab.simulation.presets import Preset
from arraylab.simulation.receiver import REFERENCE_PASSBAND
from arraylab.simulation.traffic import Burst, Transmitter

MICROSECOND = 1e-6


class _Air(NamedTuple):
    """Turns hertz and seconds into the scene's own units."""

    cast: Generator  # draws the transmitters, which last from one scene to the next
    timing: Generator
    rate: float
    seconds: float

    def transmitter(self, waveform: str, hertz: float) -> Transmitter:
        return Transmitter.draw(self.cast, waveform, hertz / self.rate, self.cast.uniform(8, 30))

    def room(self, hertz: float) -> float:
        """How far from the centre a signal so wide may lie."""
        return max(REFERENCE_PASSBAND * self.rate - hertz, 0) / 2

    def burst(self, sender: Transmitter, start: float, length: float, hertz: float) -> Burst:
        return Burst(sender, start * self.rate, length * self.rate, hertz / self.rate)

    def train(
        self, length: Callable[[], float], pause: Callable[[], float]
    ) -> Iterator[tuple[float, float]]:
        """The starts and lengths of those bursts that fit whole into the scene."""
        start = pause() * self.timing.random()
        while start + (lasts := length()) <= self.seconds:
            yield start, lasts
            start += lasts + pause()


def _packets(air: _Air) -> Iterator[Burst]:
    """Three stations that answer each other, two hoppers, and bursts on a channel of their own."""
    timing, centre = air.timing, air.cast.uniform(-1, 1) * air.room(16.6e6)
    stations = [air.transmitter("wlan_packet", 16.6e6) for _ in range(3)]
    for start, length in air.train(
        lambda: (log_uniform(timing, 60, 1500) + 60) * MICROSECOND,
        lambda: (34 + timing.exponential(350)) * MICROSECOND,
    ):
        sender, answerer = timing.choice(3, 2, replace=False)
        yield air.burst(stations[sender], start, length - 60 * MICROSECOND, centre)
        answer = start + length - 44 * MICROSECOND
        yield air.burst(stations[answerer], answer, 44 * MICROSECOND, centre)
    for _ in range(2):
        hopper, channels = air.transmitter("gfsk", 1e6), int(air.room(1e6) / 1e6)
        for start, length in air.train(lambda: 366 * MICROSECOND, lambda: 884 * MICROSECOND):
            yield air.burst(hopper, start, length, timing.integers(-channels, channels + 1) * 1e6)
    beacon, channel = air.transmitter("psk", 2e6), -np.sign(centre) * air.room(2e6) * 0.9
    for start, length in air.train(
        lambda: timing.uniform(200, 2000) * MICROSECOND, lambda: timing.uniform(0.5e-3, 4e-3)
    ):
        yield air.burst(beacon, start, length, channel)


def _slots(air: _Air) -> Iterator[Burst]:
    """Carriers of eight slots, each of which is one emitter's, or idle."""
    reach = int(air.room(200e3) / 400e3)
    for channel in air.cast.choice(2 * reach + 1, min(3, 2 * reach + 1), replace=False):
        owners = [air.transmitter("gfsk", 200e3) for _ in range(8)]
        busy = air.cast.random(8) < 0.8
        train = air.train(lambda: 547 * MICROSECOND, lambda: 30 * MICROSECOND)
        for slot, (start, length) in enumerate(train):
            if busy[slot % 8]:
                yield air.burst(owners[slot % 8], start, length, (channel - reach) * 400e3 + 100e3)


def _pulses(air: _Air) -> Iterator[Burst]:
    """Two radars beside a steady carrier."""
    places = air.cast.permutation([-0.8, 0.1, 0.8]) * air.room(6e6)
    yield air.burst(air.transmitter("psk", air.cast.uniform(1e6, 5e6)), 0, air.seconds, places[0])
    for place in places[1:]:
        radar = air.transmitter("chirped_pulse", air.cast.uniform(3e6, 6e6))
        pulse, interval = air.cast.uniform(5, 30), air.cast.uniform(200, 1000)
        for start in np.arange(
            air.timing.uniform(0, interval), air.seconds * 1e6 - pulse, interval
        ):
            yield air.burst(radar, start * MICROSECOND, pulse * MICROSECOND, place)


def _channels(air: _Air) -> Iterator[Burst]:
    """Forty channels of 12.5 kHz, out of a hundred."""
    lowest = air.cast.uniform(-1, 1) * air.room(1.25e6) - 0.625e6
    for channel in air.cast.choice(100, 40, replace=False):
        waveform = str(air.cast.choice(["fm", "fsk", "gfsk", "psk"]))
        sender = air.transmitter(waveform, air.cast.uniform(8e3, 11e3))
        length = min(air.timing.uniform(0.1, 0.5), air.seconds)
        start = np.clip(air.timing.uniform(-0.1, air.seconds), 0, air.seconds - length)
        yield air.burst(sender, start, length, lowest + channel * 12.5e3)


def _chirps(air: _Air) -> Iterator[Burst]:
    """Chirp-spread packets of spreading factors 7 to 10, and short FSK ones."""
    timing, reach = air.timing, int(air.room(125e3) / 200e3)
    for channel in air.cast.choice(2 * reach + 1, min(5, 2 * reach + 1), replace=False):
        sender, symbol = air.transmitter("fsk_packet", air.cast.uniform(40e3, 120e3)), 0.3e-3
        if chance(air.cast, 0.65):
            chips = 2.0 ** air.cast.integers(7, 11)
            sender = replace(air.transmitter("chirp_spread", 125e3), settings={"chips": chips})
            symbol = chips / 125e3
        for start, length in air.train(
            lambda symbol=symbol: symbol * timing.integers(20, 50),  # type: ignore[misc]
            lambda: timing.uniform(0.03, 0.3),
        ):
            yield air.burst(sender, start, length, (channel - reach) * 200e3)


_FAMILIES = {
    Preset.PACKETS: _packets,
    Preset.SLOTS: _slots,
    Preset.PULSES: _pulses,
    Preset.CHANNELS: _channels,
    Preset.CHIRPS: _chirps,
}


def family_bursts(
    preset: Preset, cast: Generator, timing: Generator, count: int, rate: float
) -> list[Burst]:
    """A scene of `count` samples. The same `cast` gives the same transmitters."""
    return list(_FAMILIES[preset](_Air(cast, timing, rate, count / rate)))
