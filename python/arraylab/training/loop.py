"""The one training loop."""

import logging
import math
import pickle
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import lightning
import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.callbacks import Callback, EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.utils.data import DataLoader

from arraylab._core import usable_cpus
from arraylab.errors import InputError
from arraylab.training import processes
from arraylab.training.batches import EpochSteps, OrderedBatches, RandomBatches
from arraylab.training.recipe import Recipe
from arraylab.training.task import Batch, Examples, Task

MONITOR = "validation_loss"
PLATEAU_EPOCHS, STOPPING_EPOCHS = 10, 30
WARM_UP_STEPS, DECAY_SHARE = 100, 0.7
DIVERGED_GROWTH = 100


class _Learner(lightning.LightningModule):
    first_loss: Tensor

    def __init__(self, task: Task, recipe: Recipe, steps_per_epoch: int) -> None:
        super().__init__()
        self.task, self.recipe, self.steps_per_epoch = task, recipe, steps_per_epoch
        self.automatic_optimization = False  # Lightning steps only one optimiser by itself.
        self.register_buffer("first_loss", torch.ones(()))

    def configure_optimizers(self) -> Any:
        parameters = [p for p in self.task.parameters() if p.requires_grad]
        rate, decay = self.recipe.learning_rate, self.recipe.weight_decay
        if self.recipe.optimiser == "adam":
            adam = torch.optim.Adam(parameters, rate, weight_decay=decay)
            return [adam], [ReduceLROnPlateau(adam, patience=PLATEAU_EPOCHS - 1, threshold=0)]
        matrices = [p for p in parameters if p.ndim == 2]
        rest = [p for p in parameters if p.ndim != 2]
        return [
            torch.optim.Muon(matrices, rate, decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, rate, weight_decay=0, fused=True),
        ]

    def training_step(self, batch: Batch, index: int) -> None:
        step, last = self.current_epoch * self.steps_per_epoch + index, self.recipe.max_steps
        if step >= last:
            return
        self.task.progress = step / last
        loss = self._loss(batch, "train")
        if step == 0:
            self.first_loss.copy_(loss.detach().clamp(min=1))
        if not loss < DIVERGED_GROWTH * self.first_loss:
            raise _diverged(f"at step {step} (loss {loss.item():.3g})")
        self.zero_grad()
        self.manual_backward(loss)
        optimisers = self.optimizers()
        if not isinstance(optimisers, list):
            optimisers.step()
            return
        nn.utils.clip_grad_norm_(self.parameters(), 10, foreach=True)
        warm_up = (step + 1) / min(WARM_UP_STEPS, last / 10)
        scale = min(warm_up, 1, (1 - step / last) / DECAY_SHARE)
        for optimiser in cast(list[torch.optim.Optimizer], optimisers):
            for group in optimiser.param_groups:
                group["lr"] = self.recipe.learning_rate * scale
            optimiser.step()

    def validation_step(self, batch: Batch) -> None:
        self._loss(batch, "validation")

    def on_train_epoch_end(self) -> None:
        loss = self.trainer.callback_metrics[MONITOR]
        if not loss.isfinite():
            raise _diverged(f"in epoch {self.current_epoch} (validation loss {loss.item()})")
        if isinstance(schedule := self.lr_schedulers(), ReduceLROnPlateau):
            schedule.step(loss)

    def _loss(self, batch: Batch, stage: str) -> Tensor:
        parts: dict[str, Tensor] = self.task(batch)
        total = torch.stack(list(parts.values())).sum()
        options: dict[str, Any] = {"on_step": False, "on_epoch": True, "sync_dist": True}
        options["batch_size"] = len(next(iter(batch.values())))
        self.log(f"{stage}_loss", total, prog_bar=True, **options)
        if len(parts) > 1:
            self.log_dict({f"{stage}_{name}": part for name, part in parts.items()}, **options)
        return total


