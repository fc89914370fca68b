"""Writes networks as self-describing ONNX files, each checked against torch."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from arraylab import model_card as cards
from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.frame import FrameShape
from arraylab.model import Runner
from arraylab.model_card import CodeCard, ModelCard
from arraylab.networks.fast import FastDetector, FastEmbedding, FastHead
from arraylab.networks.paper import PaperNetwork
from arraylab.training.detection import DetectionTask
from arraylab.training.recipe import Design
from arraylab.training.task import Examples, Task

DETECTOR_OUTPUTS = ("proposals", "floor")
TOLERANCE = 1e-3  # of an output's largest value
# Weights are larger than this, so they keep their names, and a model can be fine-tuned.
LARGEST_FOLDED_CONSTANT = 16


def export_pretrained(task: Task, examples: Examples, design: Design, run: Path) -> Path:
    """The file that is returned is written last, so it marks a finished run."""
    frames = _two_inputs(examples)
    encoder, card = _encoder(task.network, design)
    if isinstance(task.network, PaperNetwork):
        painter = replace(card, task=cards.INPAINT)
        export_network(task.network, frames, ["frames"], painter, run / "inpainter.onnx")
    return export_network(encoder, frames, ["embedding"], card, run / "encoder.onnx")


def export_finetuned(task: Task, examples: Examples, design: Design, run: Path) -> Path:
    """The whole model, after its two halves."""
    frames, network = _two_inputs(examples), task.network
    encoder, card = _encoder(network, design)
    export_network(encoder, frames, ["embedding"], card, run / "encoder.onnx")
    with torch.no_grad():
        embeddings = encoder(frames).contiguous()
    if isinstance(task, DetectionTask):
        card = replace(card, task=cards.DETECT, front_end=cards.EMBEDDING)
        head = FastHead(task.network, design.shape.fft_size)
        export_network(head, embeddings, DETECTOR_OUTPUTS, card, run / "head.onnx")
        threshold = task.best_threshold(examples, design.shape.fft_size)
        return export_detector(task, examples, design.shape, threshold, run / "model.onnx")
    card = replace(card, task=cards.BANDWIDTH)
    head_card = replace(card, front_end=cards.EMBEDDING)
    export_network(
        network.get_submodule("head"), embeddings, ["widths"], head_card, run / "head.onnx"
    )
    return export_network(network, frames, ["widths"], card, run / "model.onnx")


def export_detector(
    task: DetectionTask, held_out: Examples, shape: FrameShape, threshold: float, path: Path
) -> Path:
    card = ModelCard(cards.DETECT, cards.COVARIANCE, None, shape, True, threshold)
    # Tracing on a band too narrow to fill every level would fix the graph to that size.
    features = _two_inputs(held_out).repeat(1, 1, -(-FrameShape.fft_size // shape.fft_size))
    return export_network(task.network, features, DETECTOR_OUTPUTS, card, path)


def _encoder(network: nn.Module, design: Design) -> tuple[nn.Module, ModelCard]:
    if isinstance(network, FastDetector):
        card = ModelCard(cards.EMBED, cards.COVARIANCE, None, design.shape, False)
        return FastEmbedding(network), card
    card = ModelCard(cards.EMBED, cards.STFT, design.antennas, design.shape, False)
    return network.get_submodule("encoder"), card


def _two_inputs(examples: Examples) -> Tensor:
    """Two, because tracing with one would fix the batch size."""
    batch = examples.take(np.array([0, len(examples) - 1]))
    return torch.from_numpy(next(iter(batch.values()))).float()


def export_network(
    network: nn.Module,
    example: Tensor,
    outputs: Sequence[str],
    card: ModelCard | CodeCard,
    path: Path,
) -> Path:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    axes: dict[int, object] = {0: torch.export.Dim.DYNAMIC}
    if isinstance(card, ModelCard) and card.any_shape:
        axes[example.ndim - 1] = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["input"],
            output_names=list(outputs),
            dynamic_shapes=(axes,),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    onnxscript.optimizer.optimize_ir(program.model, input_size_limit=LARGEST_FOLDED_CONSTANT)
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, which hold the exporting machine's paths
    program.model.metadata_props.update(card.to_metadata())
    with new_file(path, overwrite=True) as partial, torch.no_grad():
        program.save(partial, external_data=False)
        expected = network(example)
        expected = expected if isinstance(expected, tuple) else (expected,)
        for ours, theirs in zip(expected, Runner(partial).run(example.numpy()), strict=True):
            errors = np.abs(theirs - ours.numpy()).reshape(len(ours), -1).max(axis=1)
            # A quantiser may round a tie the other way, in the odd example.
            error = np.median(errors) if card.task == cards.ENCODE else errors.max()
            if not error <= TOLERANCE * ours.abs().max().item():
                raise InputError(f"{path}: not written: it differs from torch by {error:.3g}")
    return path
