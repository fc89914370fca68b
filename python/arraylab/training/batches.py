"""Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch.utils.data import Dataset, Sampler

from arraylab.training.store import Example, Store

Augmentation = Callable[[np.random.Generator, Example], Example]


class RandomBatches(Dataset[Example]):
    """Each batch comes from one store, chosen in proportion to its size."""

    def __init__(
        self, stores: Sequence[Store], batch_size: int, seed: int, augment: Augmentation
    ) -> None:
        self._stores, self._batch_size = stores, batch_size
        self._seed, self._augment = seed, augment
        sizes = np.array([len(store) for store in stores])
        self._shares = sizes / sizes.sum()

    def __getitem__(self, step: int) -> Example:
        rng = np.random.default_rng([self._seed, step])
        store = self._stores[rng.choice(len(self._stores), p=self._shares)]
        indices = rng.choice(len(store), min(self._batch_size, len(store)), replace=False)
        return self._augment(rng, store.take(indices))


class OrderedBatches(Dataset[Example]):
    """Every example of a store once."""

    def __init__(self, store: Store, batch_size: int) -> None:
        self._store = store
        self._batches = np.array_split(np.arange(len(store)), -(-len(store) // batch_size))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> Example:
        return self._store.take(self._batches[index])


class EpochSteps(Sampler[int]):
    """The step numbers of the current epoch."""

    def __init__(self, steps: int) -> None:
        self._steps, self._epoch = steps, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._epoch * self._steps, (self._epoch + 1) * self._steps))
