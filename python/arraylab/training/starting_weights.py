"""Where fine-tuning starts: a pretrained run, or the shipped model."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from arraylab.detection.detector import SHIPPED_MODEL
from arraylab.errors import InputError
from arraylab.model import Model
from arraylab.training.loop import read_weights
from arraylab.training.networks.fast import FastDetector
from arraylab.training.recipe import SHIPPED, Design

FIRST_WEIGHT = "encoder.down.0.0.weight"  # [channels, rows]


def shipped_weights(part: str = "") -> dict[str, Tensor]:
    """Of the band network, or of a part. An exported file keeps their names."""
    model = Model(SHIPPED_MODEL)
    network = model.part(part) if part else model
    assert network
    stored = onnx.load_from_string(network.contents).graph.initializer
    return {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored}


def with_weights(network: nn.Module, weights: dict[str, Tensor], name: str) -> None:
    try:
        network.load_state_dict({key: weights[key] for key in network.state_dict()})
    except (RuntimeError, KeyError):
        raise InputError(f"{name}: its weights do not fit its settings") from None


def starting_detector(design: Design) -> FastDetector:
    """Its decoder and heads carry over as well as its encoder."""
    if design.encoder is None:
        return FastDetector()
    weights = shipped_weights() if design.encoder == SHIPPED else _run_weights(design.encoder)
    network = (
        FastDetector(weights[FIRST_WEIGHT].shape[1]) if FIRST_WEIGHT in weights else FastDetector()
    )
    with_weights(network, weights, design.encoder)
    network.encoder.requires_grad_(not design.freeze)
    return network


def load_paper_encoder(network: nn.Module, design: Design) -> None:
    if design.encoder is not None:
        weights = {k.removeprefix("encoder."): v for k, v in _run_weights(design.encoder).items()}
        with_weights(encoder := network.get_submodule("encoder"), weights, design.encoder)
        encoder.requires_grad_(not design.freeze)


def _run_weights(run: str) -> dict[str, Tensor]:
    return read_weights(Path(run) / "best.ckpt")
