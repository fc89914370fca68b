"""The radios that GNU Radio's own UHD and Soapy blocks drive. They tag their own retunes."""

from importlib import import_module
from types import ModuleType

from gnuradio import gr

from arraylab.errors import InputError

from .radio import Settings

SOAPY_TAGS_RETUNES = int(gr.minor_version()) >= 6


class Uhd:
    def __init__(self, num_channels: int, settings: Settings, device: str) -> None:
        uhd = _driver("uhd")
        self.description = f"UHD {device}".strip()
        self._channels = range(num_channels)
        stream = uhd.stream_args(cpu_format="fc32", args="", channels=list(self._channels))
        self.block = uhd.usrp_source(device, stream)
        if self.block.get_num_mboards() > 1:  # Their timestamps must count from one edge.
            self.block.set_time_unknown_pps(uhd.time_spec(0))
        self.check(settings)
        self.apply(None, settings)

    def check(self, settings: Settings) -> None:
        """UHD moves a value into range. It tags the rate and frequency that it used."""
        gains = self.block.get_gain_range(0)
        _check_gain(settings.gain, gains.start(), gains.stop())

    def apply(self, old: Settings | None, new: Settings) -> None:
        changed = _changed(old, new)
        if "sample_rate" in changed:
            self.block.set_samp_rate(new.sample_rate)
        for channel in self._channels:
            if "bandwidth" in changed:
                self.block.set_bandwidth(new.passband, channel)
            if "frequency" in changed:
                self.block.set_center_freq(new.frequency, channel)
            if "gain" in changed:
                self.block.set_gain(new.gain, channel)


class Soapy:
    def __init__(self, num_channels: int, settings: Settings, device: str) -> None:
        if not device:
            raise InputError("a Soapy radio needs a device, such as driver=lime")
        self.description = f"SoapySDR {device}"
        self._channels = range(num_channels)
        blank = [""] * num_channels
        self.block = _driver("soapy").source(device, "fc32", num_channels, "", "", blank, blank)
        for channel in self._channels:  # It would move each one's level and phase on its own.
            self.block.set_gain_mode(channel, False)
        self.check(settings)
        self.apply(None, settings)

    def check(self, settings: Settings) -> None:
        """gr-soapy only logs a gain that is out of range."""
        gains = self.block.get_gain_range(0)
        _check_gain(settings.gain, gains.minimum(), gains.maximum())

    def apply(self, old: Settings | None, new: Settings) -> None:
        changed = _changed(old, new)
        for channel in self._channels:
            if "sample_rate" in changed:
                self.block.set_sample_rate(channel, new.sample_rate)
            if "bandwidth" in changed:
                self.block.set_bandwidth(channel, new.passband)
            if "frequency" in changed:
                self.block.set_frequency(channel, new.frequency)
            if "gain" in changed:
                self.block.set_gain(channel, new.gain)
        if "frequency" in changed and not SOAPY_TAGS_RETUNES:
            self.block.set_sample_rate(0, new.sample_rate)  # This makes it tag the frequency.


def _check_gain(gain: float, least: float, most: float) -> None:
    if least < most and not least <= gain <= most:  # A radio with no gain control has no range.
        raise InputError(f"this radio's gain must be {least:g} to {most:g} dB, not {gain:g}")


def _driver(name: str) -> ModuleType:
    try:
        return import_module(f"gnuradio.{name}")
    except ImportError as error:
        raise InputError(f"GNU Radio's gr-{name} cannot be loaded ({error}); install it") from None


def _changed(old: Settings | None, new: Settings) -> set[str]:
    """Until a bandwidth is asked for, the device's own choice stands."""
    names = {name for name, value in vars(new).items() if not old or getattr(old, name) != value}
    return names if old or new.bandwidth else names - {"bandwidth"}
