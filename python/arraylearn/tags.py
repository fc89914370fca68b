"""The stream tags that the blocks write and read."""

from collections.abc import Iterable
from dataclasses import dataclass

import pmt
from gnuradio import gr

from arraylab.errors import InputError

FREQUENCY = pmt.intern("rx_freq")
RATE = pmt.intern("rx_rate")
TIME = pmt.intern("rx_time")
GAP = pmt.intern("gap")


@dataclass
class Frame:
    """What a front end's tags say about one item."""

    start: int = 0
    length: int = 0
    frequency: float = 0.0
    rate: float = 0.0
    time_ns: int | None = None
    discontinuity: bool = False


def _nanoseconds(value: pmt.pmt_base) -> int:
    seconds, fraction = pmt.tuple_ref(value, 0), pmt.tuple_ref(value, 1)
    return pmt.to_uint64(seconds) * 10**9 + round(pmt.to_double(fraction) * 1e9)


_FIELDS = {
    "frame_start": ("start", pmt.to_uint64),
    "frame_length": ("length", pmt.to_long),
    "rx_freq": ("frequency", pmt.to_double),
    "rx_rate": ("rate", pmt.to_double),
    "rx_time": ("time_ns", _nanoseconds),
    "discontinuity": ("discontinuity", pmt.to_bool),
}


def read_frames(tags: Iterable[gr.tag_t], first_item: int, count: int) -> list[Frame]:
    frames = [Frame() for _ in range(count)]
    for tag in tags:
        if field := _FIELDS.get(pmt.symbol_to_string(tag.key)):
            name, convert = field
            setattr(frames[tag.offset - first_item], name, convert(tag.value))
    if not all(frame.length for frame in frames):
        raise InputError("the frames have lost their tags; connect a front end directly")
    return frames


def time_value(nanoseconds: int) -> pmt.pmt_base:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction / 1e9))
