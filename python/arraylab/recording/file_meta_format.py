"""Output of GNU Radio's File Meta Sink, with inline or detached headers."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.recording import limits
from arraylab.recording.datatypes import Datatype, parse_datatype
from arraylab.recording.options import ReadOptions
from arraylab.recording.pmt_format import parse_dict
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Extent, Region, SampleFile, whole_file
from arraylab.recording.timeline import Segment

DETACHED = ".hdr"
_FIXED_BYTES = 149  # a header without its dictionary of extras
_MAX_HEADER_BYTES = 2**20
_MAX_SECONDS = 2**33
_COMPONENTS = {0: "i8", 1: "i16", 2: "i32", 3: "i32", 5: "f32", 6: "f64"}  # by gr_file_types


@dataclass(frozen=True)
class _Header:
    datatype: Datatype
    item_bytes: int
    rate: float
    time_ns: int
    frequency: float | None
    offset: int  # of its samples in the data file
    size: int


def is_file_meta(path: Path) -> bool:
    if os.path.isfile(f"{path}{DETACHED}"):
        return True
    with reporting_os_errors(path, "read"), path.open("rb") as file:
        return starts_header(file.read(_FIXED_BYTES))


def read_file_meta(data: Region, options: ReadOptions, interleaved: int) -> Source:
    """`interleaved` is the channel count when each item is one sample; headers do not say."""
    path = data.name
    detached = Path(f"{path}{DETACHED}")
    header_file = whole_file(detached) if os.path.isfile(detached) else data
    notes: list[str] = []
    headers = _read_headers(header_file, data, notes)
    first = next(headers, None)
    if first is None:
        raise InputError(f"{path}: holds no whole sample")
    datatype = parse_datatype(options.datatype or first.datatype.name, str(path))
    in_item = first.item_bytes // datatype.sample_bytes
    num_channels = in_item if in_item > 1 else interleaved
    limits.check_count(num_channels, limits.MAX_CHANNELS, "channels", path)
    row_bytes = datatype.sample_bytes * num_channels

    # The sink starts its clock at zero when the radio gives no time.
    segments = {0: Segment(0, first.frequency, first.time_ns or None)}
    extents: list[Extent] = [(first.offset, first.size)]
    position, previous = first.size, first
    for header in headers:
        start = position // row_bytes
        if (header.datatype, header.item_bytes) != (first.datatype, first.item_bytes):
            raise InputError(f"{path}: the sample type changes at sample {start}")
        if header.rate != first.rate and options.sample_rate is None:
            raise InputError(
                f"{path}: the sample rate changes from {first.rate:g} to {header.rate:g} "
                f"at sample {start}; pass `sample_rate` to read it all at one rate"
            )
        time_ns = header.time_ns if _is_from_radio(header, previous) else None
        if time_ns is not None or header.frequency != previous.frequency:
            segments[start] = Segment(start, header.frequency, time_ns, time_step_ns=2)
        extents.append((header.offset, header.size))
        position += header.size
        previous = header

    rate = options.sample_rate
    if rate is None and first.rate != 0:
        rate = limits.sample_rate(first.rate, f"{path}: rx_rate")
    samples = SampleFile(data, extents, datatype, num_channels)
    overruled = None if datatype == first.datatype else first.datatype
    stream = Stream(samples, rate, list(segments.values()), notes, overruled=overruled)
    return Source(path, "File Meta Sink output", [stream])


def starts_header(data: bytes) -> bool:
    return data[:4] in (b"\x09\x07\x02\x00", b"\x07\x07\x02\x00") and b"\x02\x00\x04strt" in data


def _is_from_radio(header: _Header, previous: _Header) -> bool:
    """Whether a time came from a tag.

    Otherwise the sink repeats the last time (when another tag starts the segment) or adds the
    last segment's length to it (when that was full), so its own times fall behind.
    """
    elapsed_ns = header.time_ns - previous.time_ns
    counted_ns = previous.size // previous.item_bytes * 1e9 / previous.rate if previous.rate else 0
    return elapsed_ns != 0 and abs(elapsed_ns - counted_ns) > 2


def _read_headers(file: Region, data: Region, notes: list[str]) -> Iterator[_Header]:
    """The headers that have samples, with the sizes that the data file really holds."""
    is_inline = file is data
    position = data_end = count = 0
    with reporting_os_errors(file.name, "read"), file.path.open("rb", buffering=0) as opened:
        while position < file.size:
            count += 1
            limits.check_count(count, limits.MAX_ENTRIES, "File Meta headers", file.name)
            try:
                header, length = _read_header(opened.fileno(), position, file.name)
            except ValueError:
                if position == 0:
                    raise InputError(f"{file.name}: its File Meta header is broken") from None
                notes.append(f"{file.name}: read as far as a broken header at byte {position}")
                return
            position += length
            offset = position if is_inline else data_end
            size, left = header.size, max(data.size - offset, 0)
            # A size is filled in when its segment ends, so a killed sink leaves the last at 0.
            if size == 0 and not starts_header(os.pread(opened.fileno(), _FIXED_BYTES, position)):
                size = left
            if size and left:
                yield replace(header, offset=offset, size=min(size, left))
            if size > left:
                notes.append(f"{data.name}: is cut off; read as far as it is whole")
                return
            data_end = offset + size
            if is_inline:
                position = data_end


def _read_header(descriptor: int, position: int, name: Path) -> tuple[_Header, int]:
    """Return the header and its length. Raises ValueError if it cannot be parsed."""
    fields, end = parse_dict(os.pread(descriptor, _FIXED_BYTES, position))
    length = limits.whole_number(fields.get("strt"), f"{name}: strt", end, _MAX_HEADER_BYTES)
    extras = (
        parse_dict(os.pread(descriptor, length - end, position + end))[0] if length > end else {}
    )

    component = _COMPONENTS.get(fields.get("type", -1))
    if component is None:
        raise InputError(f"{name}: File Meta type {fields.get('type')} is not supported")
    datatype = parse_datatype(("c" if fields.get("cplx") else "r") + component, str(name))
    item_bytes = limits.whole_number(fields.get("size"), f"{name}: the item size", 1)
    if item_bytes % datatype.sample_bytes:
        raise InputError(f"{name}: {item_bytes}-byte items cannot hold {datatype.name} samples")
    match fields.get("rx_time"):
        case (int(seconds), float(fraction)) if abs(seconds) + abs(fraction) < _MAX_SECONDS:
            time_ns = seconds * 10**9 + round(fraction * 1e9)
        case _:
            raise InputError(f"{name}: rx_time must be whole seconds and a fraction")
    frequency = extras.get("rx_freq")
    header = _Header(
        datatype,
        item_bytes,
        rate=limits.number(fields.get("rx_rate"), f"{name}: rx_rate", 0),
        time_ns=time_ns,
        frequency=None if frequency is None else limits.number(frequency, f"{name}: rx_freq"),
        offset=0,
        size=limits.whole_number(fields.get("bytes"), f"{name}: the segment size"),
    )
    return header, length
