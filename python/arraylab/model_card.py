"""What a model says about itself, in its ONNX metadata."""

from collections.abc import Mapping
from dataclasses import dataclass

from arraylab.errors import InputError
from arraylab.frame import FrameShape

FORMAT_VERSION = 1
PREFIX = "arraylearn."
ANY = "any"

# Front ends, and tasks.
COVARIANCE, STFT, EMBEDDING = "spatial_covariance", "multichannel_stft", "embedding"
DETECT, BANDWIDTH, EMBED, INPAINT = "detect", "bandwidth", "embed", "inpaint"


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
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "front_end": self.front_end,
            "antennas": self.antennas or ANY,
            "fft_size": self.shape.fft_size,
            "slices": self.shape.slices,
            "frame": ANY if self.any_shape else "fixed",
            "threshold": self.threshold,
        }
        return {PREFIX + key: str(value) for key, value in fields.items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], name: str) -> "ModelCard":
        def field(key: str) -> str:
            if PREFIX + key not in metadata:
                raise InputError(
                    f"{name}: not an arraylearn model: its metadata has no {PREFIX}{key}"
                )
            return metadata[PREFIX + key]

        if field("format_version") != str(FORMAT_VERSION):
            raise InputError(
                f"{name}: model format {field('format_version')!r} is not format "
                f"{FORMAT_VERSION}, which this release reads; upgrade gr-arraylearn"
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