def fit(
    task: Task,
    training: Sequence[Examples],
    validation: Examples,
    recipe: Recipe,
    run: Path,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Trains `task`, resuming from `run` if it can, and leaves it with its best weights."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    one_pass = math.ceil(sum(map(len, training)) / (recipe.batch_size * processes.count()))
    steps_per_epoch = min(recipe.steps_per_epoch or one_pass, recipe.max_steps)
    callbacks = [
        ModelCheckpoint(run, "best", monitor=MONITOR, enable_version_counter=False),
        ModelCheckpoint(run, "last", enable_version_counter=False, save_on_train_epoch_end=True),
        *callbacks,
    ]
    if recipe.optimiser == "adam":
        callbacks.append(EarlyStopping(MONITOR, patience=STOPPING_EPOCHS))
    cuda = torch.cuda.is_available()
    # On a CPU, workers would only take cores from training.
    workers = min(usable_cpus() // processes.count_here(), 8) if cuda else 0
    steps = EpochSteps(steps_per_epoch, processes.rank(), processes.count())
    batches = RandomBatches(training, task, recipe.batch_size, recipe.seed)
    held_out = OrderedBatches(validation, task, recipe.batch_size)
    resume = run / "last.ckpt"
    if resume.exists():
        # Lightning starts to draw batches before it says which epoch it has resumed.
        steps.set_epoch(_read_checkpoint(resume)["epoch"] + 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice on workers and folders
        warnings.filterwarnings("ignore", "Grad strides")  # of axes one element long
        trainer = lightning.Trainer(
            accelerator="cuda" if cuda else "cpu",
            devices=processes.count_here(),
            num_nodes=processes.count() // processes.count_here(),
            # A task may rest some of its weights for part of a run.
            strategy="ddp_find_unused_parameters_true" if processes.count() > 1 else "auto",
            # Left to itself, Lightning would count a SLURM job's tasks as our processes.
            plugins=TorchElasticEnvironment() if processes.count() > 1 else LightningEnvironment(),
            use_distributed_sampler=False,
            max_epochs=math.ceil(recipe.max_steps / steps_per_epoch),
            precision="bf16-mixed" if _has_bf16(cuda) else "32-true",
            callbacks=callbacks,
            logger=CSVLogger(run, "logs", flush_logs_every_n_steps=1),
            num_sanity_val_steps=0,
            enable_model_summary=False,
            enable_progress_bar=sys.stdout.isatty(),
        )
        with _stopping_plainly():
            trainer.fit(
                _Learner(task.train(), recipe, steps_per_epoch),
                DataLoader(batches, None, sampler=steps, num_workers=workers),
                DataLoader(held_out, None, num_workers=workers),
                ckpt_path=resume if resume.exists() else None,
                weights_only=True,
            )
    task.network.load_state_dict(read_weights(run / "best.ckpt"))
    task.cpu().eval()


@contextmanager
def _stopping_plainly() -> Iterator[None]:
    """Lightning answers Ctrl-C and SIGTERM by exiting without a word, the latter as a success."""
    try:
        yield
    except SystemExit as stop:
        print("Stopped. Repeat the command to resume.", file=sys.stderr)
        cause = signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT
        raise SystemExit(128 + cause) from None


def read_weights(checkpoint: Path) -> dict[str, Tensor]:
    prefix, weights = "task.network.", _read_checkpoint(checkpoint)["state_dict"]
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}


def _read_checkpoint(checkpoint: Path) -> dict[str, Any]:
    """Loading never runs code from the file."""
    try:
        contents = torch.load(checkpoint, "cpu", weights_only=True)
        return {"epoch": int(contents["epoch"]), "state_dict": dict(contents["state_dict"])}
    except FileNotFoundError:
        raise InputError(f"{checkpoint}: no such checkpoint; has that run trained?") from None
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError):
        raise InputError(f"{checkpoint}: damaged, or more than plain weights") from None


def _diverged(when: str) -> InputError:
    return InputError(
        f"training diverged {when}; nothing was exported; "
        "try a lower `learning_rate` in a new folder"
    )


def _has_bf16(cuda: bool) -> bool:
    if cuda:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
