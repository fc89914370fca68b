"""One signal's samples to its embedding."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arraylab._core.embed import MAX_CYCLES, VIEW_CELLS, VIEW_ROWS, Viewer, with_sidebands
from arraylab.arrays import Complexes, Floats, Integers
from arraylab.errors import InputError
from arraylab.model import Runner
from arraylab.model_card import EMBED_SIGNAL, read_task
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal

SHIPPED_ENCODER = Path(__file__).parents[1] / "models" / "signal_encoder.onnx"
EMBEDDING_SIZE, MODULATION_SIZE = 128, 48  # The modulation's part comes first.
MAX_LOOK_SAMPLES = 1 << 19

Read = Callable[[int, int], Complexes]  # a start and a count -> [antennas, count]


class Look(NamedTuple):
    """What is looked at of one signal."""

    samples: Complexes  # [antennas, count]
    lower: float  # in cycles a sample
    upper: float
    rate: float = 1
    length: int = 1  # of the signal, in samples, up to MAX_LOOK_SAMPLES

    @classmethod
    def at(cls, signal: Signal, run: Frame, read: Read) -> "Look":
        """At its first samples that lie in `run`, which has their tuning."""
        lower = min(max((signal.freq_lower_edge - run.frequency) / run.rate, -0.5), 0.5)
        upper = min(max((signal.freq_upper_edge - run.frequency) / run.rate, lower), 0.5)
        start = max(signal.sample_start, run.start)
        length = min(signal.sample_count, MAX_LOOK_SAMPLES)
        count = min(min(signal.sample_end, run.start + run.length) - start, length)
        if (upper - lower) * count > MAX_CYCLES:
            count = int(MAX_CYCLES / (upper - lower))
        samples = read(start, max(count, 0))
        return cls(samples, *with_sidebands(samples, lower, upper), run.rate, length)


class Described(NamedTuple):
    """Some signals, as classes see them."""

    embeddings: Floats  # [signals, 128], each of unit length
    scales: Floats  # [signals, 3]: the bandwidth in Hz, the length and the keying period in s

    @property
    def is_silent(self) -> NDArray[np.bool_]:
        return self.scales[:, 2] == 0

    @classmethod
    def joined(cls, parts: Sequence["Described"]) -> "Described":
        nothing = np.empty((0, EMBEDDING_SIZE), np.float32), np.empty((0, 3))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def pick(self, chosen: Integers | NDArray[np.bool_] | slice) -> "Described":
        return Described(self.embeddings[chosen], self.scales[chosen])


class SignalEncoder(Runner):
    """From an ONNX file, a run folder that holds one, or else the shipped file."""

    def __init__(self, path: str | Path = "", contents: bytes | None = None) -> None:
        """With `contents`, `path` is only its name."""
        if str(path) in ("", "shipped"):
            path = SHIPPED_ENCODER
        elif contents is None and Path(path).is_dir():
            path = Path(path, "encoder.onnx")
        super().__init__(path, threads=1, contents=contents)
        if read_task(self.metadata, self.name) != EMBED_SIGNAL:
            raise InputError(
                f"{path}: not a signal encoder, such as `arraylearn pretrain --arch signal` makes"
            )
        if self.declared_shapes() != [[VIEW_ROWS, VIEW_CELLS], [EMBEDDING_SIZE]]:
            raise InputError(f"{path}: its input or its output is not a signal encoder's")

    def describe(self, looks: Sequence[Look], viewer: Viewer) -> Described:
        """Each result is the same whatever others come with it. A viewer serves one caller."""
        views, periods = viewer.view([look[:3] for look in looks])
        (embeddings,) = self.run(views)
        if embeddings.shape != (len(looks), EMBEDDING_SIZE) or not np.isfinite(embeddings).all():
            raise InputError(f"{self.name}: its output is not finite; the model is corrupt")
        scales = [
            ((look.upper - look.lower) * look.rate, look.length / look.rate, period / look.rate)
            for look, period in zip(looks, periods.tolist(), strict=True)
        ]
        return Described(embeddings, np.array(scales))


def open_encoder(encoder: SignalEncoder | str | Path | None) -> SignalEncoder:
    return encoder if isinstance(encoder, SignalEncoder) else SignalEncoder(encoder or "")
