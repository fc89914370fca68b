"""Traffic of every kind and scale, through the receivers that people really have.

It has no sample rate: times are in samples, and frequencies in cycles a sample.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from arraylab.simulation.draws import chance, log_uniform, weighted_choice
from arraylab.simulation.traffic import Burst, Transmitter

MAX_BURSTS = 48  # of one system
DATA_SHARES = {
    "psk": 4,
    "qam": 2,
    "ofdm": 3,
    "wlan_packet": 2,
    "gfsk": 4,
    "fsk": 1.5,
    "fsk_packet": 4,
    "unshaped_psk": 2,
    "shaped_noise": 1.5,
    "chirp_spread": 1,
    "chirp": 1.2,
    "fm": 0.7,
    "am": 0.3,
    "ook": 0.5,
}
STEADY_SHARES = {
    **DATA_SHARES,
    "voice_fm": 7,
    "voice_am": 3,
    "slotted_carrier": 5,
    "tone": 3,
    "fm": 2,
}
LONER_SHARES = {**DATA_SHARES, "voice_fm": 2, "voice_am": 1.5, "tone": 1.5, "fm": 2}


@dataclass(frozen=True)
class _Site:
    """The place that a system has been given."""

    rng: Generator
    count: int
    passband: float
    centre: float
    width: float
    snr_db: float

    def transmitter(self, waveform: str, spread_db: float = 0, width: float = 0) -> Transmitter:
        snr_db = max(self.snr_db + self.rng.uniform(-spread_db, spread_db), min(self.snr_db, 5))
        sender = Transmitter.draw(self.rng, waveform, width or self.width, snr_db)
        return replace(sender, min_echo_loss_db=2 if chance(self.rng, 0.3) else 10)

    def length(self, min_cycles: float, max_cycles: float) -> float:
        shortest = min_cycles / self.width
        longest = min(max_cycles / self.width, 1.2 * self.count)
        return log_uniform(self.rng, min(shortest, longest), longest)

    def starts(self, period: Callable[[], float]) -> Iterator[float]:
        """Fast systems are on for only a part of the scene."""
        spare = self.count - MAX_BURSTS * period()
        start = self.rng.uniform(0, spare) if spare > 0 else -period() * self.rng.uniform(-0.5, 1)
        for _ in range(MAX_BURSTS):
            if start < self.count:
                yield start
                start += period()


def _steady(site: _Site) -> Iterator[Burst]:
    """On for most of the scene. Some fill it, and some start or end in it."""
    rng, waveform = site.rng, weighted_choice(site.rng, STEADY_SHARES)
    start, end = (rng.uniform(0, 0.45) * chance(rng, 0.35) * site.count for _ in range(2))
    sender = site.transmitter(waveform)
    if waveform == "tone":
        sender = replace(sender, width=min(site.width, 1e-3))
    yield Burst(sender, start, site.count - start - end, site.centre)


def _cell(site: _Site) -> Iterator[Burst]:
    """Carriers that are mostly idle, side by side."""
    carriers = int(site.rng.choice([1, 1, 1, 2, 3]))
    if site.width > 0.4 and chance(site.rng, 0.5):  # They run off both ends of the band.
        site = replace(site, width=site.rng.uniform(0.95, 1.6))
    step = site.width / carriers
    for index in range(carriers):
        waveform = "cell_downlink" if chance(site.rng, 0.85) else "ofdma"
        sender = site.transmitter(waveform, 6, step * site.rng.uniform(0.88, 0.96))
        sender = replace(sender, snr_db=min(sender.snr_db, site.rng.uniform(2, 35)))
        yield Burst(sender, 0, site.count, site.centre + (index - (carriers - 1) / 2) * step)


def _video(site: _Site) -> Iterator[Burst]:
    yield Burst(site.transmitter("video_fm"), 0, site.count, site.centre)


def _beacon(site: _Site) -> Iterator[Burst]:
    """A keyed carrier, to which the receiver is often tuned exactly."""
    sender = site.transmitter("dipped_carrier", width=log_uniform(site.rng, 8, 400) / site.count)
    sender = replace(sender, snr_db=sender.snr_db + 8)
    yield Burst(sender, 0, site.count, site.centre * chance(site.rng, 0.5))


def _packets(site: _Site) -> Iterator[Burst]:
    """Stations that share a channel, and may answer each other at once."""
    rng, waveform = site.rng, weighted_choice(site.rng, DATA_SHARES)
    unlike = chance(rng, 0.2)
    stations = [
        site.transmitter(
            waveform, rng.uniform(0, 12), site.width * log_uniform(rng, 0.15, 1) ** unlike
        )
        for _ in range(rng.choice([1, 1, 2, 3, 4]))
    ]
    typical, spread = site.length(30, 40_000), log_uniform(rng, 1, 5)
    idle = typical * log_uniform(rng, 0.05, 12)
    answer = log_uniform(rng, 0.03, 0.4) * typical * chance(rng, 0.45) * (len(stations) > 1)
    min_gap = max(6 / site.width, 16, typical / 300)
    turnaround = max(min_gap, answer * log_uniform(rng, 0.05, 1))
    start = rng.uniform(-typical / 2, max(site.count - MAX_BURSTS * (typical + idle) / 2, idle))
    start = min(start, rng.uniform(0, 0.9) * site.count)
    for _ in range(MAX_BURSTS // 2):
        first, second = np.resize(rng.permutation(len(stations)), 2)
        room = (site.width - stations[first].width) / 2
        length = max(typical * log_uniform(rng, 1 / spread, spread), 24 / stations[first].width)
        length = min(length, 2 * site.count)
        yield Burst(stations[first], start, length, site.centre + rng.uniform(-room, room))
        start += length
        if answer * stations[second].width > 20:
            yield Burst(stations[second], start + turnaround, answer, site.centre)
            start += turnaround + answer
        start += max(2 * min_gap, 0.03 * length) + rng.exponential(idle)


def _slots(site: _Site) -> Iterator[Burst]:
    rng, waveform = site.rng, weighted_choice(site.rng, DATA_SHARES | {"gfsk": 12, "psk": 10})
    spread_db, busy = rng.uniform(1.5, 13), rng.uniform(0.4, 1.3)
    owners = [site.transmitter(waveform, spread_db) for _ in range(rng.integers(2, 9))]
    period = site.length(50, 1500)
    gap = max(log_uniform(rng, 2, 16) / site.width, period * log_uniform(rng, 0.01, 0.12))
    for slot, start in enumerate(site.starts(lambda: period)):
        if chance(rng, busy) and gap < period / 2:
            yield Burst(owners[slot % len(owners)], start, period - gap, site.centre)


def _hopper(site: _Site) -> Iterator[Burst]:
    """It ignores its place, and lands on whatever is there."""
    rng = site.rng
    site = replace(site, width=min(site.width, site.passband * log_uniform(rng, 0.01, 0.15)))
    sender = site.transmitter(weighted_choice(rng, DATA_SHARES | {"gfsk": 15}))
    dwell = max(site.length(40, 2500), site.count / 150)
    period, spread = dwell * log_uniform(rng, 1.05, 6), log_uniform(rng, 1, 3) ** chance(rng, 0.4)
    reach = max(int((site.passband / site.width - 1) / 2), 1)
    channel = None
    for start in site.starts(lambda: period):
        channel = rng.choice([n for n in range(-reach, reach + 1) if n != channel])
        yield Burst(sender, start, dwell * log_uniform(rng, 1 / spread, 1), channel * site.width)


def _loners(site: _Site) -> Iterator[Burst]:
    """A few unrelated bursts, anywhere."""
    rng = site.rng
    for _ in range(rng.integers(2, 8)):
        width = max(site.width * log_uniform(rng, 0.2, 2), 60 / site.count)
        own = replace(site, width=width, snr_db=rng.uniform(0, max(site.snr_db, 15)))
        length = min(own.length(30, 6000), site.count / 2)
        start, centre = rng.uniform(0, site.count - length), rng.uniform(-0.5, 0.5) * site.passband
        yield Burst(own.transmitter(weighted_choice(rng, LONER_SHARES)), start, length, centre)


def _radar(site: _Site) -> Iterator[Burst]:
    rng = site.rng
    waveform = weighted_choice(
        rng, {"chirped_pulse": 5, "plain_pulse": 3, "unshaped_psk": 1, "shaped_noise": 1.5}
    )
    length = max(site.length(2, 20) if waveform == "plain_pulse" else site.length(8, 600), 24)
    sender = site.transmitter(waveform)
    min_snr_db = 10 * np.log10(60 / (length * site.width))
    sender = replace(sender, snr_db=max(sender.snr_db, min_snr_db))
    # Plain pulses that came any faster would be an on-off packet.
    period = length * log_uniform(rng, 50 if waveform == "plain_pulse" else 3, 400)
    period, jitter = (
        min(period, max(site.count, 50 * length)),
        rng.uniform(0, 0.5) * chance(rng, 0.3),
    )
    for start in site.starts(lambda: period * rng.uniform(1, 1 + jitter)):
        yield Burst(sender, abs(start), length, site.centre)


def _remote(site: _Site) -> Iterator[Burst]:
    """On-off packets, sent several times over. Their keying makes them far wider than its rate."""
    rng = site.rng
    chip = max(log_uniform(rng, 1.5, 10 if chance(rng, 0.7) else 100) / site.width, 1)
    chip = min(chip, max(site.count / 24, 1))
    sender = site.transmitter("on_off_packet", width=1 / chip)
    length = min(chip * log_uniform(rng, 60, 1200), 1.5 * site.count)
    pause = chip * log_uniform(rng, 60, 400) + length * log_uniform(rng, 0.01, 8) * chance(rng, 0.6)
    if length > 12 * chip:
        for start in site.starts(lambda: length + pause):
            yield Burst(sender, min(start, site.count - length / 4), length, site.centre)


def _transponders(site: _Site) -> Iterator[Burst]:
    """Short pulse-position replies that fill the band, from many distances."""
    rng, chip = site.rng, log_uniform(site.rng, 1, 4)
    interval = log_uniform(rng, 600, 30_000)
    for start in site.starts(lambda: 300 * chip + rng.exponential(interval)):
        sender = replace(site, snr_db=rng.uniform(3, 30)).transmitter(
            "on_off_packet", width=1 / chip
        )
        yield Burst(sender, start, chip * rng.choice([42, 128, 240]), rng.normal(0, 0.03))


def _channel_plan(site: _Site) -> Iterator[Burst]:
    """Neighbours on a raster, each on for a long time."""
    rng = site.rng
    spacing = site.width * rng.uniform(1.08, 1.7)
    channels = int(min(rng.integers(3, 30), max(0.6 * site.passband / spacing, 1)))
    lowest = np.clip(
        site.centre, -site.passband / 2 + spacing, site.passband / 2 - channels * spacing
    )
    spread_db, busy = rng.uniform(2, 13), rng.uniform(0.35, 1)
    for channel in np.flatnonzero(rng.random(channels) < busy):
        waveform = weighted_choice(rng, DATA_SHARES | {"fm": 8, "voice_fm": 3, "fsk": 6})
        sender = site.transmitter(waveform, spread_db, site.width * rng.uniform(0.75, 1))
        start, end = (rng.uniform(0, 0.45) * chance(rng, 0.4) * site.count for _ in range(2))
        yield Burst(sender, start, site.count - start - end, lowest + channel * spacing)


# Each system's share, and its usual widths.
_SYSTEMS = {
    _steady: (17, 0.002, 0.7),
    _cell: (8, 0.2, 1.0),
    _video: (2.5, 0.25, 0.9),
    _beacon: (2, 0.002, 0.004),
    _packets: (24, 0.004, 1.0),
    _slots: (9, 0.008, 0.3),
    _hopper: (11, 0.006, 0.15),
    _loners: (10, 0.01, 0.15),
    _radar: (10, 0.01, 0.9),
    _remote: (19, 0.004, 0.4),
    _transponders: (2, 1.0, 1.0),
    _channel_plan: (3, 0.002, 0.05),
}
_NARROW_SHARES = {_steady: 3, _packets: 1.5, _remote: 2, _channel_plan: 4}


def world_bursts(rng: Generator, passband: float, count: int, bin_width: float = 0) -> list[Burst]:
    """With `bin_width`, the signals are a few such bins wide, or less."""
    bursts: list[Burst] = []
    taken: list[_Site] = []
    shares = {system: share for system, (share, _, _) in _SYSTEMS.items()}
    for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 2, 3, 3, 5])):
        if bin_width:
            system, width = (
                weighted_choice(rng, _NARROW_SHARES),
                log_uniform(rng, 0.35, 8) * bin_width,
            )
        else:
            system = weighted_choice(rng, shares)
            width = log_uniform(rng, *_SYSTEMS[system][1:]) * passband
        width = min(max(width, 24 / count), passband)
        loudest = 32 if taken and chance(rng, 0.6) else 62
        snr_db = rng.uniform(6, loudest) if chance(rng, 0.85) else rng.uniform(-3, 8)
        overlaps = chance(rng, 0.15)
        for _ in range(10):
            room = (passband - width) / 2 + width * 0.4 * chance(rng, 0.06)
            # Most often alone, the wanted signal is tuned to, or nearly.
            tuned = chance(rng, 0.06 if taken else 0.25)
            centre = rng.normal(0, 0.1) * min(width, room) if tuned else rng.uniform(-room, room)
            if overlaps or all(abs(centre - s.centre) > 0.55 * (width + s.width) for s in taken):
                taken.append(site := _Site(rng, count, passband, centre, width, snr_db))
                bursts += system(site)
                if system in (_packets, _slots, _steady) and chance(rng, 0.2):  # the next channel
                    beside = centre + rng.choice([-1, 1]) * width * rng.uniform(1, 1.6)
                    level = max(snr_db + rng.uniform(-25, 10), 6)
                    if abs(beside) < passband / 2:
                        bursts += system(replace(site, centre=beside, snr_db=level))
                if system is _packets and width > 0.15 and chance(rng, 0.4):
                    level = max(snr_db + rng.uniform(-22, 12), 6)
                    bursts += _hopper(replace(site, snr_db=level))
                break
    return bursts
