"""`arraylearn evaluate`"""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from arraylab.recording import ReadOptions, find_recordings
from arraylearn_cli import options
from arraylearn_cli.console import note_dropped_frames, plural, tracked

FIGURES = {
    "f1": ("F1 at IoU 0.5", ".3f"),
    "tight_f1": ("F1 at IoU 0.8", ".3f"),
    "overlap_recall": ("Recall of overlapping signals", ".3f"),
    "median_width_error": ("Median width error", ".1%"),
    "missed": ("Missed signals", ",d"),
    "false": ("False signals", ",d"),
}


@click.command()
@options.data
@options.model
@options.fully_labelled
@options.as_json
@options.threshold
@options.fft_size
@options.slices
@options.reading
def evaluate(
    paths: list[Path],
    model: str | None,
    fully_labelled: bool,
    as_json: bool,
    threshold: float | None,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
) -> None:
    """Score a model on labelled recordings, beside a tuned energy detector."""
    from arraylab import evaluation
    from arraylab.detector import Detector

    recordings = find_recordings(paths, reading)
    options.accept(recordings)
    detector = Detector(model or "", fft_size or 0, slices or 0, threshold or 0)
    result = evaluation.evaluate(recordings, detector, fully_labelled, partial(tracked, "Scoring"))
    note_dropped_frames(result.frames_dropped)
    columns = {
        name: {figure: getattr(score, figure) for figure in FIGURES}
        for name, score in (("model", result.model), ("energy_detector", result.baseline))
    }
    frames, signals = result.model.frames, result.model.labelled
    settings = asdict(result.baseline_settings)
    if as_json:
        totals = {"frames": frames, "signals": signals, "energy_detector_settings": settings}
        print(json.dumps(totals | columns))
        return
    print(f"{plural(signals, 'labelled signal')} in {plural(frames, 'frame')}\n")
    print(f"{'':30}{'model':>10}{'energy detector':>18}")
    for figure, (title, style) in FIGURES.items():
        ours, theirs = (
            "-" if column[figure] is None else format(column[figure], style)
            for column in columns.values()
        )
        print(f"{title:30}{ours:>10}{theirs:>18}")
    print("\nThe energy detector was tuned on these frames:")
    print(", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items()))
