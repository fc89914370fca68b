"""Lossy compression of array recordings. docs/compressing.md describes it."""

from arraylab.codec.compressing import Report, Settings, compress, encode
from arraylab.codec.decompressing import Restored, decode, decompress, open_compressed
from arraylab.codec.filling import for_detection

__all__ = [
    "Report",
    "Restored",
    "Settings",
    "compress",
    "decode",
    "decompress",
    "encode",
    "for_detection",
    "open_compressed",
]
