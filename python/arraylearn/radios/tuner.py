"""Changes a running radio's settings, and keeps its stream's tags true."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from threading import Lock

import pmt
from gnuradio import gr

from arraylab.errors import InputError

from ..arraylearn_python import channel_aligner
from ..messages import read_numbers
from .radio import Radio, Settings

# gr-sidekiq's keys, and `freq`, which UHD's blocks take and the Qt sinks send.
COMMANDS = {
    "lo_freq": "frequency",
    "freq": "frequency",
    "rate": "sample_rate",
    "bandwidth": "bandwidth",
    "gain": "gain",
}
DRIVER_ERRORS = (RuntimeError, ValueError, IndexError, OSError)  # C++'s, and a socket's


class Tuner:
    def __init__(self, radio: Radio, aligner: channel_aligner, settings: Settings) -> None:
        self.settings = settings
        self._radio, self._aligner = radio, aligner
        self._lock = Lock()
        aligner.set_gain(settings.gain)

    def check(self, **values: float) -> None:
        self._radio.check(replace(self.settings, **values))

    def change(self, **values: float) -> None:
        """If the radio refuses, it is left as it was, and InputError is raised."""
        with self._lock:
            old, new = self.settings, replace(self.settings, **values)
            if new == old:
                return
            self._radio.check(new)
            self._aligner.begin_retune()
            try:
                self._radio.apply(old, new)
                self.settings = new
            except DRIVER_ERRORS as error:
                with suppress(*DRIVER_ERRORS):  # Some channels may have moved already.
                    self._radio.apply(new, old)
                asked = ", ".join(f"{name} {value:g}" for name, value in values.items())
                raise InputError(f"{self._radio.description}: refused {asked}: {error}") from None
            finally:
                self._aligner.set_gain(self.settings.gain)
                self._aligner.end_retune(self.settings.sample_rate, self.settings.frequency)

    def obey(self, values: Mapping[str, float]) -> None:
        try:
            self.change(**values)
        except InputError as problem:
            gr.logger("radio_source").warn(f"ignored a command: {problem}")


def read_command(message: pmt.pmt_base) -> dict[str, float]:
    numbers = read_numbers(message)
    if not numbers or not numbers.keys() <= COMMANDS.keys():
        raise InputError(f"a command takes {', '.join(COMMANDS)}, not {list(numbers)}")
    return {COMMANDS[key]: value for key, value in numbers.items()}
