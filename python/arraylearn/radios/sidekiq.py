"""Epiq's gr-sidekiq receiver, in any of its builds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from arraylab.errors import InputError

from .radio import Settings, check_gain

SOURCE = "https://github.com/epiqsolutions/gr-sidekiq"
HANDLES = ("A1", "A2", "B1", "B2", "C1", "D1")  # in the order of their numbers
NO_HANDLE = 100
MAX_PORTS = 4
TRIGGERS = {  # trigger_src, pps_source
    "synchronised": (2, 0),
    "immediate": (0, 0),
    "pps_host": (1, 0),
    "pps_external": (1, 1),
}
UNCHANGED_TOPOLOGY = -1
MANUAL_GAIN = 0  # Automatic gain would move each channel's level and phase on its own.
TIMESTAMP_TAGS = 1
CALIBRATION = (0, 2)  # automatic, of both the DC offset and the quadrature
PACKET_SAMPLES = 1018
MAX_PACKETS_A_CALL = 64


class GainScale(NamedTuple):
    first_index: float  # at 0 dB
    per_db: float
    last_index: int = 255

    def index_of(self, gain: float) -> int:
        return min(max(round(self.first_index + self.per_db * gain), 0), self.last_index)


X4 = GainScale(195, 2)  # and the X2
NV100 = GainScale(187, 2)
AD936X = GainScale(0, 1, 76)  # the mPCIe, M.2, Stretch, Z2 and Z3u


class Sidekiq:
    def __init__(
        self,
        num_channels: int,
        settings: Settings,
        card: int = 0,
        handles: Sequence[str] = (),
        trigger: str = "synchronised",
        topology: int = UNCHANGED_TOPOLOGY,
        gain_scale: Sequence[float] = (),
    ) -> None:
        ports = _handle_numbers(handles or HANDLES[:num_channels], num_channels)
        if trigger not in TRIGGERS:
            raise InputError(f"the trigger must be one of {', '.join(TRIGGERS)}, not {trigger!r}")
        self.description = f"Epiq Sidekiq, card {card}"

        def open_with(scale: GainScale) -> Any:
            gain = (MANUAL_GAIN, scale.index_of(max(settings.gain, 0)))
            tail = (*gain, TIMESTAMP_TAGS, *TRIGGERS[trigger], *CALIBRATION)
            return _open(card, topology, ports, settings, tail)

        # The driver does not name the card, but each family refuses the others' gain indexes.
        self._scale = GainScale(gain_scale[0], gain_scale[1]) if len(gain_scale) else X4
        try:
            self.block = open_with(self._scale)
        except RuntimeError as error:
            if len(gain_scale) or "gain index" not in str(error):
                raise
            self.block, self._scale = open_with(AD936X), AD936X
        if self._scale is X4 and [self._takes(index) for index in (186, 187)] == [False, True]:
            self._scale = NV100
        self.check(settings)
        self.block.set_rx_gain_index(self._scale.index_of(settings.gain))
        # The two-port release returns only when it has filled all the room it is given, and
        # samples that it holds back across a retune would outlast the settling time.
        packets = round(settings.sample_rate / 1000 / PACKET_SAMPLES)
        self.block.set_max_noutput_items(min(max(packets, 1), MAX_PACKETS_A_CALL) * PACKET_SAMPLES)

    def check(self, settings: Settings) -> None:
        first, per_db, last = self._scale
        check_gain(settings.gain, 0, (last - first) / per_db)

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
            self.block.set_rx_gain_index(self._scale.index_of(new.gain))

    def _takes(self, gain_index: int) -> bool:
        level = self.block.log_level()
        self.block.set_log_level("critical")
        try:
            self.block.set_rx_gain_index(gain_index)
        except RuntimeError:
            return False
        finally:
            self.block.set_log_level(level)
        return True


def _handle_numbers(handles: Sequence[str], num_channels: int) -> list[int]:
    if num_channels > MAX_PORTS:
        raise InputError(f"gr-sidekiq gives at most {MAX_PORTS} channels, not {num_channels}")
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
    handles = ports + [NO_HANDLE] * (MAX_PORTS - len(ports))
    band = (float(settings.sample_rate), settings.passband)
    frequency = float(settings.frequency)
    yield (*(value for handle in handles for value in (handle, frequency)), *band)
    if len(ports) <= 2:
        yield (*handles[:2], *band, frequency)
