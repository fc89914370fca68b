"""The kinds of scene. This is apart from the simulator so that `--help` need not load it."""

from enum import Enum


class Preset(str, Enum):
    REFERENCE = "reference"  # what the accuracy figures are measured on
    OVERLAPPING = "overlapping"  # the same, but nearly half of the emitters land on another
    VARIED = "varied"  # every waveform, level and receiver fault
    CELLULAR = "cellular"  # scheduled downlink carriers, and uplink bursts
    NOISE = "noise"  # the varied receivers, with no emitter


class Layout(str, Enum):
    """Arrays that stay the same from one recording to the next, for bearings."""

    LINE = "line"  # ideal, along the y axis, half a wavelength apart
    CIRCLE = "circle"  # ideal, with neighbours 0.4 wavelengths apart
    UNCALIBRATED = "uncalibrated"  # irregular, with unknown gains, phases and coupling
