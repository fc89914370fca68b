"""Writes networks as self-describing ONNX files, each checked against torch."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from arraylab import model_card as cards
from arraylab._core.detect import TIMING_ROWS, TIMING_STEPS, ZOOM_BINS, ZOOM_ROWS
from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.model import Runner
from arraylab.model_card import CodeCard, ModelCard
from arraylab.spectral.features import CELL_BINS, FEATURE_ROWS
from arraylab.spectral.frame import FrameShape
from arraylab.training.detection import DetectionTask
from arraylab.training.networks.bursts import TimingNetwork, ZoomNetwork
from arraylab.training.networks.fast import FastDetector, FastEmbedding, FastHead
from arraylab.training.networks.paper import PaperNetwork
from arraylab.training.recipe import Design
from arraylab.training.task import Examples, Task

DETECTOR_OUTPUTS = ("proposals", "floor")
TOLERANCE = 1e-3  # of an output's largest value
# Weights are larger than this, so they keep their names, and a model can be fine-tuned.
LARGEST_FOLDED_CONSTANT = 16


def export_pretrained(task: Task, examples: Examples, design: Design, run: Path) -> Path:
    """The file that is returned is written last, so it marks a finished run."""
    frames = _two_inputs(task, examples)
    encoder, card = _encoder(task.network, design)
    if isinstance(task.network, PaperNetwork):
        painter = replace(card, task=cards.INPAINT)
        export_network(task.network, frames, ["frames"], painter, run / "inpainter.onnx")
    return export_network(encoder, frames, ["embedding"], card, run / "encoder.onnx")


def export_finetuned(task: Task, examples: Examples, design: Design, run: Path) -> Path:
    """The two halves, and then the paper's whole model. The fast one has more to learn."""
    frames, network = _two_inputs(task, examples), task.network
    encoder, card = _encoder(network, design)
    export_network(encoder, frames, ["embedding"], card, run / "encoder.onnx")
    with torch.no_grad():
        embeddings = encoder(frames).contiguous()
    if isinstance(task, DetectionTask):
        card = replace(card, task=cards.DETECT, front_end=cards.EMBEDDING)
        head = FastHead(task.network, design.shape.fft_size)
        export_network(head, embeddings, DETECTOR_OUTPUTS, card, run / "head.onnx")
        return run / "head.onnx"
    card = replace(card, task=cards.BANDWIDTH)
    head_card = replace(card, front_end=cards.EMBEDDING)
    export_network(
        network.get_submodule("head"), embeddings, ["widths"], head_card, run / "head.onnx"
    )
    return export_network(network, frames, ["widths"], card, run / "model.onnx")


def export_detector(
    bands: FastDetector,
    timing: TimingNetwork,
    zoom: ZoomNetwork,
    shape: FrameShape,
    threshold: float,
    path: Path,
) -> Path:
    """One file, which carries the two small networks in its metadata."""

    def example(rows: int, columns: int) -> Tensor:
        return torch.rand(2, rows, columns, generator=torch.Generator().manual_seed(0))

    parts = {
        cards.TIMING: _to_onnx(
            timing, example(TIMING_ROWS, 2 * TIMING_STEPS), ["probabilities"], {}, True
        ),
        cards.ZOOM: _to_onnx(zoom, example(ZOOM_ROWS, ZOOM_BINS), ["verdict", "proposals"], {}),
    }
    card = ModelCard(cards.DETECT, cards.COVARIANCE, None, shape, True, threshold)
    metadata = card.to_metadata() | cards.parts_metadata(parts)
    # Tracing on a band too narrow to fill every level would fix the graph to that size.
    outputs = (*DETECTOR_OUTPUTS, "steadiness")[: 2 + (bands.rows > FEATURE_ROWS)]
    features = example(bands.rows, FrameShape.fft_size // CELL_BINS)
    return _save(_to_onnx(bands, features, outputs, metadata, any_length=True), path)


def export_signal_encoder(encoder: nn.Module, examples: Examples, path: Path) -> Path:
    views = torch.from_numpy(examples.take(np.array([0]))["views"][0]).float()
    metadata = cards.task_metadata(cards.EMBED_SIGNAL)
    return _save(_to_onnx(encoder, views, ["embedding"], metadata), path)


def _encoder(network: nn.Module, design: Design) -> tuple[nn.Module, ModelCard]:
    if isinstance(network, FastDetector):
        card = ModelCard(cards.EMBED, cards.COVARIANCE, None, design.shape, False)
        return FastEmbedding(network), card
    card = ModelCard(cards.EMBED, cards.STFT, design.antennas, design.shape, False)
    return network.get_submodule("encoder"), card


def _two_inputs(task: Task, examples: Examples) -> Tensor:
    """Two, because tracing with one would fix the batch size."""
    batch = examples.take(np.array([0, len(examples) - 1]))
    inputs = torch.from_numpy(next(iter(batch.values()))).float()
    # An encoder is fed by `spatial_covariance`, which has no rows for bursts.
    return inputs[:, :FEATURE_ROWS].contiguous() if isinstance(task, DetectionTask) else inputs


def export_network(
    network: nn.Module,
    example: Tensor,
    outputs: Sequence[str],
    card: ModelCard | CodeCard,
    path: Path,
) -> Path:
    # A quantiser may round a tie the other way, in the odd example.
    summary = np.median if card.task == cards.ENCODE else np.max
    return _save(_to_onnx(network, example, outputs, card.to_metadata(), summary=summary), path)


def _save(contents: bytes, path: Path) -> Path:
    with new_file(path, overwrite=True) as partial:
        partial.write_bytes(contents)
    return path


def _to_onnx(
    network: nn.Module,
    example: Tensor,
    outputs: Sequence[str],
    metadata: Mapping[str, str],
    any_length: bool = False,
    summary: Callable[[Floats], Any] = np.max,
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    axes = dict.fromkeys((0, example.ndim - 1)[: 1 + any_length], torch.export.Dim.DYNAMIC)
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
    program.model.metadata_props.update(metadata)
    contents: bytes = program.model_proto.SerializeToString()
    with torch.no_grad():
        expected = network(example)
    name = type(network).__name__
    found = Runner(name, contents=contents).run(example.numpy())
    for ours, theirs in zip(
        expected if isinstance(expected, tuple) else [expected], found, strict=True
    ):
        error = summary(np.abs(theirs - ours.numpy()).reshape(len(ours), -1).max(axis=1))
        if not error <= TOLERANCE * ours.abs().max().item():
            raise InputError(f"{name}: not exported: it differs from torch by {error:.3g}")
    return contents
