"""Running as one of several processes under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from arraylab.errors import InputError


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def count_here() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


@contextmanager
def leader_first() -> Iterator[None]:
    """The first process does the work; the others then find it done."""
    tasks = (
        int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)),
        int(os.environ.get("SLURM_PROCID", 0)) + 1,
    )
    if count() == 1 and max(tasks) > 1:
        raise InputError(
            "srun started several copies, which would overwrite each other's run; start one "
            "task on each node, and use torchrun in it for several processes"
        )
    if count() > 1 and not distributed.is_initialized():
        if cuda := torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        # The others may have to wait for hours while the data is prepared.
        distributed.init_process_group("nccl" if cuda else "gloo", timeout=timedelta(days=1))
    if rank() > 0:
        distributed.barrier()
    yield  # After an error, torchrun stops the others.
    if count() > 1 and rank() == 0:
        distributed.barrier()
