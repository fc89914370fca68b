"""Epiq's gr-sidekiq receiver, in any of its builds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from arraylab.errors import InputError

from .radio import Settings

SOURCE = "https://github.com/epiqsolutions/gr-sidekiq"
HANDLES = ("A1", "A2", "B1", "B2", "C1", "D1")  # in the order of their numbers
NO_HANDLE = 100
MOST_PORTS = 4
TRIGGERS = {  # trigger_src, pps_source
    "synchronised": (2, 0),
    "immediate": (0, 0),
    "pps_host": (1, 0),
    "pps_external": (1, 1),
}
X4_GAIN_SCALE = (195, 2)  # the gain index at 0 dB, and indexes to a dB
UNCHANGED_TOPOLOGY = -1
MANUAL_GAIN = 0  # Automatic gain would move each channel's level and phase on its own.
TIMESTAMP_TAGS = 1
CALIBRATION = (0, 0)  # automatic, of the DC offset: the driver's defaults
PACKET_SAMPLES = 1018
MOST_PACKETS_A_CALL = 64


class Sidekiq:
    def __init__(
        self,
        num_channels: int,
        settings: Settings,
        card: int = 0,
        handles: Sequence[str] = (),
        trigger: str = "synchronised",
        topology: int = UNCHANGED_TOPOLOGY,
        gain_scale: Sequence[float] = X4_GAIN_SCALE,
    ) -> None:
        ports = _handle_numbers(handles or HANDLES[:num_channels], num_channels)
        if trigger not in TRIGGERS:
            raise InputError(f"the trigger must be one of {', '.join(TRIGGERS)}, not {trigger!r}")
        self.description = f"Epiq Sidekiq, card {card}"
        self._gain_scale = gain_scale
        gain = (MANUAL_GAIN, self._gain_index(settings))
        tail = (*gain, TIMESTAMP_TAGS, *TRIGGERS[trigger], *CALIBRATION)
        self.block = _open(card, topology, ports, settings, tail)
        # The two-port release returns only when it has filled all the room it is given, and
        # samples that it holds back across a retune would outlast the settling time.
        packets = round(settings.sample_rate / 1000 / PACKET_SAMPLES)
        self.block.set_max_noutput_items(min(max(packets, 1), MOST_PACKETS_A_CALL) * PACKET_SAMPLES)

    def check(self, settings: Settings) -> None:
        self._gain_index(settings)

    def apply(self, old: Settings, new: Settings) -> None:
        # The bandwidth may at no point exceed the rate.
        if new.passband < old.passband:
            self.block.set_rx_bandwidth(new.passband)
        if new.sample_rate != old.sample_rate:
            self.block.set_rx_sample_rate(new.sample_rate)
        if new.passband > old.passband:
            self.block.set_rx_bandwidth(new.passband)
        if new.frequency != old.frequency:
            self.block.set_rx_frequency(new.frequency)
        if new.gain != old.gain:
            self.block.set_rx_gain_index(self._gain_index(new))

    def _gain_index(self, settings: Settings) -> int:
        at_zero, per_db = self._gain_scale
        most = (255 - at_zero) / per_db
        if not 0 <= settings.gain <= most:
            raise InputError(f"the Sidekiq's gain must be 0 to {most:g} dB, not {settings.gain:g}")
        return round(at_zero + per_db * settings.gain)


def _handle_numbers(handles: Sequence[str], num_channels: int) -> list[int]:
    if num_channels > MOST_PORTS:
        raise InputError(f"gr-sidekiq gives at most {MOST_PORTS} channels, not {num_channels}")
    if not len(handles) == len(set(handles) & set(HANDLES)) == num_channels:
        raise InputError(
            f"the handles must be {num_channels} different ones of {', '.join(HANDLES)}, "
            f"not {list(handles)}"
        )
    return [HANDLES.index(handle) for handle in handles]


def _open(
    card: int, topology: int, ports: list[int], settings: Settings, tail: tuple[int, ...]
) -> Any:
    try:
        receiver = import_module("gnuradio.sidekiq").sidekiq_rx
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"the Sidekiq driver cannot be loaded ({error}); install libsidekiq and {SOURCE}, "
            "or choose the radio 'simulator'"
        ) from None
    # The builds have no version number, but each takes a different number of arguments.
    heads = [(card, topology)] if topology != UNCHANGED_TOPOLOGY else [(card,), (card, topology)]
    for tuning in _tuning_arguments(ports, settings):
        for head in heads:
            with suppress(TypeError):
                return receiver(*head, *tuning, *tail)
    if len(ports) > 2:
        raise InputError(
            f"this gr-sidekiq has two ports, and {len(ports)} channels need four; "
            f"build {SOURCE}/pull/30, or use two channels"
        )
    raise InputError(f"this gr-sidekiq does not take these arguments; build {SOURCE}/pull/30")


def _tuning_arguments(ports: list[int], settings: Settings) -> Iterator[tuple[float, ...]]:
    """As the four-port builds take them, and then as the two-port ones do."""
    handles = ports + [NO_HANDLE] * (MOST_PORTS - len(ports))
    band = (float(settings.sample_rate), settings.passband)
    frequency = float(settings.frequency)
    yield (*(value for handle in handles for value in (handle, frequency)), *band)
    if len(ports) <= 2:
        yield (*handles[:2], *band, frequency)
