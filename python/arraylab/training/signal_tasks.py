"""What the signal encoder learns from. An example is several views of one source."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arraylab.embedding.encoder import MODULATION_SIZE
from arraylab.training.networks.signal import SignalNetwork
from arraylab.training.task import Batch, Example, Losses, Panels, Task

KIND_TEMPERATURE, SOURCE_TEMPERATURE = 0.1, 0.08
NEIGHBOURS, NEIGHBOUR_TEMPERATURE = 4, 0.2


def info_nce(embeddings: Tensor, temperature: float) -> Tensor:
    """Of [sources, views, values]: each view must pick out the others of its own source."""
    sources, views, _ = embeddings.shape
    flat = functional.normalize(embeddings.flatten(0, 1))
    logits = (flat @ flat.T).float() / temperature
    owner = torch.arange(sources, device=flat.device).repeat_interleave(views)
    itself = torch.eye(len(flat), dtype=torch.bool, device=flat.device)
    chances = logits.masked_fill(itself, -1e4).log_softmax(1)
    return -chances[(owner[:, None] == owner) & ~itself].mean()


class SignalTask(Task):
    network: SignalNetwork

    def embed(self, batch: Batch) -> Tensor:
        """[sources, views, values]"""
        views = batch["views"].float()
        return self.network.encoder(views.flatten(0, 1)).unflatten(0, views.shape[:2])

    def panels(self, batch: Batch) -> Panels:
        first, second = self.embed(batch)[0, :2].numpy()
        return {
            "A signal's views": batch["views"][0, 0].float().numpy(),
            "Its embedding": {"one view": first, "another": second},
        }


class KindsTask(SignalTask):
    """One part of the embedding must tell the kind and its family, and the other the source."""

    families: Tensor

    def __init__(self, families: list[int]) -> None:
        """With each kind's family."""
        super().__init__(SignalNetwork(len(families)))
        self.register_buffer("families", torch.tensor(families))

    def forward(self, batch: Batch) -> Losses:
        embeddings = self.embed(batch)
        kinds = batch["kind"].long().repeat_interleave(embeddings.shape[1])
        with torch.autocast(embeddings.device.type, enabled=False):
            directions = functional.normalize(self.network.directions.view(-1, MODULATION_SIZE))
            found = functional.normalize(embeddings.flatten(0, 1)[:, :MODULATION_SIZE])
            chances = (found @ directions.T / KIND_TEMPERATURE).log_softmax(1)
            related = self.families[kinds, None] == self.families
            return {
                "kind": 2 * functional.nll_loss(chances, kinds),
                "family": -chances.masked_fill(~related, -1e4).logsumexp(1).mean(),
                "source": info_nce(embeddings[..., MODULATION_SIZE:], SOURCE_TEMPERATURE),
            }


class ContrastiveTask(SignalTask):
    """SimCLR: two views of one signal must pick each other out from among the batch's."""

    def __init__(self) -> None:
        super().__init__(SignalNetwork())

    def prepare(self, rng: np.random.Generator, batch: Example, training: bool) -> Example:
        count, views = batch["views"].shape[:2]
        pairs = rng.random((count, views)).argsort(axis=1)[:, :2]
        return {"views": batch["views"][np.arange(count)[:, None], pairs]}

    def forward(self, batch: Batch) -> Losses:
        return {"source": info_nce(self.embed(batch), SOURCE_TEMPERATURE)}


class NeighboursTask(ContrastiveTask):
    """NNCLR: a view must also pick out the signals that are nearest to its fellow view.

    Those are mostly of its own kind, so the first part gathers kinds, while the second still tells
    signals apart.
    """

    def forward(self, batch: Batch) -> Losses:
        embeddings = self.embed(batch)
        count = len(embeddings)
        with torch.autocast(embeddings.device.type, enabled=False):
            whole = embeddings.detach().mean(1)
            nearest = (whole @ whole.T).topk(min(NEIGHBOURS + 1, count)).indices
            first, second = functional.normalize(embeddings[..., :MODULATION_SIZE], dim=2).unbind(1)
            logits = first @ second.T / NEIGHBOUR_TEMPERATURE
            chances = (logits.log_softmax(1) + logits.T.log_softmax(1)) / 2
            return {
                "neighbours": -chances.gather(1, nearest).mean(),
                "source": info_nce(embeddings[..., MODULATION_SIZE:], SOURCE_TEMPERATURE),
            }


OBJECTIVES = {"neighbours": NeighboursTask, "contrastive": ContrastiveTask}
