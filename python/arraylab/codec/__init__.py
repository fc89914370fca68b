"""Lossy compression of array recordings. docs/compressing.md describes it."""

from arraylab.codec.compressing import Report, Settings, compress, encode
from arraylab.codec.decompressing import Restored, decode, decompress, open_compressed

__all__ = [
    "Report",
    "Restored",
    "Settings",
    "compress",
    "decode",
    "decompress",
    "encode",
    "open_compressed",
]
