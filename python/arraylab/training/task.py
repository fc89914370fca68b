"""What the training loop needs from a task."""

from typing import Protocol

import numpy as np
from torch import Tensor, nn

from arraylab.arrays import Floats, Integers

Example = dict[str, Floats]  # or a batch of them
Batch = dict[str, Tensor]
Losses = dict[str, Tensor]  # They are summed.
Panels = dict[str, Floats | dict[str, Floats]]  # titles, each with an image or named curves


class Examples(Protocol):
    def __len__(self) -> int: ...

    def take(self, indices: Integers) -> Example: ...


class Task(nn.Module):
    """A network, and how to turn a batch into losses. `network.encoder` is what transfers."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.progress = 0.0  # the share of the steps that the loop has taken

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        """Masks or augments a batch. All of a task's randomness comes from `rng`."""
        return batch

    def panels(self, batch: Batch) -> Panels:
        """Shows what the network makes of the batch's first example."""
        raise NotImplementedError

    def train(self, mode: bool = True) -> "Task":
        super().train(mode)
        encoder = self.network.get_submodule("encoder")
        if not any(parameter.requires_grad for parameter in encoder.parameters()):
            encoder.eval()  # Frozen means its batch statistics too.
        return self
