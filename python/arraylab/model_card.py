"""What a model says about itself, in its ONNX metadata."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import get_type_hints

from arraylab.errors import InputError
from arraylab.spectral.frame import FrameShape

FORMAT_VERSION = 1
FORMAT_WITH_PARTS = 2  # A detector's, whose metadata holds two more networks.
PREFIX = "arraylearn."
ANY = "any"

# Front ends, and tasks.
COVARIANCE, STFT, EMBEDDING = "spatial_covariance", "multichannel_stft", "embedding"
DETECT, BANDWIDTH, EMBED, INPAINT = "detect", "bandwidth", "embed", "inpaint"
TIMING, ZOOM = "timing", "zoom"  # parts
ENCODE, DECODE = "encode", "decode"
EMBED_SIGNAL = "embed_signal"  # It has no frame, and so no other keys.


@dataclass(frozen=True)
class ModelCard:
    task: str
    front_end: str  # the block that must feed it, or EMBEDDING for a head
    antennas: int | None  # None: any number
    shape: FrameShape  # the frame that it was made for
    any_shape: bool  # whether it takes other frames too
    threshold: float = 0.5  # a detector's: the confidence from which a signal is reported

    def to_metadata(self) -> dict[str, str]:
        fields = {
            "task": self.task,
            "front_end": self.front_end,
            "antennas": self.antennas or ANY,
            "fft_size": self.shape.fft_size,
            "slices": self.shape.slices,
            "frame": ANY if self.any_shape else "fixed",
            "threshold": self.threshold,
        }
        return _metadata(fields)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], name: str) -> "ModelCard":
        field = _field_reader(metadata, name)
        if field("task") in (ENCODE, DECODE):
            raise InputError(f"{name}: half of a radio autoencoder, which has blocks of its own")
        if field("task") == EMBED_SIGNAL:
            raise InputError(
                f"{name}: an encoder of single signals, which takes no frames; see `encoder`"
            )
        try:
            return cls(
                task=field("task"),
                front_end=field("front_end"),
                antennas=None if field("antennas") == ANY else int(field("antennas")),
                shape=FrameShape(int(field("fft_size")), int(field("slices"))),
                any_shape=field("frame") == ANY,
                threshold=float(field("threshold")),
            )
        except ValueError as error:
            raise InputError(f"{name}: broken model metadata: {error}") from error


@dataclass(frozen=True)
class CodeCard:
    """One half of a radio autoencoder. Lengths are in samples."""

    task: str  # ENCODE or DECODE
    arch: str
    modulation: str  # empty if unknown
    samples_per_symbol: int
    pair: int  # the CRC-32 of both halves' weights
    bits: int  # a frame
    hop: int  # from one frame to the next
    overlap: int  # that the decoder adds to the start of the next frame
    context: int  # that the encoder sees before and after what the decoder makes

    @property
    def window(self) -> int:
        return self.hop + self.overlap + 2 * self.context

    def to_metadata(self) -> dict[str, str]:
        return _metadata(asdict(self))

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], name: str, task: str) -> "CodeCard":
        field = _field_reader(metadata, name)
        if field("task") != task:
            raise InputError(f"{name}: its task is {field('task')!r}, not {task!r}")
        try:
            values = {key: kind(field(key)) for key, kind in get_type_hints(cls).items()}
        except ValueError as error:
            raise InputError(f"{name}: broken model metadata: {error}") from error
        return cls(**values)


def task_metadata(task: str) -> dict[str, str]:
    return _metadata({"task": task})


def read_task(metadata: Mapping[str, str], name: str) -> str:
    return _field_reader(metadata, name)("task")


def parts_metadata(parts: Mapping[str, bytes]) -> dict[str, str]:
    """Carries whole ONNX files inside another's metadata."""
    fields = {f"{name}_network": base64.b64encode(part).decode() for name, part in parts.items()}
    return _metadata(fields | {"format_version": FORMAT_WITH_PARTS}) if parts else {}


def read_part(metadata: Mapping[str, str], part: str, name: str) -> bytes | None:
    field = _field_reader(metadata, name)
    if field("format_version") == str(FORMAT_VERSION):
        return None
    try:
        return base64.b64decode(field(f"{part}_network"))
    except ValueError as error:
        raise InputError(f"{name}: its {part} network is damaged: {error}") from error


def _metadata(fields: Mapping[str, object]) -> dict[str, str]:
    versioned = {"format_version": FORMAT_VERSION, **fields}
    return {PREFIX + key: str(value) for key, value in versioned.items()}


def _field_reader(metadata: Mapping[str, str], name: str) -> Callable[[str], str]:
    def field(key: str) -> str:
        if PREFIX + key not in metadata:
            raise InputError(f"{name}: not an arraylearn model: its metadata has no {PREFIX}{key}")
        return metadata[PREFIX + key]

    if field("format_version") not in (str(FORMAT_VERSION), str(FORMAT_WITH_PARTS)):
        raise InputError(
            f"{name}: model format {field('format_version')!r} is not one that this release "
            f"reads, which go up to {FORMAT_WITH_PARTS}; upgrade gr-arraylearn"
        )
    return field
