from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def read_rows(
    descriptor: int,
    extents: Sequence[tuple[int, int]],
    datatype: str,
    num_channels: int,
    channels: Sequence[int],
    outputs: Sequence[NDArray[np.complex64]],
) -> bool:
    """Fill outputs[k] with channels[k]. False if the file ends first."""

def deinterleave(
    rows: bytes,
    datatype: str,
    num_channels: int,
    channels: Sequence[int],
    outputs: Sequence[NDArray[np.complex64]],
) -> None: ...
def interleave_cf32(channels: Sequence[NDArray[np.complex64]]) -> NDArray[np.float32]: ...
def interleave_ci16(channels: Sequence[NDArray[np.complex64]]) -> NDArray[np.int16]: ...
