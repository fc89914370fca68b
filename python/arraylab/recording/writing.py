"""Writing new SigMF recordings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arraylab._core.samples import interleave_cf32, interleave_ci16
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
    encoders: dict[str, Callable[[Sequence[Samples]], NDArray[Any]]]
    encoders = {"cf32_le": interleave_cf32, "ci16_le": interleave_ci16}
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
                file.write(encoders[datatype](list(np.asarray(block, np.complex64))).data)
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
