"""Frames in, signals out. The blocks, the command, the library and `evaluate` all run this."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from arraylab._core.array import SteeringEvidence
from arraylab._core.detect import Engine
from arraylab.arrays import Complexes, Floats
from arraylab.detection.detector import Detector
from arraylab.detection.history import SampleHistory
from arraylab.errors import InputError
from arraylab.recording.timeline import Frame
from arraylab.signals import Signal
from arraylab.spectral.frame import check_antennas

if TYPE_CHECKING:
    from arraylab.bearings.live import LiveBearings
    from arraylab.embedding.encoder import SignalEncoder
    from arraylab.naming.classes import Classes

# Samples are held for a milestone's length and the longest wait for a row, and for one batch.
WAITING_FRAMES, HISTORY_BATCH_FRAMES = 12, 16

Reader = Callable[[Frame, Complexes], Iterable[Complexes]]


class Heard(NamedTuple):
    signal: Signal
    steering: SteeringEvidence | None = None  # how it reached the antennas, if that was asked for
    id: int = 0  # alike in the milestones and the last row of one transmission
    ongoing: bool = False  # It is a milestone: the transmission so far.
    reportable: bool = True  # One that has had milestones may end under the threshold.
    embedding: Floats | None = None  # [128], of unit length, with embeddings or classes
    keying_period: float | None = None  # Likewise: the typical seconds from one rise to the next.

    @property
    def is_over(self) -> bool:
        return self.reportable and not self.ongoing


class Report(NamedTuple):
    on_air: list[Heard]  # for each frame, with the frame's own start and length
    news: list[Heard]  # in order: signals that are over, and milestones if they were asked for

    @property
    def ended(self) -> list[Heard]:
        return [heard for heard in self.news if heard.is_over]


class SignalStream:
    """One array's signals, frame after frame. `detector` may be replaced between two batches.

    With `classes` (a file, or "shipped") each row is named. With those, `embeddings` or an
    `encoder`, it has an embedding. With milestones, `history` holds the samples that rows need.
    """

    def __init__(
        self,
        detector: Detector,
        antennas: int,
        bearings: "LiveBearings | None" = None,
        steering: bool = False,
        threads: int = 0,
        milestone_samples: int = 0,
        classes: "Classes | str | Path | None" = None,
        embeddings: bool = False,
        encoder: "SignalEncoder | str | Path | None" = None,
    ) -> None:
        check_antennas(antennas)
        detector.model.require_antennas(antennas)
        self.antennas, self.bearings = antennas, bearings
        self.samples_done = self.frames_dropped = self.impulses_blanked = 0
        self._gives_milestones, self.namer, self.history = bool(milestone_samples), None, None
        if is_naming := bool(classes or embeddings or encoder):
            from arraylab.embedding.encoder import MAX_LOOK_SAMPLES
            from arraylab.naming.live import Namer

            milestone_samples = milestone_samples or MAX_LOOK_SAMPLES
        frame = detector.shape.samples
        self._held = milestone_samples + WAITING_FRAMES * max(frame, 1 << 16)
        if milestone_samples:
            self.history = SampleHistory(antennas, self._held + HISTORY_BATCH_FRAMES * frame)
            self.namer = Namer(self.history, classes, encoder, threads) if is_naming else None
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
        if not (history := self.history):
            return self._process(frames, read, per_frame)

        def read_and_keep(frame: Frame, _: Complexes) -> Iterable[Complexes]:
            samples = list(read(frame, history.read(frame.start, frame.length)))
            history.write(frame, samples)  # NumPy skips this if they were read into their place.
            return samples

        report = Report([], [])
        for first in range(0, len(frames), HISTORY_BATCH_FRAMES):
            for frame in (batch := frames[first : first + HISTORY_BATCH_FRAMES]):
                history.make_room(frame)
            on_air, news = self._process(batch, read_and_keep, per_frame)
            report.on_air.extend(on_air)
            report.news.extend(news)
        return report

    def flush(self) -> Report:
        """Ends every signal that is still on."""
        news = self._located(self._engine.flush())
        return self._named(Report([], news), [self.samples_done] * len(news))

    def _process(self, frames: Sequence[Frame], read: Reader, per_frame: bool) -> Report:
        report, heard_by = Report([], []), []  # the end of the samples that gave each row

        def add_news(rows: list[tuple[Any, ...]]) -> None:
            report.news.extend(self._located(rows))
            heard_by.extend([self.samples_done] * len(rows))

        for frame, result in zip(frames, self._engine.process(frames, read), strict=True):
            add_news(result.ended_before)
            self.impulses_blanked += result.blanked
            if not result.finite:
                self.frames_dropped += 1
                continue
            if self.bearings:
                self.bearings.follow(frame, result)
            if per_frame:
                report.on_air.extend(
                    sorted(self._located(result.on_air, news=False), key=_lower_edge)
                )
            self.samples_done = frame.start + frame.length
            add_news(result.ended)
        return self._named(report, heard_by)

    def _named(self, report: Report, heard_by: list[int]) -> Report:
        if not self.namer:
            return report
        on_air = self.namer.named([(heard, 0) for heard in report.on_air])
        report = Report(on_air, self.namer.news(report.news, [n - self._held for n in heard_by]))
        return report if self._gives_milestones else Report(on_air, report.ended)

    def _located(self, rows: list[tuple[Any, ...]], news: bool = True) -> list[Heard]:
        heard = [Heard(Signal(*fields), *rest) for fields, *rest in rows]
        if not self.bearings:
            return heard
        for index, each in enumerate(heard):
            votes = news and each.is_over and not each.signal.line
            bearing = self.bearings.bearing(each.steering, votes)
            heard[index] = each._replace(signal=each.signal.with_bearing(bearing))
        return heard


def require_rates(frames: Sequence[Frame]) -> None:
    if not all(frame.rate for frame in frames):
        raise InputError("the sample rate is unknown; set it, or tag the stream rx_rate")


def _lower_edge(heard: Heard) -> float:
    return heard.signal.freq_lower_edge
