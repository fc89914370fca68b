"""Scores a model on labelled recordings, beside an energy detector tuned on the same frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arraylab import energy
from arraylab.detector import Detector
from arraylab.errors import InputError
from arraylab.features import power_spectrum
from arraylab.frame import check_antennas
from arraylab.frontend import fast_frame
from arraylab.labels import labelled_frames
from arraylab.recording import Recording
from arraylab.scoring import Score, score

MOST_TUNING_FRAMES = 500


@dataclass(frozen=True)
class Evaluation:
    model: Score
    baseline: Score
    baseline_settings: energy.EnergyDetector
    frames_dropped: int  # for samples that were not finite


def evaluate(
    recordings: Sequence[Recording],
    detector: Detector,
    fully_labelled: bool = False,
    progress: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> Evaluation:
    frames = []
    for recording in recordings:
        check_antennas(recording.num_channels)
        detector.model.require_antennas(recording.num_channels)
        labelled = labelled_frames(recording, detector.shape, fully_labelled)
        frames += [(recording, frame) for frame in labelled]
    labels, found, spectra = [], [], []
    for recording, (span, bands) in progress(frames):
        samples = recording.read(span.start, span.length)
        if np.isfinite(samples).all():
            features = fast_frame(samples, detector.shape.fft_size).features
            labels.append(bands)
            found += detector.find(features[None])[0]
            spectra.append(power_spectrum(features))
    if not labels:
        names = recordings[0].name + (" and the rest" if len(recordings) > 1 else "")
        raise InputError(f"{names}: no labelled frames; labels are SigMF annotations with edges")
    stride = -(-len(labels) // MOST_TUNING_FRAMES)
    baseline = energy.tune(spectra[::stride], labels[::stride])
    return Evaluation(
        score(zip(labels, found, strict=True)),
        score(zip(labels, map(baseline.find, spectra), strict=True)),
        baseline,
        len(frames) - len(labels),
    )
