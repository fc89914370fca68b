"""What every radio is asked to do."""

from dataclasses import dataclass
from typing import Any, Protocol

from arraylab.errors import InputError
from arraylab.recording import limits

USUAL_PASSBAND = 0.82  # of the sample rate: the Sidekiq X4's 41 MHz at 50 MS/s


@dataclass(frozen=True)
class Settings:
    """In Hz and dB, for all channels alike. The rate and bandwidth are the array paper's."""

    sample_rate: float = 50e6
    frequency: float = 915e6
    bandwidth: float = 0  # 0 follows the sample rate
    gain: float = 15

    def __post_init__(self) -> None:
        limits.number(float(self.sample_rate), "the sample rate", 1e3, 4e9)
        limits.number(float(self.frequency), "the frequency", 1)
        limits.number(float(self.bandwidth), "the bandwidth", 0)
        limits.number(float(self.gain), "the gain", -200, 200)
        if self.bandwidth > self.sample_rate:
            raise InputError(
                f"the bandwidth, {self.bandwidth:g} Hz, exceeds the sample rate, "
                f"{self.sample_rate:g} Hz"
            )

    @property
    def passband(self) -> float:
        return float(self.bandwidth or round(USUAL_PASSBAND * self.sample_rate))


class Radio(Protocol):
    """A source block with one output a channel. Its driver's failures are RuntimeErrors."""

    description: str
    block: Any

    def check(self, settings: Settings) -> None:
        """Raises InputError for settings that this radio is known not to take."""

    def apply(self, old: Settings, new: Settings) -> None:
        """Changes whatever differs."""
