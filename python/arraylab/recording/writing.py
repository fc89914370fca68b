"""Writing new SigMF recordings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arraylab.files import new_file
from arraylab.recording.metadata import DATA, META, dump_metadata, sigmf_file
from arraylab.recording.storage import Samples


def write_sigmf(
    base: Path,
    blocks: Iterable[Samples],
    *,
    datatype: Literal["cf32_le", "ci16_le"],
    sample_rate: float,
    captures: Sequence[Mapping[str, Any]],
    annotations: Sequence[Mapping[str, Any]],
    global_fields: Mapping[str, Any],
    overwrite: bool = False,
) -> Path:
    """Stream [channels, n] blocks to an interleaved pair, and return its metadata file.

    Full scale is 1.0, and integers clip there. The metadata is read after the last block, so
    the caller may add to it while generating.
    """
    encode = _ENCODERS[datatype]
    path = sigmf_file(Path(base), META)
    # Neither file is moved into place until both are whole.
    with (
        new_file(path, overwrite=overwrite) as meta,
        new_file(sigmf_file(path, DATA), overwrite=overwrite) as data,
    ):
        num_channels = None
        with data.open("wb") as file:
            for block in blocks:
                num_channels = num_channels or len(block)
                if block.ndim != 2 or len(block) != num_channels:
                    raise ValueError(f"blocks must be [{num_channels}, n], not {block.shape}")
                file.write(encode(block).data)
        fields = {
            **global_fields,
            "core:datatype": datatype,
            "core:sample_rate": sample_rate,
            "core:num_channels": num_channels or 1,
        }
        document = {
            "global": fields,
            "captures": [dict(capture) for capture in captures] or [{"core:sample_start": 0}],
            "annotations": [dict(annotation) for annotation in annotations],
        }
        meta.write_bytes(dump_metadata(document, path))
    return path


def _as_floats(block: Samples) -> NDArray[np.complex64]:
    return np.stack(list(block.astype("<c8", copy=False)), axis=1)


def _as_shorts(block: Samples) -> NDArray[np.uint32]:
    """Each I and Q pair is one word, which is far quicker to interleave."""
    rows = np.empty(block.shape[::-1], np.uint32)
    for channel, samples in enumerate(block):
        scaled = np.ascontiguousarray(samples, "<c8").view("<f4") * np.float32(2**15)
        np.rint(scaled.clip(-(2**15), 2**15 - 1, out=scaled), out=scaled)
        rows[:, channel] = scaled.astype("<i2").view(np.uint32)
    return rows


_ENCODERS: dict[str, Callable[[Samples], NDArray[Any]]] = {
    "cf32_le": _as_floats,
    "ci16_le": _as_shorts,
}
