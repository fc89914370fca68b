"""Live arrays. Every radio has the same ports, tags, setters and commands."""

from collections.abc import Callable, Sequence
from functools import partial

from gnuradio import gr

from arraylab.errors import InputError
from arraylab.frame import check_antennas
from arraylab.recording import limits

from .arraylearn_python import channel_aligner
from .radios.radio import Radio, Settings
from .radios.sidekiq import UNCHANGED_TOPOLOGY, X4_GAIN_SCALE, Sidekiq
from .radios.simulator import Simulator
from .radios.stock import Soapy, Uhd
from .radios.tuner import DRIVER_ERRORS, Tuner, read_command
from .scheduler import hier_block, message_sink

COMMAND = "command"
SETTLE_TIME = 0.02
SILENCE_SECONDS = 10.0  # after which the command and the apps give a radio up


class aligned_radio(hier_block):
    """A radio behind a `channel_aligner`.

    Frequencies are in Hz and the gain in dB; a bandwidth of 0 follows the sample rate. After
    any change, `settle_time` seconds of samples are discarded. The `command` port takes a
    dictionary or a pair with `lo_freq` (or `freq`), `rate`, `bandwidth` or `gain`.
    """

    def __init__(
        self,
        open_radio: Callable[[int, Settings], Radio],
        num_channels: int,
        settings: Settings,
        settle_time: float,
    ) -> None:
        check_antennas(num_channels)
        limits.number(settle_time, "the settling time", 0, 60)
        super().__init__(type(self).__name__, 0, num_channels)
        try:
            radio = open_radio(num_channels, settings)
        except DRIVER_ERRORS as error:
            raise InputError(f"the radio cannot be opened: {error}") from None
        gr.logger(type(self).__name__).info(radio.description)
        self.description = radio.description
        self.error: Exception | None = None
        self.aligner = channel_aligner(
            num_channels,
            settings.sample_rate,
            settings.frequency,
            [],
            settle_time,
            self.description,
        )
        self.connect_ports(num_channels, radio.block, self.aligner, self)
        self._tuner = Tuner(radio, self.aligner, settings)
        self.expose_input(message_sink(COMMAND, read_command, self._tuner.obey), COMMAND)

    @property
    def settings(self) -> Settings:
        return self._tuner.settings

    def set_frequency(self, frequency: float) -> None:
        self._tuner.change(frequency=frequency)

    def set_sample_rate(self, sample_rate: float, bandwidth: float | None = None) -> None:
        """With a bandwidth, both change at once, so the old one need not fit the new rate."""
        both = {} if bandwidth is None else {"bandwidth": bandwidth}
        self._tuner.change(sample_rate=sample_rate, **both)

    def set_bandwidth(self, bandwidth: float) -> None:
        self._tuner.change(bandwidth=bandwidth)

    def set_gain(self, gain: float) -> None:
        self._tuner.change(gain=gain)

    def settle(self) -> None:
        """Discards the settling time, as a change of settings does."""
        self.aligner.end_retune(self.settings.sample_rate, self.settings.frequency)

    def gaps(self) -> int:
        return self.aligner.gaps()

    def samples_lost(self) -> int:
        return self.aligner.samples_lost()


class sidekiq_source(aligned_radio):
    """An Epiq Sidekiq. The defaults are the array paper's X4: 4 x 50 MS/s, 41 MHz wide.

    `handles` names the ports, such as ["A1", "B1"]. `gain_scale` is the card's gain index at
    0 dB, and its indexes to a dB.
    """

    def __init__(
        self,
        num_channels: int = 4,
        sample_rate: float = Settings.sample_rate,
        frequency: float = Settings.frequency,
        bandwidth: float = Settings.bandwidth,
        gain: float = Settings.gain,
        settle_time: float = SETTLE_TIME,
        card: int = 0,
        handles: Sequence[str] = (),
        trigger: str = "synchronised",
        topology: int = UNCHANGED_TOPOLOGY,
        gain_scale: Sequence[float] = X4_GAIN_SCALE,
    ) -> None:
        radio = partial(
            Sidekiq,
            card=card,
            handles=handles,
            trigger=trigger,
            topology=topology,
            gain_scale=gain_scale,
        )
        settings = Settings(sample_rate, frequency, bandwidth, gain)
        super().__init__(radio, num_channels, settings, settle_time)


class simulated_source(aligned_radio):
    """A simulated array, in real time. The seed fixes the array and every emitter."""

    def __init__(
        self,
        num_channels: int = 4,
        sample_rate: float = Settings.sample_rate,
        frequency: float = Settings.frequency,
        gain: float = Settings.gain,
        seed: int = 0,
    ) -> None:
        settings = Settings(sample_rate, frequency, gain=gain)
        super().__init__(partial(Simulator, seed=seed), num_channels, settings, SETTLE_TIME)


class radio_source(aligned_radio):
    """Any radio, by name, for flowgraphs that choose when they are run.

    `device` is the card's number for `sidekiq`, the seed for `simulator`, and the device's
    arguments for `uhd` and `soapy`.
    """

    def __init__(
        self,
        radio: str,
        device: str = "",
        num_channels: int = 4,
        sample_rate: float = Settings.sample_rate,
        frequency: float = Settings.frequency,
        bandwidth: float = Settings.bandwidth,
        gain: float = Settings.gain,
        settle_time: float = SETTLE_TIME,
    ) -> None:
        settings = Settings(sample_rate, frequency, bandwidth, gain)
        super().__init__(_opener(radio, device), num_channels, settings, settle_time)


def _opener(radio: str, device: str) -> Callable[[int, Settings], Radio]:
    match radio:
        case "sidekiq":
            return partial(Sidekiq, card=_device_number(device, "a card number"))
        case "simulator":
            return partial(Simulator, seed=_device_number(device, "a seed"))
        case "uhd":
            return partial(Uhd, device=device)
        case "soapy":
            return partial(Soapy, device=device)
    raise InputError(f"the radio must be sidekiq, uhd, soapy or simulator, not {radio!r}")


def _device_number(device: str, meaning: str) -> int:
    if device and not device.isdecimal():
        raise InputError(f"this radio's device is {meaning}, not {device!r}")
    return int(device or 0)
