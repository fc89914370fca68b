"""What the user says about a recording."""

from dataclasses import dataclass, replace

from arraylab.recording import limits
from arraylab.recording.datatypes import parse_datatype


@dataclass(frozen=True)
class ReadOptions:
    """Each fills in what a file does not say, or overrules it. See `open_recording`."""

    datatype: str | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    num_channels: int | None = None
    channels: tuple[int, ...] | None = None

    def updated(self, newer: "ReadOptions") -> "ReadOptions":
        given = {name: value for name, value in vars(newer).items() if value is not None}
        return replace(self, **given)

    def check(self) -> None:
        """Refuse values that suit no recording."""
        if self.datatype is not None:
            parse_datatype(self.datatype, "`datatype`")
        if self.sample_rate is not None:
            limits.sample_rate(self.sample_rate, "`sample_rate`")
        if self.frequency is not None:
            limits.number(self.frequency, "`frequency`")
        if self.num_channels is not None:
            limits.whole_number(self.num_channels, "`num_channels`", 1, limits.MAX_CHANNELS)
