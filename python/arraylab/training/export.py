"""Writes a network as one self-describing ONNX file, and checks it against torch."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from arraylab.files import new_file
from arraylab.model import Model
from arraylab.model_card import ModelCard


def export(
    network: nn.Module, example: Tensor, outputs: Sequence[str], card: ModelCard, path: Path
) -> None:
    """`example` is a batch of at least two real inputs."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    axes: dict[int, object] = {0: torch.export.Dim("batch")}
    if card.any_shape:
        axes[example.ndim - 1] = 16 * torch.export.Dim("coarse_positions")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["features"],
            output_names=list(outputs),
            dynamic_shapes=(axes,),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, which hold the exporting machine's paths.
    program.model.metadata_props.update(card.to_metadata())
    with new_file(path, overwrite=True) as partial, torch.no_grad():
        program.save(partial, external_data=False)
        for ours, theirs in zip(network(example), Model(partial).run(example.numpy()), strict=True):
            np.testing.assert_allclose(theirs, ours.numpy(), rtol=1e-3, atol=1e-2)
