"""What the user says about a recording."""

from dataclasses import dataclass

from arraylab.recording import limits


@dataclass(frozen=True)
class ReadOptions:
    """The command's --format, --rate, --frequency, --num-channels and --channels."""

    datatype: str | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    num_channels: int | None = None
    channels: tuple[int, ...] | None = None

    def check(self) -> None:
        """Refuse numbers that suit no recording."""
        if self.sample_rate is not None:
            limits.sample_rate(self.sample_rate, "--rate")
        if self.frequency is not None:
            limits.number(self.frequency, "--frequency")
        if self.num_channels is not None:
            limits.whole_number(self.num_channels, "--num-channels", 1, limits.MAX_CHANNELS)
