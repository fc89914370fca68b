"""The one training loop. A task is a module that turns a batch into named losses."""

import logging
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader

from arraylab.errors import InputError
from arraylab.training.batches import Augmentation, EpochSteps, OrderedBatches, RandomBatches
from arraylab.training.recipe import Recipe
from arraylab.training.store import Store


class _Learner(lightning.LightningModule):
    def __init__(self, task: nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.task, self.recipe = task, recipe
        self.automatic_optimization = False  # Lightning steps only one optimiser by itself.

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon for the matrices, and AdamW for the rest."""
        parameters = list(self.task.parameters())
        muon = torch.optim.Muon(
            [p for p in parameters if p.ndim == 2],
            weight_decay=self.recipe.weight_decay,
            adjust_lr_fn="match_rms_adamw",
        )
        rest = [p for p in parameters if p.ndim != 2]
        return [muon, torch.optim.AdamW(rest, weight_decay=0, fused=True)]

    def training_step(self, batch: dict[str, Tensor], index: int) -> None:
        step = self.current_epoch * self.recipe.steps_per_epoch + index
        loss = self._loss(batch, "train")
        if not loss.isfinite():
            raise InputError(f"training diverged at step {step}; lower the learning rate")
        self.zero_grad()
        self.manual_backward(loss)
        nn.utils.clip_grad_norm_(self.parameters(), 10, foreach=True)
        progress = step / self.recipe.steps
        warm_up_and_decay = min((step + 1) / 100, 1, max(1 - progress, 0) / 0.7)
        for optimiser in cast(list[torch.optim.Optimizer], self.optimizers()):
            for group in optimiser.param_groups:
                group["lr"] = self.recipe.learning_rate * warm_up_and_decay
            optimiser.step()

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        self._loss(batch, "validation")

    def _loss(self, batch: dict[str, Tensor], stage: str) -> Tensor:
        parts: dict[str, Tensor] = self.task(batch)
        total = torch.stack(list(parts.values())).sum()
        options: dict[str, Any] = {"on_step": False, "on_epoch": True}
        options["batch_size"] = len(next(iter(batch.values())))
        self.log(f"{stage}_loss", total, prog_bar=True, **options)
        self.log_dict({f"{stage}_{name}": part for name, part in parts.items()}, **options)
        return total


def fit(
    task: nn.Module,
    training: Sequence[Store],
    validation: Store,
    augment: Augmentation,
    recipe: Recipe,
    run: Path,
) -> None:
    """Trains `task`, resuming from `run` if it can, and leaves it with its best weights."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    best = ModelCheckpoint(run, "best", monitor="validation_loss", enable_version_counter=False)
    last = ModelCheckpoint(run, "last", enable_version_counter=False)
    trainer = lightning.Trainer(
        max_epochs=math.ceil(recipe.steps / recipe.steps_per_epoch),
        precision="bf16-mixed" if _has_bf16() else "32-true",
        callbacks=[best, last],
        logger=CSVLogger(run, "logs"),
        num_sanity_val_steps=0,
        enable_model_summary=False,
    )
    batches = RandomBatches(training, recipe.batch_size, recipe.seed, augment)
    resume = run / "last.ckpt"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # Advice on workers and folders.
        trainer.fit(
            _Learner(task, recipe),
            DataLoader(batches, None, sampler=EpochSteps(recipe.steps_per_epoch)),
            DataLoader(OrderedBatches(validation, recipe.batch_size), None),
            ckpt_path=resume if resume.exists() else None,
            weights_only=True,
        )
    weights = torch.load(run / "best.ckpt", "cpu", weights_only=True)["state_dict"]
    task.load_state_dict({name.removeprefix("task."): value for name, value in weights.items()})


def _has_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported()
    return torch.cpu._is_avx512_bf16_supported()
