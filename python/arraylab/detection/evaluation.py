"""Scores the rows that `detect` gives on labelled recordings, beside tuned energy detectors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.detection import energy
from arraylab.detection.detector import Detector
from arraylab.detection.labels import Labels, read_labels, signal_boxes
from arraylab.detection.offline import scan
from arraylab.detection.scoring import USUAL_IOU, Boxes, Score, score_bands, score_boxes
from arraylab.detection.stream import SignalStream
from arraylab.errors import InputError
from arraylab.frontend import antenna_weights, spectra
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.spectral.bands import to_position

MAX_TUNING_FRAMES, MAX_TUNING_SAMPLES = 500, 1 << 23
PIECE_SAMPLES = 1 << 23  # The energy detector is given a long capture in pieces.


class Contest(NamedTuple):
    model: Score
    baseline: Score
    baseline_settings: energy.BoxDetector | energy.BandDetector


@dataclass(frozen=True)
class Evaluation:
    rows: Contest  # as boxes in time and frequency
    per_frame: Contest  # as each frame's bands
    frames: int
    frames_dropped: int  # for samples that were not finite
    signals: list[list[Signal]]  # every row of each recording


def evaluate(
    recordings: Sequence[Recording],
    detector: Detector,
    fully_labelled: bool = False,
    min_iou: float = USUAL_IOU,
    advance: Callable[[int], object] = int,
) -> Evaluation:
    """Rows are scored where they touch a labelled frame. `advance` hears of each recording."""
    all_labels = [read_labels(each, detector.shape, fully_labelled) for each in recordings]
    signals, boxes, bands, frame_spectra, dropped = [], [], [], [], 0
    for labels in all_labels:
        stream = SignalStream(detector, labels.recording.num_channels)
        reports = list(scan(labels.recording, stream, per_frame=True)) if labels.frames else []
        signals.append([heard.signal for report in reports for heard in report.ended])
        boxes.append((labels.boxes, labels.scored(signal_boxes(labels.recording, signals[-1]))))
        on_air = [heard.signal for report in reports for heard in report.on_air]
        for truth, found, spectrum in _frames(labels, on_air, detector.shape.fft_size):
            bands.append((truth, found))
            frame_spectra.append(spectrum)
        dropped += stream.frames_dropped
        advance(1)
    if not bands:
        names = recordings[0].name + (" and the rest" if len(recordings) > 1 else "")
        raise InputError(f"{names}: no labelled frames; labels are SigMF annotations with edges")

    truths, stride = [truth for truth, _ in bands], -(-len(bands) // MAX_TUNING_FRAMES)
    for_bands = energy.tune_for_bands(frame_spectra[::stride], truths[::stride])
    rival_bands = zip(truths, map(for_bands.find, frame_spectra), strict=True)
    for_boxes = energy.tune_for_boxes(list(_tuning_scenes(all_labels)), min_iou)
    rival_boxes = ((labels.boxes, _energy_boxes(labels, for_boxes)) for labels in all_labels)
    return Evaluation(
        Contest(score_boxes(boxes, min_iou), score_boxes(rival_boxes, min_iou), for_boxes),
        Contest(score_bands(bands, min_iou), score_bands(rival_bands, min_iou), for_bands),
        len(bands),
        dropped,
        signals,
    )


def _frames(
    labels: Labels, on_air: list[Signal], fft_size: int
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Each finite, labelled frame's true bands, found bands and mean spectrum."""
    found = signal_boxes(labels.recording, on_air)
    for frame, bands in labels.frames:
        samples = labels.recording.read(frame.start, frame.length)
        if np.isfinite(samples).all():
            power = np.mean(np.abs(spectra(samples, fft_size)) ** 2, axis=1)
            own = found[slice(*np.searchsorted(found[:, 0], [frame.start, frame.start + 1]))]
            yield bands, to_position(own[:, 2:], fft_size), antenna_weights(power) @ power + 1e-20


def _pieces(labels: Labels) -> Iterator[tuple[int, int]]:
    """The starts and lengths of parts of captures that hold labelled frames."""
    for capture in labels.recording.captures:
        end = capture.sample_start + capture.sample_count
        for start in range(capture.sample_start, end, PIECE_SAMPLES):
            length = min(PIECE_SAMPLES, end - start)
            if len(labels.scored(np.array([[start, start + length, 0, 1]]))):
                yield start, length


def _tuning_scenes(all_labels: Sequence[Labels]) -> Iterator[tuple[Complexes, Boxes]]:
    """The first runs of labelled frames."""
    left = MAX_TUNING_SAMPLES
    for labels in all_labels:
        for start, end in labels.stretches.astype(int).tolist():
            if (length := min(end - start, left)) > 0:
                left -= length
                boxes = labels.boxes - [start, start, 0, 0]
                boxes[:, :2] = boxes[:, :2].clip(0, length)
                yield labels.recording.read(start, length), boxes[boxes[:, 1] > boxes[:, 0]]


def _energy_boxes(labels: Labels, detector: energy.BoxDetector) -> Boxes:
    found = [np.empty((0, 4))]
    for start, length in _pieces(labels):
        power = energy.spectrogram(labels.recording.read(start, length), detector.fft_size)
        found.append(np.add(detector.find(power), [start, start, 0, 0]))
    return labels.scored(np.vstack(found))
