"""Live arrays. Every radio has the same ports, tags, setters and commands."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from gnuradio import gr

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.spectral.frame import check_antennas

from .arraylearn_python import channel_aligner, guarded_source
from .radios import catalogue
from .radios.radio import Radio, Settings
from .radios.sidekiq import UNCHANGED_TOPOLOGY, Sidekiq
from .radios.simulator import Simulator
from .radios.tuner import DRIVER_ERRORS, Tuner, read_command
from .scheduler import hier_block, message_sink
from .scheduler.failures import Failure

COMMAND = "command"
SETTLE_TIME = 0.02
SILENCE_SECONDS = 5.0  # after which the command and the apps give a radio up


class aligned_radio(hier_block):
    """A radio behind a `channel_aligner`.

    Frequencies are in Hz and the gain in dB; a bandwidth of 0 follows the sample rate. After
    any change, `settle_time` seconds of samples are discarded. The `command` port takes a
    dictionary or a pair with `lo_freq` (or `freq`), `rate`, `bandwidth` or `gain`. A driver that
    fails ends the flowgraph, with the cause in `error`.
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
        self._failure = Failure(type(self).__name__)
        self._fail = partial(_record_failure, self._failure, radio.description)
        self._driver = guarded_source(radio.block.to_basic_block(), num_channels, self._fail)
        self._max_silence = settle_time + getattr(radio, "max_silence", SILENCE_SECONDS)
        self._silence, self._samples_sent = 0.0, 0
        self.aligner = channel_aligner(
            num_channels,
            settings.sample_rate,
            settings.frequency,
            [],
            settle_time,
            self.description,
        )
        self.connect_ports(num_channels, self._driver, self.aligner, self)
        self._tuner = Tuner(radio, self.aligner, settings)
        self.expose_input(message_sink(COMMAND, read_command, self._tuner.obey), COMMAND)

    @property
    def settings(self) -> Settings:
        return self._tuner.settings

    @property
    def error(self) -> BaseException | None:
        return self._failure.error

    def is_running(self) -> bool:
        return self._driver.is_running()

    def has_sent(self) -> bool:
        """As of the last `watch`."""
        return self._samples_sent > 0

    def watch(self, elapsed: float) -> None:
        """Sets `error` once the radio has been silent too long. Call it every `elapsed` seconds.

        Calls are counted, since a clock would run on while the process is suspended.
        """
        sent = self.aligner.nitems_written(0) if self.is_running() else None
        self._silence = self._silence + elapsed if sent == self._samples_sent else 0
        self._samples_sent = self._samples_sent if sent is None else sent
        if self._silence > self._max_silence and not self.error:
            self._fail("stopped sending samples")

    def check_frequency(self, frequency: float) -> None:
        """Refuses one that the radio is known not to take."""
        self._tuner.check(frequency=frequency)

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
    0 dB, and its indexes to a dB; by default it is found from the card.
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
        gain_scale: Sequence[float] = (),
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
    """A simulated array, in real time. The seed fixes the array and every emitter.

    `traffic` names a preset such as "packets" to play in place of steady signals.
    """

    def __init__(
        self,
        num_channels: int = 4,
        sample_rate: float = Settings.sample_rate,
        frequency: float = Settings.frequency,
        gain: float = Settings.gain,
        seed: int = 0,
        traffic: str = "",
    ) -> None:
        settings = Settings(sample_rate, frequency, gain=gain)
        super().__init__(
            partial(Simulator, seed=seed, traffic=traffic), num_channels, settings, SETTLE_TIME
        )


class radio_source(aligned_radio):
    """Any radio, by name, for flowgraphs that choose when they are run.

    `device` is the card's number for `sidekiq`, the server's address for `kraken`, the seed for
    `simulator`, and the device's arguments for `uhd` and `soapy`. `radio_options` is text such as
    "clock_source=external; antennas=RX1,RX2". Channels or a rate of 0 mean the radio's usual.
    """

    def __init__(
        self,
        radio: str,
        device: str = "",
        num_channels: int = 0,
        sample_rate: float = 0,
        frequency: float = Settings.frequency,
        bandwidth: float = Settings.bandwidth,
        gain: float = Settings.gain,
        settle_time: float = SETTLE_TIME,
        radio_options: str = "",
    ) -> None:
        usual, opener = catalogue.find(radio), catalogue.opener(radio, device, radio_options)
        settings = Settings(sample_rate or usual.sample_rate, frequency, bandwidth, gain)
        super().__init__(opener, num_channels or usual.num_channels, settings, settle_time)
        self._usual_rate = usual.sample_rate

    def set_sample_rate(self, sample_rate: float, bandwidth: float | None = None) -> None:
        super().set_sample_rate(sample_rate or self._usual_rate, bandwidth)


def _record_failure(failure: Failure, description: str, cause: str) -> None:
    # What a Python driver raised comes with its type and its traceback.
    cause = re.sub(r"\b\w*Error: ", "", cause.partition("\n\nAt:")[0], count=1)
    failure.record(InputError(f"{description}: {cause}"))
