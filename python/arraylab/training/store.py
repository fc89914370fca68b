"""Examples kept on disk, so that a data set may be larger than memory."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rich.progress import track
from torch.utils.data import DataLoader

from arraylab._core import usable_cpus
from arraylab.arrays import Floats, Integers
from arraylab.files import new_file
from arraylab.training.task import Example

MAX_BANDS = 256
FEWEST_JOBS_FOR_WORKERS = 200


def padded_bands(bands: Floats) -> Floats:
    """[MAX_BANDS, 2]. Unused rows have no width."""
    padded = np.zeros((MAX_BANDS, 2), np.float32)
    padded[: len(bands)] = bands[:MAX_BANDS]
    return padded


class Store:
    """Examples of one shape, as a memory-mapped NumPy file of records."""

    def __init__(self, path: Path) -> None:
        self._records = np.load(path, mmap_mode="r")

    def __len__(self) -> int:
        return len(self._records)

    def take(self, indices: Integers) -> Example:
        return {name: self._records[name][indices] for name in self._records.dtype.names}


def build_store(path: Path, jobs: Sequence[Callable[[], Example]]) -> Store:
    """Runs each job once. A store that is already there is used as it is."""
    if not path.exists():
        layout = [(name, array.dtype, array.shape) for name, array in jobs[0]().items()]
        workers = usable_cpus() if len(jobs) > FEWEST_JOBS_FOR_WORKERS else 0
        loader = DataLoader(jobs, None, collate_fn=_run, num_workers=workers)  # type: ignore[arg-type, var-annotated]
        # Not through a memory map, where a full disk would be a crash and not an error.
        with new_file(path) as partial, partial.open("wb") as file:
            header = {
                "descr": np.dtype(layout).descr,
                "fortran_order": False,
                "shape": (len(jobs),),
            }
            np.lib.format.write_array_header_1_0(file, header)
            for example in track(loader, f"Preparing {path.stem}", disable=not sys.stdout.isatty()):
                file.write(np.array(tuple(example.values()), layout).tobytes())
    return Store(path)


def _run(job: Callable[[], Example]) -> Example:
    return job()
