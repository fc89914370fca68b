from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAGIC: bytes
HEADER_BYTES: int
CHUNK_SAMPLES: int

class Refused(Exception): ...

class Position:
    first_sample: int
    lost: int
    sample_rate: float
    frequency: float
    seconds: int
    fraction: float
    capture: int
    gain_db: float | None

class Header:
    channels: int
    samples: int
    frame_bytes: int
    finest_step: float
    position: Position

class Settings:
    margin_db: float
    floor_in_steps: float
    def __init__(self, keep: str, margin_db: float | None, passband: float, /) -> None: ...

class Encoder:
    def __init__(self, settings: Settings, input_step: float, /) -> None: ...
    def encode(
        self, antennas: Sequence[NDArray[np.complex64]], position: Position, /
    ) -> tuple[bytes, list[float], list[float], int]:
        """The record, 16 floors and 16 errors as powers, and the count of unusable samples."""

def find_header(data: bytes, /) -> tuple[int, Header] | None: ...
def metadata_record(text: bytes, /) -> bytes: ...
def metadata_text(frame: bytes, /) -> bytes | None: ...
def decode(
    header: Header, frame: bytes, antennas: Sequence[NDArray[np.complex64] | None]
) -> bool: ...
def decode_interleaved(
    header: Header, frame: bytes, out: NDArray[np.float32] | NDArray[np.int16], fill: float
) -> bool: ...
