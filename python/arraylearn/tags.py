"""Stream tags, for Python blocks."""

from collections.abc import Iterable, Sequence

import pmt
from gnuradio import gr

from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.recording.timeline import Frame, Segment

from .arraylearn_python import complex_values, write_segment


def write(block: gr.basic_block, segment: Segment) -> None:
    """Tags every output. The segment's start counts from the next item to be written."""
    write_segment(block.gateway, segment)


def _nanoseconds(value: pmt.pmt_base) -> int:
    seconds, fraction = pmt.tuple_ref(value, 0), pmt.tuple_ref(value, 1)
    return pmt.to_uint64(seconds) * 10**9 + round(pmt.to_double(fraction) * 1e9)


_FIELDS = {
    "frame_start": ("start", pmt.to_uint64),
    "frame_length": ("length", pmt.to_long),
    "rx_freq": ("frequency", pmt.to_double),
    "rx_rate": ("rate", pmt.to_double),
    "rx_time": ("time_ns", _nanoseconds),
    "rx_gain": ("gain", pmt.to_double),
    "discontinuity": ("discontinuity", pmt.to_bool),
}


def read_frames(tags: Iterable[gr.tag_t], first_item: int, count: int) -> list[Frame]:
    """What a front end's tags say of each item."""
    frames = [Frame() for _ in range(count)]
    for tag in tags:
        if field := _FIELDS.get(pmt.symbol_to_string(tag.key)):
            name, convert = field
            setattr(frames[tag.offset - first_item], name, convert(tag.value))
    if not all(frame.length for frame in frames):
        raise InputError("the frames have lost their tags; connect a front end directly")
    return frames


def read_frame_samples(tags: Iterable[gr.tag_t], frames: Sequence[Frame]) -> dict[int, Complexes]:
    """[antennas, samples] for each frame's start, from `spatial_covariance`'s samples port."""
    values = [tag.value for tag in tags if pmt.symbol_to_string(tag.key) == "frame_samples"]
    if len(values) != len(frames):
        raise InputError("the third input must be spatial_covariance's samples, connected directly")
    return {
        frame.start: complex_values(value).reshape(-1, frame.length)
        for frame, value in zip(frames, values, strict=True)
    }
