"""The compressed format, read with NumPy as docs/codec.md describes it."""

import ctypes
import ctypes.util
import struct
import zlib
from collections import namedtuple

import numpy as np

HEADER = struct.Struct("<8sHHIIfQQddqdIiI")
Header = namedtuple(
    "Header",
    "magic version channels samples frame_bytes finest_step first_sample lost rate frequency "
    "seconds fraction capture gain_microdb reserved",
)
ZSTD = ctypes.CDLL(ctypes.util.find_library("zstd"))


def _zstd(function, data, room, *more):
    out, size = ctypes.create_string_buffer(room), ctypes.c_size_t
    count = function(out, size(room), data, size(len(data)), *more)
    assert count >= 0
    return out.raw[:count]


def records(data):
    """Each record's header, bytes and uncompressed content."""
    while data:
        header = Header(*HEADER.unpack_from(data))
        assert data[84:88] == struct.pack("<I", zlib.crc32(data[:84]))
        whole, data = data[: 88 + header.frame_bytes], data[88 + header.frame_bytes :]
        yield header, whole, _zstd(ZSTD.ZSTD_decompress, whole[88:], 1 << 21)


def forge(header, content, **changes):
    """A record whose checksums hold, whatever it says."""
    frame = _zstd(ZSTD.ZSTD_compress, content, len(content) + 4096, 1)
    start = HEADER.pack(*header._replace(**{"frame_bytes": len(frame), **changes}))
    return start + struct.pack("<I", zlib.crc32(start)) + frame


def _scramble(x):
    x = np.array(x, np.uint32, ndmin=1)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return x ^ x >> 16


def _tile(take):
    kind = int(take(4, 1)[0])
    if kind == 0:
        return np.zeros(64, int)
    bits, section = 2 if kind < 4 else 4, 5 + (kind if kind < 9 else 10 - kind % 2)
    fields = (take(section, 8 * bits) >> np.arange(0, 8, bits)[:, None]).ravel() % 2**bits
    values = fields - (fields >> (bits - 1) << bits)
    for _ in range(max((kind - 7) // 2, 0)):
        values = 2 * values + np.unpackbits(take(5, 8), bitorder="little")
    return values


def _sections(content):
    """A function that takes bytes from a section, and one that says whether all are taken."""
    ends = 64 + np.cumsum(np.frombuffer(content, "<u4", 16), dtype=int)
    places = [64, *ends]

    def take(section, count):
        places[section] += count
        return np.frombuffer(content, np.uint8, count, places[section] - count)

    return take, lambda: places[:-1] == list(ends)


def _row(take):
    return np.hstack([_tile(take).reshape(2, 32) for _ in range(8)])


def _exact(header, take):
    (step,) = take(0, 5)[1:].view("<f4")
    rows = [[1, 1j] @ _row(take) for _ in range(header.channels * -(-header.samples // 256))]
    return step * np.reshape(rows, (header.channels, -1))[:, : header.samples]


def _coefficients(header, content, bands):
    take, is_used_up = _sections(content)
    channels, dithered = header.channels, take(0, 1)[0]
    steps = take(0, 4 * channels).view("<f4")
    high, low = divmod(header.first_sample, 2**32)
    counter = int(_scramble((low + int(_scramble(high)[0])) % 2**32)[0])
    rows = np.zeros((bands, channels, 256), complex)
    for band in rows:
        used, rank = take(1, 2)
        for row in band[:used]:
            values = _row(take)
            bits = _scramble((counter + np.arange(256)) % 2**32)
            counter += 256
            dither = (np.array([bits & 0xFFFF, bits >> 16]) - 32767.5) / 65536 * dithered
            row[:] = [1, 1j] @ (np.where(dither > 0, -values, values) - dither)
        found = [
            take(3, 2 * (channels - k)).view("i1").reshape(-1, 2) @ [1, 1j] for k in range(rank)
        ]
        for k, normal in reversed(list(enumerate(found))):
            normal[0] += np.linalg.norm(normal)
            band[k:] -= 2 * np.outer(normal, normal.conj() @ band[k:]) / np.vdot(normal, normal)
        if used:
            band *= (steps * 2.0 ** (take(2, channels) / -16))[:, None]
    assert is_used_up()
    return rows.swapaxes(0, 1)


def decode_chunk(header, content):
    count = header.samples
    if content[64] == 2:
        return _exact(header, _sections(content)[0])
    bands = next(b for b in (16, 32, 64, 128, 256) if count <= b * (256 if b > 32 else 64))
    k = np.arange(256) + 0.5
    bins = _coefficients(header, content, bands) @ np.cos(np.pi / 256 * np.outer(k, k)) / 128**0.5
    angle = np.pi / 2 * np.sin(np.pi / 4 * (1 + k[:128] / 128)) ** 2
    above, below = bins[..., :128].copy(), np.roll(bins[..., :127:-1], 1, axis=1)
    bins[..., :128] = np.sin(angle) * above - np.cos(angle) * below
    bins[..., :127:-1] = np.roll(np.sin(angle) * below + np.cos(angle) * above, -1, axis=1)
    samples = np.fft.ifft(np.fft.ifftshift(bins.reshape(len(bins), -1), axes=1), norm="ortho")
    return samples[:, (256 * bands - count) // 2 :][:, :count]
