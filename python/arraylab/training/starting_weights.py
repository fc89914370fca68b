"""Where fine-tuning starts: a pretrained run, or the shipped model."""

from pathlib import Path

import onnx
import torch
from torch import nn

from arraylab.detector import SHIPPED_MODEL
from arraylab.errors import InputError
from arraylab.training.loop import read_weights
from arraylab.training.recipe import SHIPPED, Design


def load_starting_weights(network: nn.Module, design: Design) -> None:
    """The paper keeps only its encoder. The fast model's decoder and heads carry over too."""
    if design.encoder is None:
        return
    if design.encoder == SHIPPED:
        stored = {tensor.name: tensor for tensor in onnx.load(SHIPPED_MODEL).graph.initializer}
        weights = {
            name: torch.tensor(onnx.numpy_helper.to_array(stored[name]))
            for name in network.state_dict()
        }
    else:
        weights = read_weights(Path(design.encoder) / "best.ckpt")
    encoder = network.get_submodule("encoder")
    if design.arch == "paper":
        prefix, network = "encoder.", encoder
        weights = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise InputError(f"{design.encoder}: its weights do not fit its settings") from None
    encoder.requires_grad_(not design.freeze)
