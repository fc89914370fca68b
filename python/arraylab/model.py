"""Runs a self-describing ONNX model. Every block and command that runs one uses this."""

import os
from pathlib import Path

from arraylab.arrays import Floats
from arraylab.errors import InputError
from arraylab.frame import FrameShape
from arraylab.model_card import ModelCard

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read once, at import.
import onnxruntime

CPU = "CPUExecutionProvider"
MAX_MODEL_BYTES = 1 << 30
LOG_FATAL_ONLY = 4


class Model:
    def __init__(self, path: str | Path, provider: str = CPU, threads: int = 1) -> None:
        self.name = str(path)
        if provider not in (available := onnxruntime.get_available_providers()):
            raise InputError(f"ONNX Runtime has no {provider} here, only {', '.join(available)}")
        if not Path(path).is_file():
            raise InputError(f"{path}: no such model file")
        if Path(path).stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path}: larger than the {MAX_MODEL_BYTES >> 20} MB limit on models")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = LOG_FATAL_ONLY  # Errors arrive as exceptions as well.
        # Idle threads that spin take the cores that the other blocks need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                self.name, options, [provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{path}: not a usable ONNX model: {_one_line(error)}") from error
        if provider not in self._session.get_providers():
            raise InputError(f"ONNX Runtime could not start {provider}; check its libraries")
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.card = ModelCard.from_metadata(metadata, self.name)
        self._input = self._session.get_inputs()[0].name

    def require(self, task: str, front_end: str) -> None:
        """Refuses a model that was made for something else."""
        card = self.card
        if card.front_end != front_end:
            raise InputError(
                f"{self.name}: made for the {card.front_end!r} front end, not {front_end!r}"
            )
        if card.task != task:
            raise InputError(f"{self.name}: its task is {card.task!r}, not {task!r}")

    def require_antennas(self, antennas: int) -> None:
        if self.card.antennas not in (None, antennas):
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

    def run(self, batch: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(None, {self._input: batch})
        except Exception as error:
            raise InputError(f"{self.name}: the model failed: {_one_line(error)}") from error
        return outputs


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
