"""Storing the fast encoder's embeddings, beside stock blocks that only preprocess."""

from functools import cache
from pathlib import Path

from features import detect
from workload import RATE, SLICES, Workload

AXES = ("antennas", "fft_size", "datatype", "length")

stock = detect.stock


def _encoder(work: Workload) -> Path:
    return work.folder / "encoder.onnx"


def prepare(work: Workload) -> None:
    _encoder(work).write_bytes(_pretrained(work.fft_size))


@cache
def _pretrained(fft_size: int) -> bytes:
    """One step will do: the weights make no difference to the time."""
    import tempfile
    from dataclasses import replace

    from arraylab.recording import open_recording
    from arraylab.simulation.recordings import Simulation
    from arraylab.spectral.frame import FrameShape
    from arraylab.training.recipe import PRETRAINING_RECIPES, Design
    from arraylab.training.runs import pretrain

    shape, recipe = FrameShape(fft_size, SLICES), replace(PRETRAINING_RECIPES["fast"], max_steps=1)
    with tempfile.TemporaryDirectory() as folder:
        scene = open_recording(Simulation(frames=5, shape=shape).write(Path(folder, "a"), (0,)))
        design = Design("fast", shape=shape)
        return pretrain([scene], design, recipe, Path(folder, "run")).read_bytes()


def block(work: Workload) -> None:
    from gnuradio import arraylearn, gr

    embedder = arraylearn.array_embedder(work.antennas, _encoder(work), work.out / "a.npy", RATE)
    work.feed(gr.top_block(), embedder)


def command(work: Workload) -> list[str]:
    files = [f"--model={_encoder(work)}", f"--out={work.out / 'a.npy'}"]
    return ["arraylearn", "embed", *work.arguments(), *files]


def library(work: Workload) -> None:
    from gnuradio import arraylearn

    embedder = arraylearn.array_embedder(work.antennas, _encoder(work), work.out / "a.npy")
    arraylearn.play(work.recording(), embedder)
