"""Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch.utils.data import Dataset, Sampler

from arraylab.training.task import Example, Examples, Task


class RandomBatches(Dataset[Example]):
    """Each batch comes from one group of like-shaped examples, chosen by its size."""

    def __init__(self, groups: Sequence[Examples], task: Task, batch_size: int, seed: int) -> None:
        self._groups, self._prepare = groups, task.prepare
        self._batch_size, self._seed = batch_size, seed
        sizes = np.array([len(group) for group in groups])
        self._shares = sizes / sizes.sum()

    def __getitem__(self, index: int) -> Example:
        rng = np.random.default_rng([self._seed, index])
        group = self._groups[rng.choice(len(self._groups), p=self._shares)]
        indices = rng.choice(len(group), min(self._batch_size, len(group)), replace=False)
        return self._prepare(rng, group.take(indices), True)


class OrderedBatches(Dataset[Example]):
    """Every example once, masked the same way each time."""

    def __init__(self, examples: Examples, task: Task, batch_size: int) -> None:
        self._examples, self._prepare = examples, task.prepare
        self._batches = np.array_split(np.arange(len(examples)), -(-len(examples) // batch_size))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> Example:
        batch = self._examples.take(self._batches[index])
        return self._prepare(np.random.default_rng(index), batch, False)


class EpochSteps(Sampler[int]):
    """One process's batch numbers for the current epoch."""

    def __init__(self, steps: int, rank: int, processes: int) -> None:
        self._steps, self._rank, self._processes = steps, rank, processes
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[int]:
        first = self._epoch * self._steps
        return (step * self._processes + self._rank for step in range(first, first + self._steps))
