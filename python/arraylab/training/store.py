"""Examples kept on disk, so that a data set may be larger than memory."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from rich.progress import track
from torch.utils.data import DataLoader

from arraylab._core import usable_cpus
from arraylab.arrays import Floats, Integers
from arraylab.files import reporting_os_errors
from arraylab.training.task import Example

MAX_BANDS = 256
MIN_JOBS_FOR_WORKERS = 200


def padded_bands(bands: Floats, rows: int = MAX_BANDS) -> Floats:
    """Bands, or a value for each, followed by zeros up to so many rows."""
    padded = np.zeros((rows, *bands.shape[1:]), np.float32)
    padded[: len(bands)] = bands[:rows]
    return padded


class Store:
    """Examples of one shape, as a memory-mapped NumPy file of records."""

    def __init__(self, path: Path) -> None:
        self._records = np.load(path, mmap_mode="r")

    def __len__(self) -> int:
        return len(self._records)

    def take(self, indices: Integers) -> Example:
        return {name: self._records[name][indices] for name in self._records.dtype.names}


Job = Callable[[], Mapping[str, Sequence[Example]]]  # It gives some examples of each kind.


def build_stores(folder: Path, jobs: Sequence[Job]) -> dict[str, Store]:
    """Runs each job once, and keeps each kind in a file. A whole folder is used as it is."""
    done = folder / "complete"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        workers = usable_cpus() if len(jobs) > MIN_JOBS_FOR_WORKERS else 0
        loader = DataLoader(jobs, None, collate_fn=_run, num_workers=workers)  # type: ignore[arg-type, var-annotated]
        with ExitStack() as stack, reporting_os_errors(folder, "write"):
            writers: dict[str, _Writer] = {}
            for made in track(loader, f"Preparing {folder.name}", disable=not sys.stdout.isatty()):
                for kind, records in made.items():
                    if kind not in writers:
                        file = stack.enter_context((folder / f"{kind}.npy").open("wb"))
                        writers[kind] = _Writer(file)
                    writers[kind].append(records)
        done.touch()
    return {path.stem: Store(path) for path in sorted(folder.glob("*.npy"))}


def build_store(folder: Path, jobs: Sequence[Callable[[], Example]]) -> Store:
    """For jobs that give one example each."""
    return build_stores(folder, [partial(_alone, job) for job in jobs])["examples"]


class _Writer:
    """Not through a memory map, where a full disk would be a crash and not an error."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._count = file, 0

    def append(self, records: NDArray[np.void]) -> None:
        self._count += len(records)
        header = {"descr": records.dtype.descr, "fortran_order": False, "shape": (self._count,)}
        self._file.seek(0)  # NumPy leaves room in the header for the count to grow.
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(0, os.SEEK_END)
        self._file.write(records.tobytes())


def _alone(job: Callable[[], Example]) -> dict[str, list[Example]]:
    return {"examples": [job()]}


def _run(job: Job) -> dict[str, NDArray[np.void]]:
    return {
        kind: np.array(
            [tuple(example.values()) for example in examples],
            [(name, array.dtype, array.shape) for name, array in examples[0].items()],
        )
        for kind, examples in job().items()
        if examples
    }
