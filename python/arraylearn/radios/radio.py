"""What every radio is asked to do, and what their drivers share."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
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


def changed(old: Settings | None, new: Settings) -> set[str]:
    """Until a bandwidth is asked for, the device's own choice stands."""
    names = {name for name, value in vars(new).items() if not old or getattr(old, name) != value}
    return names if old or new.bandwidth else names - {"bandwidth"}


def check_gain(gain: float, low: float, high: float) -> None:
    if low < high and not low <= gain <= high:  # A radio with no gain control has no range.
        raise InputError(f"this radio's gain must be {low:g} to {high:g} dB, not {gain:g}")


def load_driver(name: str) -> ModuleType:
    try:
        return import_module(f"gnuradio.{name}")
    except ImportError as error:
        raise InputError(f"GNU Radio's gr-{name} cannot be loaded ({error}); install it") from None


def one_for_each(option: str, name: str, count: int, what: str) -> list[tuple[int, str]]:
    """Numbers an option's values, which have commas between. One alone is for all."""
    values = [value.strip() for value in option.split(",")] if option else []
    if len(values) not in (0, 1, count):
        raise InputError(
            f"{name} takes one value, or one for each of {count} {what}, not {option!r}"
        )
    return list(enumerate(values * count if len(values) == 1 else values))


def number_option(option: str, name: str, low: float, high: float) -> float:
    try:
        return limits.number(float(option), name, low, high)
    except ValueError:
        raise InputError(f"{name} must be a number, not {option!r}") from None
