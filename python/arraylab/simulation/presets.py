"""The kinds of scene. This is apart from the simulator so that `--help` need not load it."""

from enum import Enum
from typing import NamedTuple


class Preset(str, Enum):
    REFERENCE = "reference"  # what the accuracy figures are measured on
    OVERLAPPING = "overlapping"  # the same, but nearly half of the emitters land on another
    VARIED = "varied"  # every waveform, level and receiver fault
    CELLULAR = "cellular"  # scheduled downlink carriers, and uplink bursts
    NOISE = "noise"  # the varied receivers, with no emitter
    PACKETS = "packets"
    SLOTS = "slots"
    PULSES = "pulses"
    CHANNELS = "channels"
    CHIRPS = "chirps"
    FIELD = "field"  # traffic of every kind and scale, through receivers at their worst


class Traffic(NamedTuple):
    sample_rate: float
    frames: int  # enough for a fair sample of it


TRAFFIC = {
    Preset.PACKETS: Traffic(50e6, 16),
    Preset.SLOTS: Traffic(4e6, 4),
    Preset.PULSES: Traffic(50e6, 16),
    Preset.CHANNELS: Traffic(10e6, 64),
    Preset.CHIRPS: Traffic(2e6, 32),
    Preset.FIELD: Traffic(2e6, 4),
}


class Layout(str, Enum):
    """Arrays that stay the same from one recording to the next, for bearings."""

    LINE = "line"  # ideal, along the y axis, half a wavelength apart
    CIRCLE = "circle"  # ideal, with neighbours 0.4 wavelengths apart
    UNCALIBRATED = "uncalibrated"  # irregular, with unknown gains, phases and coupling
