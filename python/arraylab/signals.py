"""A found signal, as every interface gives it."""

import unicodedata
from typing import Any, NamedTuple

from arraylab.recording.fields import annotation_fields

GENERATOR = "gr-arraylearn (model-labelled)"
UNNAMED, UNKNOWN = "signal", "unknown"  # labels: without classes, and like none of their kinds
AZIMUTH_ERROR = "arraylearn:azimuth_error_deg"


class Bearing(NamedTuple):
    azimuth_deg: float  # clockwise from boresight, in (-180, 180]
    error_deg: float  # half of the width of its 90% interval
    alternatives_deg: tuple[float, ...] = ()  # other bearings that fit about as well
    flags: tuple[str, ...] = ()  # reasons to distrust it

    @classmethod
    def from_fields(
        cls,
        azimuth_deg: float | None,
        error_deg: float | None,
        alternatives_deg: tuple[float, ...] | None,
        flags: tuple[str, ...] | None,
    ) -> "Bearing | None":
        """From a signal's or an emitter's fields, which are None where it has no bearing."""
        if azimuth_deg is None:
            return None
        return cls(azimuth_deg, error_deg or 0, alternatives_deg or (), flags or ())

    def __str__(self) -> str:
        return f"{self.azimuth_deg:.1f} \N{PLUS-MINUS SIGN} {max(self.error_deg, 0.1):.1f}"

    @property
    def remarks(self) -> str:
        others = (f"or {other:.1f}" for other in self.alternatives_deg)
        return ", ".join([*others, *self.flags]).replace("_", " ")


class Signal(NamedTuple):
    """One transmission by one emitter. The fields are those of `arraylearn detect --json`.

    Attributes:
        sample_start: Counted from the recording's first sample.
        sample_count: How long it lasted, its own pauses included.
        freq_lower_edge: Of the band that holds 99% of its power, in Hz. It is absolute when the
            centre frequency is known.
        freq_upper_edge: Likewise.
        confidence: The model's estimate of the box's overlap with the true one, 0 to 1.
        snr_db: In-band, on one antenna, while it is on.
        power_dbfs: On one antenna, while it is on. A full-scale tone has 0.
        line: Whether it is a steady, unmodulated line, such as a spur.
        azimuth_deg: Clockwise from boresight. This and the next four are None without bearings.
        azimuth_error_deg: Half of the width of its 90% interval.
        azimuth_ambiguous: Whether other bearings fit about as well.
        azimuth_alternatives_deg: Those bearings.
        azimuth_flags: Reasons to distrust the bearing; usually none.
        label: Its kind, or "unknown". This and the next are None without classes.
        label_confidence: The probability that the label is right.
    """

    sample_start: int
    sample_count: int
    freq_lower_edge: float
    freq_upper_edge: float
    confidence: float
    snr_db: float
    power_dbfs: float | None = None
    line: bool = False
    azimuth_deg: float | None = None
    azimuth_error_deg: float | None = None
    azimuth_ambiguous: bool | None = None
    azimuth_alternatives_deg: tuple[float, ...] | None = None
    azimuth_flags: tuple[str, ...] | None = None
    label: str | None = None
    label_confidence: float | None = None

    @property
    def sample_end(self) -> int:
        return self.sample_start + self.sample_count

    @property
    def bandwidth(self) -> float:
        return self.freq_upper_edge - self.freq_lower_edge

    @property
    def centre(self) -> float:
        return (self.freq_lower_edge + self.freq_upper_edge) / 2

    @property
    def energy(self) -> float:
        """On a scale that serves only to rank signals."""
        return 10 ** (self.snr_db / 10) * self.bandwidth * self.sample_count

    @property
    def bearing(self) -> Bearing | None:
        return Bearing.from_fields(
            self.azimuth_deg,
            self.azimuth_error_deg,
            self.azimuth_alternatives_deg,
            self.azimuth_flags,
        )

    def with_bearing(self, bearing: Bearing) -> "Signal":
        return self._replace(
            azimuth_deg=round(bearing.azimuth_deg, 4),
            azimuth_error_deg=round(bearing.error_deg, 4),
            azimuth_ambiguous=bool(bearing.alternatives_deg),
            azimuth_alternatives_deg=bearing.alternatives_deg,
            azimuth_flags=bearing.flags,
        )

    def shares_band_with(self, other: "Signal") -> bool:
        lowers = self.freq_lower_edge, other.freq_lower_edge
        uppers = self.freq_upper_edge, other.freq_upper_edge
        return min(uppers) - max(lowers) > 0.8 * (max(uppers) - min(lowers))

    def holds(self, frequency: float) -> bool:
        return self.freq_lower_edge <= frequency <= self.freq_upper_edge

    def to_fields(self) -> dict[str, Any]:
        """Those that it has."""
        return {
            name: value for name, value in zip(self._fields, self, strict=True) if value is not None
        }

    def to_annotation(self) -> dict[str, Any]:
        extras = dict(list(self.to_fields().items())[4:])
        azimuth = extras.pop("azimuth_deg", None)
        return (
            annotation_fields(*self[:4], label=extras.pop("label", UNNAMED), generator=GENERATOR)
            | {f"arraylearn:{name}": value for name, value in extras.items()}
            | ({} if azimuth is None else {"spatial:signal_azimuth": azimuth})
        )


def label_key(label: str) -> str:
    """Alike for names that differ only in case, spaces or the composition of their accents."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def table_order(signal: Signal) -> tuple[bool, int, float]:
    """The order in which rows are numbered: by start, with the lines last."""
    return signal.line, signal.sample_start, signal.freq_lower_edge
