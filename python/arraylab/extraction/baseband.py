"""One band over a stretch of time, as one stream. The command, library and block all use this."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arraylab._core.extract import Extractor
from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.signals import Signal

MAX_DECIMATION, MAX_INTERPOLATION = 16384, 64
USUAL_OVERSAMPLING, MIN_OVERSAMPLING = 2, 1.1  # the output's rate over the band's width
MARGIN_CYCLES, MAX_MARGIN = 32, 1 << 15  # kept before and after a signal
# A slow packet gets more before it: decoders such as rtl_433 first learn the noise's level.
SLOW_SECONDS, LEAD_IN_SECONDS, MAX_LEAD_IN_CYCLES = 10e-3, 5e-3, 1024
BLOCK_SAMPLES = 1 << 16

Read = Callable[[int, int], Complexes]  # a start and a count -> [antennas, count]


class Excerpt(NamedTuple):
    """Within one run of samples."""

    start: int
    length: int
    centre: float  # the radio's, in Hz
    lower: float
    upper: float

    @classmethod
    def around(cls, signal: Signal, centre: float, rate: float, run: tuple[int, int]) -> "Excerpt":
        """With a margin at each end, as far as the run's start and end allow."""
        margin = before = MARGIN_CYCLES / signal.bandwidth
        if signal.sample_count >= SLOW_SECONDS * rate:
            before = max(margin, min(LEAD_IN_SECONDS, MAX_LEAD_IN_CYCLES / signal.bandwidth))
        start = max(signal.sample_start - min(round(before * rate), MAX_MARGIN), run[0])
        end = min(signal.sample_end + min(round(margin * rate), MAX_MARGIN), run[1])
        return cls(start, end - start, centre, signal.freq_lower_edge, signal.freq_upper_edge)

    @property
    def middle(self) -> float:
        return (self.lower + self.upper) / 2


@dataclass(frozen=True)
class OutputRate:
    """At most one is given. By default a whole decimation leaves twice the bandwidth or more."""

    decimation: int | None = None
    output_rate: float | None = None
    oversampling: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            raise InputError(f"give only one of {' and '.join(f'`{name}`' for name in given)}")
        for name, value in given.items():
            least = MIN_OVERSAMPLING if name == "oversampling" else 1e-9
            if not least <= value < math.inf:
                raise InputError(f"`{name}` must be finite and at least {least:g}, not {value}")

    def of(self, width: float, rate: float) -> float:
        """In samples a second, for a band of this width."""
        if self.output_rate:
            if not 1 / MAX_DECIMATION <= self.output_rate / rate <= MAX_INTERPOLATION:
                lowest, highest = rate / MAX_DECIMATION, rate * MAX_INTERPOLATION
                raise InputError(f"`output_rate` must be from {lowest:.6g} to {highest:.6g} here")
            return self.output_rate
        if self.oversampling:
            wanted = self.oversampling * width
            return min(max(wanted, rate / MAX_DECIMATION), rate * MAX_INTERPOLATION)
        most = int(np.clip(rate / (MIN_OVERSAMPLING * width), 1, MAX_DECIMATION))
        if self.decimation and self.decimation > most:
            raise InputError(f"a band {width:.6g} Hz wide can be decimated by at most {most}")
        return rate / (
            self.decimation or int(np.clip(rate / (USUAL_OVERSAMPLING * width), 1, most))
        )

    def holds(self, width: float, rate: float) -> bool:
        """Whether a band of this width would come out whole."""
        asked = self.output_rate or (rate / self.decimation if self.decimation else rate)
        return asked >= min(width * (MIN_OVERSAMPLING if self.decimation else 1), rate)


class Baseband:
    """Output sample n stands for input sample `excerpt.start` + n * rate / `output_rate`."""

    def __init__(self, excerpt: Excerpt, antennas: int, rate: float, output_rate: float) -> None:
        self.excerpt, self.output_rate = excerpt, output_rate
        self.count = math.ceil(excerpt.length * (output_rate / rate) - 1e-6)
        lower, upper = ((edge - excerpt.centre) / rate for edge in (excerpt.lower, excerpt.upper))
        self._extractor = Extractor(antennas, lower, upper, output_rate / rate, excerpt.length)

    @property
    def non_finite(self) -> int:
        """How many samples were replaced by zero."""
        return self._extractor.non_finite

    def pieces(self, span: tuple[int, int] | None = None) -> list[tuple[int, int]]:
        """The starts and counts in which to read the excerpt, or from a start to an end."""
        start, end = span or (self.excerpt.start, self.excerpt.start + self.excerpt.length)
        count = max(-(-(end - start) // BLOCK_SAMPLES), 1)
        bounds = [start + (end - start) * index // count for index in range(count + 1)]
        return [(first, following - first) for first, following in pairwise(bounds)]

    def process(self, samples: Complexes, last: bool = False) -> Complexes:
        return self._extractor.process(list(samples), last)

    def blocks(
        self, read: Read, span: tuple[int, int] | None = None, last: bool = True
    ) -> Iterator[Complexes]:
        pieces = self.pieces(span)
        for piece in pieces:
            yield self.process(read(*piece), last and piece is pieces[-1])

    def whole(self, read: Read) -> Complexes:
        return np.concatenate(list(self.blocks(read)))
