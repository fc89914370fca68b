"""WAV and RF64, as SDR programs write them: each two channels are one antenna's I and Q."""

import re
import struct
from collections.abc import Iterator

from arraylab.errors import InputError
from arraylab.recording.raw_format import Layout
from arraylab.recording.storage import Region

MAX_CHUNKS = 1000
_MAX_CHUNK_READ = 2**16
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_COMPONENTS = {
    (_PCM, 8): "u8",
    (_PCM, 16): "i16",
    (_PCM, 24): "i24",
    (_PCM, 32): "i32",
    (_FLOAT, 32): "f32",
    (_FLOAT, 64): "f64",
}
_PLACEHOLDER = 0x7FFF0000  # A recorder that is killed, or on a pipe, leaves 0 or at least this.


def is_wav(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RF64", b"BW64") and head[8:12] == b"WAVE"


def wav_layout(region: Region) -> Layout:
    chunks: dict[bytes, tuple[int, int | None]] = {}
    for name, offset, size in _chunks(region):
        chunks.setdefault(name, (offset, size))

    def content(name: bytes) -> bytes:
        offset, size = chunks.get(name, (0, 0))
        return region.read(min(size or 0, _MAX_CHUNK_READ), offset)

    form = content(b"fmt ")
    if len(form) < 16 or b"data" not in chunks:
        raise InputError(f"{region.name}: its WAV header is broken or cut off")
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", form)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(form[24:26], "little")
    component = _COMPONENTS.get((encoding, -(-bits // 8) * 8))
    if component is None or not channels:
        raise InputError(f"{region.name}: only WAV files of PCM or floats are read")
    kind, antennas = ("r", channels) if channels % 2 else ("c", channels // 2)
    offset, size = chunks[b"data"]
    return Layout("WAV", kind + component, antennas, offset, size, rate, _centre(content(b"auxi")))


def _chunks(region: Region) -> Iterator[tuple[bytes, int, int | None]]:
    """Each one's name, offset and size."""
    offset, long_size = 12, 0
    for _ in range(MAX_CHUNKS):
        if len(header := region.read(24, offset)) < 8:
            return
        name, size = struct.unpack_from("<4sI", header)
        offset += 8
        if name == b"ds64":
            long_size = int.from_bytes(header[16:], "little")
        elif name == b"data" and long_size:
            size = long_size
        elif name == b"data" and (size == 0 or size >= max(_PLACEHOLDER, region.size)):
            yield name, offset, None
            return
        # A size that wrapped at 4 GiB, or was last written a while ago, ends among the samples.
        following = region.read(4, offset + size + size % 2)
        if name == b"data" and not re.fullmatch(rb"[A-Za-z0-9_ ]{4}|ID3.|TAG.|.{0,3}", following):
            yield name, offset, None
            return
        yield name, offset, size
        offset += size + size % 2


def _centre(auxi: bytes) -> float | None:
    """Its times are not read, since some programs write local ones and some UTC."""
    text = auxi.replace(b"\0", b"")
    if text.removeprefix(b"\xff\xfe").startswith(b"<"):  # SDR Console's is XML, in UTF-16.
        match = re.search(rb'RadioCenterFreq="(\d{1,12})"', text)
        return float(match[1]) if match else None
    return int.from_bytes(auxi[32:36], "little") or None
