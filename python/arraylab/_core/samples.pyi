from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

class OpenSampleFile:
    def __init__(self, name: bytes, file: Any, offsets: array[int], positions: array[int]) -> None:
        """`file` has a `descriptor`. See core/samples/sample_file.h for the rest."""

    def read_bytes(self, position: int, size: int) -> bytearray: ...

class FileReader:
    """Some antennas of one file or several. The detector's engine reads it without the GIL."""

    def add(
        self,
        source: OpenSampleFile,
        datatype: str,
        num_channels: int,
        gain: float,
        channels: Sequence[int],
        places: Sequence[int],
        /,
    ) -> None:
        """The file's channel `channels[k]` goes to output `places[k]`."""

    def read_into(self, start: int, outputs: Sequence[NDArray[np.complex64]]) -> None: ...
    def __call__(self, frame: Any, room: NDArray[np.complex64]) -> list[NDArray[np.complex64]]:
        """Fills the room's rows from `frame.start` on."""

def deinterleave(
    rows: bytes,
    datatype: str,
    num_channels: int,
    channels: Sequence[int],
    outputs: Sequence[NDArray[np.complex64]],
) -> None: ...
def interleave_cf32(channels: Sequence[NDArray[np.complex64]]) -> NDArray[np.float32]: ...
def interleave_ci16(channels: Sequence[NDArray[np.complex64]]) -> NDArray[np.int16]: ...
