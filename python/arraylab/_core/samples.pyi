from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def decode(
    descriptor: int,
    extents: Sequence[tuple[int, int]],
    component: str,
    is_complex: bool,
    swap_bytes: bool,
    num_channels: int,
    channels: Sequence[int],
    outputs: Sequence[NDArray[np.complex64]],
) -> bool: ...
