"""Frames in, signals out. The blocks, the command, the library and `evaluate` all run this."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from arraylab._core.array import SteeringEvidence
from arraylab._core.detect import Engine
from arraylab.arrays import Complexes
from arraylab.detection.detector import Detector
from arraylab.errors import InputError
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal
from arraylab.spectral.frame import check_antennas

if TYPE_CHECKING:
    from arraylab.bearings.live import LiveBearings

Reader = Callable[[Frame, Complexes], Iterable[Complexes]]


class Heard(NamedTuple):
    signal: Signal
    steering: SteeringEvidence | None = None  # how it reached the antennas, if that was asked for
    id: int = 0  # alike in the milestones and the last row of one transmission
    ongoing: bool = False  # It is a milestone: the transmission so far.
    reportable: bool = True  # One that has had milestones may end under the threshold.


class Report(NamedTuple):
    on_air: list[Heard]  # for each frame, with the frame's own start and length
    news: list[Heard]  # in order: signals that are over, and milestones if they were asked for

    @property
    def ended(self) -> list[Heard]:
        return [heard for heard in self.news if heard.reportable and not heard.ongoing]


class SignalStream:
    """One array's signals, frame after frame. `detector` may be replaced between two batches."""

    def __init__(
        self,
        detector: Detector,
        antennas: int,
        bearings: "LiveBearings | None" = None,
        steering: bool = False,
        threads: int = 0,
        milestone_samples: int = 0,
    ) -> None:
        check_antennas(antennas)
        detector.model.require_antennas(antennas)
        self.antennas, self.bearings = antennas, bearings
        self.samples_done = self.frames_dropped = self.impulses_blanked = 0
        # The engine must not refer back to this object, which Python could then never free.
        self._current = current = [detector]
        self._engine = Engine(
            antennas,
            detector.shape.fft_size,
            detector.shape.slices,
            detector.threshold,
            lambda features, _: current[0].propose(features),
            lambda activity, _: current[0].time(activity),
            lambda views, _: current[0].judge(views),
            steering=(steering or bool(bearings)) and antennas > 1,
            threads=threads,
            milestone_samples=milestone_samples,
        )

    @property
    def detector(self) -> Detector:
        return self._current[0]

    @detector.setter
    def detector(self, detector: Detector) -> None:
        detector.model.require_antennas(self.antennas)
        self._current[0] = detector
        self._engine.set_threshold(detector.threshold)

    @property
    def bursts_shed(self) -> int:
        """How many were left out of frames that held more than the engine looks at."""
        return self._engine.bursts_shed

    def process(self, frames: Sequence[Frame], read: Reader, per_frame: bool = False) -> Report:
        """`read` gives a frame's samples, and may put them in the room that it is passed.

        The frames' own rows are made only if `per_frame`.
        """
        require_rates(frames)
        report = Report([], [])
        for frame, result in zip(frames, self._engine.process(frames, read), strict=True):
            report.news.extend(self._located(result.ended_before))
            self.impulses_blanked += result.blanked
            if not result.finite:
                self.frames_dropped += 1
                continue
            if self.bearings:
                self.bearings.follow(frame, result)
            if per_frame:
                report.on_air.extend(sorted(self._located(result.on_air), key=_lower_edge))
            report.news.extend(self._located(result.ended))
            self.samples_done = frame.start + frame.length
        return report

    def flush(self) -> Report:
        """Ends every signal that is still on."""
        return Report([], self._located(self._engine.flush()))

    def _located(self, rows: list[tuple[Any, ...]]) -> list[Heard]:
        heard = [Heard(Signal(*fields), *rest) for fields, *rest in rows]
        if not self.bearings:
            return heard
        bearing = self.bearings.finder.bearing
        return [h._replace(signal=h.signal.with_bearing(bearing(h.steering))) for h in heard]


def require_rates(frames: Sequence[Frame]) -> None:
    if not all(frame.rate for frame in frames):
        raise InputError("the sample rate is unknown; set it, or tag the stream rx_rate")


def _lower_edge(heard: Heard) -> float:
    return heard.signal.freq_lower_edge
