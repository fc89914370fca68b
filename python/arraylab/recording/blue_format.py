"""MIDAS Blue files of type 1000: one-dimensional data."""

import math
import struct
from contextlib import suppress

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.raw_format import Layout
from arraylab.recording.storage import Region

HEADER_BYTES = 512
_MAX_KEYWORD_BYTES = 2**20
_SECONDS_TO_1970 = 631_152_000  # from 1950
_BYTE_ORDERS = {b"EEEI": ("<", "_le"), b"IEEE": (">", "_be")}
_COMPONENTS = dict(
    zip("BOIULVFD", ("i8", "u8", "i16", "u16", "i32", "u32", "f32", "f64"), strict=True)
)
_STRUCT_CODES = {b"I": "h", b"L": "i", b"X": "q", b"F": "f", b"D": "d"}


def is_blue(head: bytes) -> bool:
    return head[:4] == b"BLUE" and head[4:8] in _BYTE_ORDERS


def blue_layout(region: Region) -> Layout:
    header, name = region.read(HEADER_BYTES), region.name
    if len(header) < HEADER_BYTES or header[8:12] not in _BYTE_ORDERS:
        raise InputError(f"{name}: its Blue header is broken or cut off")
    order = _BYTE_ORDERS[header[4:8]][0]
    detached, offset, size, file_type, code, timecode = struct.unpack_from(
        f"{order}i16xddi2s2xd", header, 12
    )
    start, interval = struct.unpack_from(f"{order}dd", header, 256)
    mode, component = code.decode("latin-1")
    if file_type // 1000 != 1 or mode not in "CS" or component not in _COMPONENTS:
        raise InputError(
            f"{name}: is Blue type {file_type}, format {mode + component!r}; only type 1000 with "
            "complex or scalar numbers is read"
        )
    keywords = _keywords(region, header, order)
    seconds = start + keywords.get(b"TC_PREC", 0)
    time_ns = None
    if _SECONDS_TO_1970 < timecode < 2**33 and abs(seconds) < _SECONDS_TO_1970 / 2:
        time_ns = round((timecode - _SECONDS_TO_1970) * 1e6) * 1000 + round(seconds * 1e9)
    return Layout(
        "MIDAS Blue",
        ("c" if mode == "C" else "r") + _COMPONENTS[component] + _BYTE_ORDERS[header[8:12]][1],
        offset=limits.whole_number(offset, f"{name}: data_start"),
        size=limits.whole_number(size, f"{name}: data_size") or None,
        sample_rate=float(f"{1 / interval:.13g}") if interval > 0 else None,
        frequency=keywords.get(b"RF_FREQ"),
        time_ns=time_ns,
        data_file=name.with_suffix(".det") if detached else None,
    )


def _keywords(region: Region, header: bytes, order: str) -> dict[bytes, float]:
    """Those of the main and extended headers that are numbers."""
    found: dict[bytes, float] = {}

    def add(tag: bytes, kind: bytes, value: bytes) -> None:
        with suppress(ValueError, KeyError, struct.error):
            if kind == b"A":
                number = float(value.rstrip(b"\0"))
            else:
                (number,) = struct.unpack_from(order + _STRUCT_CODES[kind], value)
            if math.isfinite(number):
                found[tag.upper()] = number

    for entry in header[164:256].split(b"\0"):
        tag, _, value = entry.partition(b"=")
        add(tag, b"A", value)
    block, size = struct.unpack_from(f"{order}II", header, 24)
    extended, at = region.read(min(size, _MAX_KEYWORD_BYTES), block * HEADER_BYTES), 0
    while at + 8 <= len(extended):
        length, overhead, tag_length, kind = struct.unpack_from(f"{order}IHBc", extended, at)
        end = at + 8 + length - overhead  # of the value, which the tag follows
        add(extended[end : end + tag_length], kind, extended[at + 8 : min(end, at + 72)])
        at += max(length, 8)
    return found
