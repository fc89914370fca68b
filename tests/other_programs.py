"""Files as other programs save them, built without the project's code."""

import struct
import zlib

import numpy as np

from flowgraphs import flat_signal, noise

SIGNAL = (noise(0, 1 << 14) + flat_signal(1, 1, 1 << 14, 0.15, 0.25, 20)[0]) / 40


def stored(dtype, samples=SIGNAL, bits=None):
    """I and Q by turns, with integers at full scale for 1.0."""
    parts, dtype = np.ascontiguousarray(samples).view("f4").astype(float), np.dtype(dtype)
    if dtype.kind != "f":
        parts = np.rint((parts + (dtype.kind == "u")) * 2 ** ((bits or 8 * dtype.itemsize) - 1))
    return parts.astype(dtype).tobytes()


def chunk(name, content, size=None):
    size = len(content) if size is None else size
    return name + struct.pack("<I", size) + content + bytes(len(content) % 2)


def wav(data, encoding=1, bits=16, channels=2, before=b"", after=b"", size=None, rf64=False):
    row = channels * bits // 8
    form = struct.pack("<HHIIHH", encoding, channels, 2_000_000, 2_000_000 * row, row, bits)
    if encoding == 0xFFFE:
        form += struct.pack("<HHIH14x", 22, bits, 3, 1)
    body = chunk(b"fmt ", form) + before + chunk(b"data", data, 2**32 - 1 if rf64 else size) + after
    if rf64:
        sizes = struct.pack("<QQQI", len(body) + 40, len(data), len(data) // row, 0)
        return b"RF64\xff\xff\xff\xffWAVE" + chunk(b"ds64", sizes) + body
    return chunk(b"RIFF", b"WAVE" + body)


def auxi(frequency):
    return chunk(b"auxi", struct.pack("<32xII124x", frequency, 2_000_000))


def blue(data, code=b"CI", order="<", keywords=b"", frequency=None, detached=False, kind=1000):
    header, extended = bytearray(512), b""
    if frequency:
        extended = struct.pack(f"{order}ihbc8s8s", 24, 16, 4, b"A", b"a remark", b"NOTE")
        extended += struct.pack(f"{order}ihbcd8s", 24, 16, 7, b"D", frequency, b"RF_FREQ")
    header[:12] = b"BLUE" + 2 * (b"EEEI" if order == "<" else b"IEEE")
    body = b"" if detached else data + bytes(-len(data) % 512)
    where = (1 + len(body) // 512, len(extended), 0 if detached else 512, len(data))
    struct.pack_into(f"{order}i8xiiddi2s", header, 12, detached, *where, kind, code)
    struct.pack_into(f"{order}d", header, 56, 631_152_000 + 1_700_000_000.25)
    struct.pack_into(f"{order}i92sdd", header, 160, len(keywords), keywords, 0, 1 / 2e6)
    return bytes(header) + body + extended


def sdriq(bits, time=1_700_000_000_250):
    header = struct.pack("<IQQII", 2_000_000, 433_000_000, time, bits, 0)
    data = stored("<i2") if bits == 16 else stored("<i4", bits=24)
    return header + struct.pack("<I", zlib.crc32(header)) + data


def kraken_frame(samples, index=0, kind=0, frequency=433_000_000):
    fields = (0x2BF7B95A, kind, b"kraken5", 0, len(samples), 0, frequency, 4_000_000, 2_000_000)
    fields += (samples.shape[1], 1_700_000_000_250 + 7 * index, 0, index, 0, 3, 32, 0)
    return struct.pack("II16sIIIQQQIQIIQIII", *fields).ljust(1024, b"\0") + samples.tobytes()
