"""SDRangel's .sdriq files."""

import struct
import zlib

from arraylab.errors import InputError
from arraylab.recording.raw_format import Layout
from arraylab.recording.storage import Region

_HEADER = struct.Struct("<IQQI4xI")  # rate, centre, time, bits a part, and a CRC of those
_MAX_SECONDS = 2**33


def is_sdriq(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[-1] == zlib.crc32(head[:28])


def sdriq_layout(region: Region) -> Layout:
    header = region.read(_HEADER.size)
    rate, frequency, time, bits, _ = _HEADER.unpack(header)
    if bits not in (16, 24):
        raise InputError(f"{region.name}: has {bits}-bit samples; SDRangel writes 16 or 24")
    time_ms = time * 1000 if time < _MAX_SECONDS else time  # Older versions count seconds.
    return Layout(
        "SDRangel recording",
        "ci16_le" if bits == 16 else "ci32_le",
        offset=_HEADER.size,
        sample_rate=rate,
        frequency=frequency,
        time_ns=time_ms * 10**6 if 0 < time_ms < _MAX_SECONDS * 1000 else None,
        gain=1 if bits == 16 else 256,
    )
