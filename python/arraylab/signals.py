"""Found signals, and how those of consecutive frames are joined."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from arraylab._core.array import SteeringEvidence

SAME_SIGNAL_IOU = 0.5
FAINT_SNR = 10 ** (3 / 10)
AZIMUTH_ERROR = "arraylearn:azimuth_error_deg"


class Bearing(NamedTuple):
    azimuth_deg: float  # clockwise from boresight, in (-180, 180]
    error_deg: float  # half of the width of its 90% interval
    alternatives_deg: tuple[float, ...] = ()  # other bearings that fit about as well
    flags: tuple[str, ...] = ()  # reasons to distrust it

    def to_fields(self) -> dict[str, Any]:
        return {
            "azimuth_deg": self.azimuth_deg,
            "azimuth_error_deg": self.error_deg,
            "azimuth_ambiguous": bool(self.alternatives_deg),
            "azimuth_alternatives_deg": self.alternatives_deg,
            "azimuth_flags": self.flags,
        }

    def __str__(self) -> str:
        return f"{self.azimuth_deg:.1f} \N{PLUS-MINUS SIGN} {max(self.error_deg, 0.1):.1f}"

    @property
    def remarks(self) -> str:
        others = (f"or {other:.1f}" for other in self.alternatives_deg)
        return ", ".join([*others, *self.flags]).replace("_", " ")


class Signal(NamedTuple):
    sample_start: int
    sample_count: int
    freq_lower_edge: float  # Hz; absolute when the centre frequency is known
    freq_upper_edge: float
    confidence: float
    snr_db: float  # in-band, on one antenna, while it is on
    bearing: Bearing | None = None
    signature: SteeringEvidence | None = None  # from which a DirectionFinder finds the bearing

    @property
    def sample_end(self) -> int:
        return self.sample_start + self.sample_count

    @property
    def energy(self) -> float:
        """On a scale that serves only to rank signals."""
        width = self.freq_upper_edge - self.freq_lower_edge
        return 10 ** (self.snr_db / 10) * width * self.sample_count

    def shares_band_with(self, other: "Signal") -> bool:
        lowers = self.freq_lower_edge, other.freq_lower_edge
        uppers = self.freq_upper_edge, other.freq_upper_edge
        return min(uppers) - max(lowers) > 0.8 * (max(uppers) - min(lowers))

    def holds(self, frequency: float) -> bool:
        return self.freq_lower_edge <= frequency <= self.freq_upper_edge

    def to_fields(self) -> dict[str, Any]:
        fields = dict(zip(MEASURES, self, strict=False))
        return fields | self.bearing.to_fields() if self.bearing else fields

    def to_annotation(self) -> dict[str, Any]:
        annotation = {
            "core:sample_start": self.sample_start,
            "core:sample_count": self.sample_count,
            "core:freq_lower_edge": self.freq_lower_edge,
            "core:freq_upper_edge": self.freq_upper_edge,
            "core:label": "signal",
            "core:generator": "gr-arraylearn (model-labelled)",
            "arraylearn:confidence": self.confidence,
            "arraylearn:snr_db": self.snr_db,
        }
        for name, value in (self.bearing.to_fields() if self.bearing else {}).items():
            key = "spatial:signal_azimuth" if name == "azimuth_deg" else f"arraylearn:{name}"
            annotation[key] = value
        return annotation


MEASURES = Signal._fields[:6]  # the numbers that every signal has


@dataclass(slots=True)
class _Track:
    """A signal so far. Its measures are means over the time that it was on."""

    start: int
    end: int
    lower: float
    upper: float
    confidence: float
    snr: float  # not in dB
    on_samples: int
    confirmed: bool
    signature: SteeringEvidence | None

    def extend(self, burst: Signal) -> None:
        start, count, lower, upper, confidence, snr_db, _, signature = burst
        self.on_samples += count
        share = count / self.on_samples
        self.end = max(self.end, start + count)
        self.lower += share * (lower - self.lower)
        self.upper += share * (upper - self.upper)
        self.confidence += share * (confidence - self.confidence)
        self.snr += share * (10 ** (snr_db / 10) - self.snr)
        if self.signature is not None and signature is not None:
            self.signature = self.signature + signature

    def signal(self) -> Signal:
        measures = self.lower, self.upper, self.confidence, 10 * math.log10(self.snr)
        return Signal(self.start, self.end - self.start, *measures, None, self.signature)


class Tracker:
    """Joins bursts that continue from frame to frame.

    A burst under `threshold` may extend a signal, but one at or over it must confirm it.
    `pause` is the longest silence within a signal, in samples. A faint signal may also go
    unseen for a frame.
    """

    def __init__(self, threshold: float, pause: int, frame_samples: int) -> None:
        self.threshold = threshold
        self._pause, self._frame_samples = pause, frame_samples
        self._tracks: list[_Track] = []

    def update(self, bursts: Sequence[Signal], frame_end: int) -> list[Signal]:
        """Takes one frame's bursts, and returns the signals that are now over."""
        earlier = sorted(self._tracks, key=lambda track: track.lower + track.upper)
        centres = [track.lower + track.upper for track in earlier]  # doubled
        extended: set[int] = set()
        for burst in sorted(bursts, key=attrgetter("confidence"), reverse=True):
            start, count, lower, upper, confidence, snr_db, _, signature = burst
            # Any band that matches has its centre inside this one.
            nearby = range(bisect_left(centres, 2 * lower), bisect_left(centres, 2 * upper))
            match, best = None, SAME_SIGNAL_IOU
            for index in nearby:
                track = earlier[index]
                shared = min(upper, track.upper) - max(lower, track.lower)
                agreement = shared / (max(upper, track.upper) - min(lower, track.lower))
                if agreement >= best and index not in extended and self._open_at(track, start):
                    match, best = index, agreement
            sure = confidence >= self.threshold
            if match is None:
                measures = lower, upper, confidence, 10 ** (snr_db / 10)
                self._tracks.append(_Track(start, start + count, *measures, count, sure, signature))
            else:
                extended.add(match)
                earlier[match].extend(burst)
                earlier[match].confirmed |= sure
        tracks, self._tracks, over = self._tracks, [], list[_Track]()
        for track in tracks:
            (self._tracks if self._open_at(track, frame_end) else over).append(track)
        return _confirmed(over)

    def flush(self) -> list[Signal]:
        """Ends every signal, as a retune, a gap or the end of the stream does."""
        over, self._tracks = self._tracks, []
        return _confirmed(over)

    def _open_at(self, track: _Track, sample: int) -> bool:
        faint = track.snr < FAINT_SNR and track.on_samples >= self._frame_samples
        return sample - track.end <= self._pause + faint * self._frame_samples


def _confirmed(tracks: list[_Track]) -> list[Signal]:
    return sorted(track.signal() for track in tracks if track.confirmed)
