"""Limits on which signals are wanted."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from arraylab.errors import InputError
from arraylab.signals import UNKNOWN, Signal, label_key

Span = tuple[float, float]


@dataclass(frozen=True)
class Selection:
    """A limit that is None lets every signal by."""

    band: Span | None = None  # Hz, within which its centre lies
    width: Span | None = None  # Hz
    length_ms: Span | None = None
    bearings: Span | None = None  # degrees, clockwise from the first to the second
    labels: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in ("band", "width", "length_ms", "bearings"):
            if (span := getattr(self, name)) is None:
                continue
            if len(span) != 2 or any(map(math.isnan, span)):
                raise InputError(f"`{name}` must be two numbers, not {span}")
            if name != "bearings" and not span[0] < span[1]:
                raise InputError(f"`{name}` must ascend, but is {span[0]:g} and {span[1]:g}")

    def check_labels(self, kinds: Collection[str]) -> None:
        """Refuses a label that no row could have."""
        known = {*map(label_key, kinds), UNKNOWN}
        for label in self.labels:
            if label_key(label) not in known:
                raise InputError(
                    f"no kind is named {label!r}; the classes have {', '.join(map(repr, kinds))}"
                )

    def accepts(self, signal: Signal, sample_rate: float, ongoing: bool = False) -> bool:
        """One that is `ongoing` may yet grow long enough."""
        length_ms = signal.sample_count / sample_rate * 1e3
        if ongoing and self.length_ms:
            length_ms = max(length_ms, self.length_ms[0])
        measures = (
            (self.band, signal.centre),
            (self.width, signal.bandwidth),
            (self.length_ms, length_ms),
        )
        if not all(span[0] <= value <= span[1] for span, value in measures if span):
            return False
        if self.bearings and abs(self.bearings[1] - self.bearings[0]) < 360:
            first, last = self.bearings
            if (
                signal.azimuth_deg is None
                or (signal.azimuth_deg - first) % 360 > (last - first) % 360
            ):
                return False
        return not self.labels or label_key(signal.label or "") in map(label_key, self.labels)
