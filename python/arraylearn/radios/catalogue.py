"""The radios by name, as `radio_source`, the command and the apps choose them."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import NamedTuple

from arraylab.errors import InputError

from .radio import Radio, Settings, number_option
from .sidekiq import Sidekiq
from .simulator import Simulator
from .soapy import Soapy
from .uhd import Uhd


class Kind(NamedTuple):
    open: Callable[..., Radio]  # Its keyword-only parameters are its options.
    num_channels: int = 4
    sample_rate: float = Settings.sample_rate


def _sidekiq(
    num_channels: int,
    settings: Settings,
    device: str,
    *,
    handles: str = "",
    trigger: str = "synchronised",
) -> Radio:
    card = _device_number(device, "a card number")
    return Sidekiq(num_channels, settings, card, handles.replace(",", " ").split(), trigger)


def _kraken(num_channels: int, settings: Settings, device: str, *, timeout: str = "6") -> Radio:
    from .kraken import Kraken

    return Kraken(num_channels, settings, device, number_option(timeout, "timeout", 0.1, 86400))


def _simulator(num_channels: int, settings: Settings, device: str, *, traffic: str = "") -> Radio:
    return Simulator(num_channels, settings, _device_number(device, "a seed"), traffic)


KINDS = {
    "sidekiq": Kind(_sidekiq),
    "kraken": Kind(_kraken, 5, 2.4e6),
    "uhd": Kind(Uhd),
    "soapy": Kind(Soapy),
    "simulator": Kind(_simulator),
}


def find(radio: str) -> Kind:
    if radio not in KINDS:
        raise InputError(f"the radio must be one of {', '.join(KINDS)}, not {radio!r}")
    return KINDS[radio]


def opener(radio: str, device: str, options: str) -> Callable[[int, Settings], Radio]:
    """`options` is text such as "clock_source=external; antennas=RX1,RX2"."""
    kind, given = find(radio), {}
    parameters = signature(kind.open).parameters.values()
    known = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
    for option in filter(str.strip, options.split(";")):
        name, equals, value = map(str.strip, option.partition("="))
        if not equals or name not in known or name in given:
            raise InputError(
                f"`radio_options` takes NAME=VALUE with semicolons between, and {radio} has "
                f"{', '.join(known) or 'no names'}, once each; not {option.strip()!r}"
            )
        given[name] = value
    return partial(kind.open, device=device, **given)


def _device_number(device: str, meaning: str) -> int:
    if device and not device.isdecimal():
        raise InputError(f"this radio's `device` is {meaning}, not {device!r}")
    return int(device or 0)
