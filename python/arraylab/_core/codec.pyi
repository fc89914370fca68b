from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAGIC: bytes
HEADER_BYTES: int
CHUNK_SAMPLES: int
HIDDEN_SNR_DB: int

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

class AntennaReport:
    silent: bool
    floor: float
    noise: float
    error: float

class ChunkReport:
    antennas: list[AntennaReport]
    exact: bool
    unusable: int

class Encoder:
    def __init__(self, settings: Settings, input_step: float, is_real: bool, /) -> None: ...
    def encode(
        self, antennas: Sequence[NDArray[np.complex64]], position: Position, /
    ) -> tuple[bytes, ChunkReport]: ...

def find_header(data: bytes, /) -> tuple[int, Header] | None: ...
def metadata_record(text: bytes, /) -> bytes: ...
def metadata_text(frame: bytes, /) -> bytes | None: ...
def decode(
    header: Header, frame: bytes, antennas: Sequence[NDArray[np.complex64] | None], fill: float = 0
) -> bool: ...
def decode_interleaved(
    header: Header, frame: bytes, out: NDArray[np.float32] | NDArray[np.int16], fill: float
) -> bool: ...
