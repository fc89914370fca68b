"""From antennas to signals in one block."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arraylab.arrays import Complexes
from arraylab.detection.detector import Detector
from arraylab.detection.stream import Heard, SignalStream
from arraylab.emitters.bursts import steering_of
from arraylab.model import CPU
from arraylab.recording.timeline import Frame

from .scheduler import frame_sink
from .signal_ports import DETECTIONS, REFERENCE, SIGNALS, read_reference, signal_ports

if TYPE_CHECKING:
    from arraylab.bearings.finder import DirectionFinder
    from arraylab.naming.classes import Classes


class signal_detector(frame_sink, signal_ports):
    """Finds every transmission, and sends each as a dictionary of `arraylab.Signal`'s fields.

    The `signals` port reports each once, when it is over. The `detections` port reports what is
    on the air in each frame, at once. If the stream is timed, a message also has `time_ns`.

    Empty and zero arguments mean the shipped model, and the model's own settings. With the
    antennas' `positions`, in metres, or a `calibration` file, each signal also gets a bearing.
    A message on `reference` does what `set_reference` does, with keys named as its arguments.

    With `classes`, a file from `arraylearn teach` or "shipped", each signal gets a `label` and a
    `label_confidence`. With `embeddings`, messages carry its `embedding` and `encoder_sha256`.
    That is from the classes' encoder, or else from `encoder` or the shipped one.
    With `steering`, they carry its `steering_vector` and `steering_variance`.
    """

    milestone_samples = 0

    def __init__(
        self,
        num_antennas: int,
        sample_rate: float = 0,
        frequency: float = 0,
        model: str | Path = "",
        fft_size: int = 0,
        slices: int = 0,
        threshold: float = 0,
        provider: str = CPU,
        when_busy: str = "auto",
        positions: Sequence[Sequence[float]] = (),
        calibration: "str | Path | DirectionFinder" = "",
        classes: "str | Path | Classes" = "",
        embeddings: bool = False,
        encoder: str | Path = "",
        steering: bool = False,
    ) -> None:
        detector = Detector(model, fft_size, slices, threshold, provider)
        frame_sink.__init__(self, num_antennas, detector.shape, sample_rate, frequency, when_busy)
        signal_ports.__init__(self, num_antennas, positions, calibration)
        self.stream = SignalStream(
            detector,
            num_antennas,
            self.bearings,
            steering,
            milestone_samples=self.milestone_samples,
            classes=classes,
            embeddings=embeddings,
            encoder=encoder,
        )
        self._threshold, self._sends_embeddings = threshold, embeddings
        self._sends_steering = steering and num_antennas > 1
        self.add_output(DETECTIONS)
        self.add_output(SIGNALS)
        self.add_input(REFERENCE, read_reference, self._on_reference)

    def process(self, frames: Sequence[Frame], samples: Sequence[Complexes]) -> None:
        def read(frame: Frame, _: Complexes) -> list[Complexes]:
            return [antenna[frame.offset : frame.offset + frame.length] for antenna in samples]

        self._report(self.stream.process(frames, read, self._wanted(DETECTIONS)), frames)

    def finish(self) -> None:
        self._report(self.stream.flush())

    def set_model(self, path: str | Path) -> None:
        """Replaces the model while it runs. One that does not fit is refused."""
        old = self.stream.detector
        frame = old.shape.fft_size, old.shape.slices
        self.stream.detector = Detector(path, *frame, self._threshold, old.model.provider)

    def frames_dropped(self) -> int:
        """How many were left out because they held a NaN or an infinity."""
        return self.stream.frames_dropped

    def bursts_shed(self) -> int:
        """How many went unexamined, in frames that held thousands."""
        return self.stream.bursts_shed

    def _extras(self, heard: Heard) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        if self._sends_steering:
            vector, extras["steering_variance"] = steering_of(heard, self.stream.antennas)
            extras["steering_vector"] = tuple(vector.astype(complex).view(float).tolist())
        if self._sends_embeddings and (namer := self.stream.namer):
            extras |= {"embedding": heard.embedding, "encoder_sha256": namer.encoder.sha256}
        return extras
