"""SoapySDR's radios, through GNU Radio's own block."""

import re
from typing import Any

from gnuradio import gr

from arraylab.errors import InputError

from .radio import Settings, changed, check_gain, load_driver, one_for_each

TAGS_RETUNES = int(gr.minor_version()) >= 6
COHERENT_STREAMS = {"lime": "alignPhase=true", "bladerf": "meta=meta"}  # for several channels


class Soapy:
    def __init__(
        self,
        num_channels: int,
        settings: Settings,
        device: str,
        *,
        clock_source: str = "",
        time_source: str = "",
        subdevices: str = "",
        antennas: str = "",
        stream_args: str | None = None,
    ) -> None:
        if not device:
            raise InputError("a Soapy radio needs a `device`, such as driver=lime")
        self.description = f"SoapySDR {device}"
        self._channels = range(num_channels)
        self.block = block = _open(device, num_channels, stream_args)
        if clock_source:
            block.set_clock_source(clock_source)
        if time_source:
            block.set_time_source(time_source)
        if subdevices:
            block.set_frontend_mapping(subdevices)
        for channel, antenna in one_for_each(antennas, "antennas", num_channels, "channels"):
            block.set_antenna(channel, antenna)
        for channel in self._channels:  # It would move each one's level and phase on its own.
            block.set_gain_mode(channel, False)
        self.check(settings)
        self.apply(None, settings)
        gr.logger("radio_source").info(
            "SoapySDR's drivers can lose samples without a word; such a loss leaves no gap tag, "
            "and later times are early by its length"
        )

    def check(self, settings: Settings) -> None:
        """gr-soapy only logs a gain that is out of range."""
        gains = self.block.get_gain_range(0)
        check_gain(settings.gain, gains.minimum(), gains.maximum())

    def apply(self, old: Settings | None, new: Settings) -> None:
        names = changed(old, new)
        for channel in self._channels:
            if "sample_rate" in names:
                self.block.set_sample_rate(channel, new.sample_rate)
            if "bandwidth" in names:
                self.block.set_bandwidth(channel, new.passband)
            if "frequency" in names:
                self.block.set_frequency(channel, new.frequency)
            if "gain" in names:
                self.block.set_gain(channel, new.gain)
        if "frequency" in names and not TAGS_RETUNES:
            self.block.set_sample_rate(0, new.sample_rate)  # This makes it tag the frequency.


def _open(device: str, num_channels: int, stream_args: str | None) -> Any:
    if stream_args is None:
        driver = re.search(r"driver\s*=\s*(\w+)", device.lower())
        if usual := num_channels > 1 and driver and COHERENT_STREAMS.get(driver[1]):
            try:
                return _open(device, num_channels, usual)
            except ValueError as error:
                gr.logger("radio_source").warn(f"going on without {usual}: {error}")
    blank = [""] * num_channels
    return load_driver("soapy").source(
        device, "fc32", num_channels, "", stream_args or "", blank, blank
    )
