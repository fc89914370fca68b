"""Runs a self-describing ONNX model. Every block and command that runs one uses this."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np

from arraylab._core import usable_cpus
from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.model_card import PREFIX, STFT, ModelCard, read_part
from arraylab.spectral.features import CELL_BINS
from arraylab.spectral.frame import FrameShape

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read once, at import.
import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the user's program imported it first

CPU = "CPUExecutionProvider"
MAX_MODEL_BYTES = 1 << 30
LOG_FATAL_ONLY = 4


class Runner:
    """An ONNX file with one input, whatever its metadata says."""

    def __init__(
        self, path: str | Path, provider: str = CPU, threads: int = 0, contents: bytes | None = None
    ) -> None:
        """With `contents`, `path` is only its name."""
        self.name, self.provider, self.threads = str(path), provider, threads
        if provider not in (available := onnxruntime.get_available_providers()):
            raise InputError(f"ONNX Runtime has no {provider} here, only {', '.join(available)}")
        self.contents = contents = _read(Path(path)) if contents is None else contents
        self._session = self._open(contents, threads or 1)
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        # The array paper's model is the only one that is slow enough to need every core.
        if not threads and self.metadata.get(PREFIX + "front_end") == STFT:
            self._session = self._open(contents, usable_cpus())
        if len(inputs := self._session.get_inputs()) != 1:
            raise InputError(f"{path}: has {len(inputs)} inputs, where our models have one")
        self._input = inputs[0]

    @cached_property
    def sha256(self) -> str:
        import hashlib  # Few commands need it, and it is slow to load.

        return hashlib.sha256(self.contents).hexdigest()

    def _open(self, contents: bytes, threads: int) -> onnxruntime.InferenceSession:
        # A tensor's `location` names a file, and ONNX Runtime would read any that the user can.
        # The key follows its length, 8, which protobuf also accepts with zeros on the end.
        if b"\x08location" in contents or b"\x00location" in contents:
            raise InputError(f"{self.name}: keeps weights in another file; export it as one file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = LOG_FATAL_ONLY  # Errors arrive as exceptions as well.
        # Idle threads that spin take the cores that the other blocks need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(
                contents, options, [self.provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{self.name}: not a usable ONNX model: {_one_line(error)}") from error
        if self.provider not in session.get_providers():
            raise InputError(f"ONNX Runtime could not start {self.provider}; check its libraries")
        return session

    def declared_shapes(self) -> list[list[int | str | None]]:
        """Of the input and of each output, without the batch."""
        return [port.shape[1:] for port in (self._input, *self._session.get_outputs())]

    def run(self, batch: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(None, {self._input.name: batch})
        except Exception as error:
            raise InputError(f"{self.name}: the model failed: {_one_line(error)}") from error
        return outputs


class Model(Runner):
    """A model that works on a front end's frames."""

    def __init__(self, path: str | Path, provider: str = CPU, threads: int = 0) -> None:
        """With `threads` 0, the fast model gets one thread and the paper's every core."""
        super().__init__(path, provider, threads)
        self.card = ModelCard.from_metadata(self.metadata, self.name)

    def part(self, name: str) -> Runner | None:
        """One of the networks that a detector of format 2 carries."""
        contents = read_part(self.metadata, name, self.name)
        if contents is None:
            return None
        return Runner(f"{self.name} ({name} network)", self.provider, self.threads, contents)

    def item_shapes(self) -> list[tuple[int, ...]]:
        """The shapes of one frame's input and of each output, for the model's own frame."""
        cells = self.card.shape.fft_size // CELL_BINS  # the only size that may be left open
        shape = tuple(size if isinstance(size, int) else cells for size in self._input.shape[1:])
        outputs = self.run(np.zeros((1, *shape), np.float32))
        return [shape, *(output.shape[1:] for output in outputs)]

    def require(self, task: str, front_end: str | None = None) -> None:
        """Refuses a model that was made for something else."""
        card = self.card
        if front_end not in (None, card.front_end):
            raise InputError(
                f"{self.name}: made for the {card.front_end!r} front end, not {front_end!r}"
            )
        if card.task != task:
            raise InputError(f"{self.name}: its task is {card.task!r}, not {task!r}")

    def require_antennas(self, antennas: int) -> None:
        if antennas and self.card.antennas not in (None, antennas):
            raise InputError(f"{self.name}: made for {self.card.antennas} antennas, not {antennas}")

    def frame_shape(self, fft_size: int = 0, slices: int = 0) -> FrameShape:
        """The model's own frame, with the changes asked for if it allows them."""
        own = self.card.shape
        shape = FrameShape(fft_size or own.fft_size, slices or own.slices)
        if shape != own and not self.card.any_shape:
            raise InputError(
                f"{self.name}: made for {own.slices} slices of {own.fft_size} samples, "
                f"not {shape.slices} of {shape.fft_size}"
            )
        return shape


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: no such model file")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: larger than the {MAX_MODEL_BYTES >> 20} MB limit on models")
    return path.read_bytes()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
