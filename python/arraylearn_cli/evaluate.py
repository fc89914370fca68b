"""`arraylearn evaluate`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arraylab.recording import ReadOptions, find_recordings
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import note_dropped_frames, progress_bar

if TYPE_CHECKING:
    from arraylab.detection.evaluation import Contest

FIGURES = {
    "f1": ("F1", ".3f"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "tight_f1": ("F1 at IoU 0.8", ".3f"),
    "overlap_recall": ("Recall of overlapping signals", ".3f"),
    "median_width_error": ("Median width error", ".1%"),
    "missed": ("Missed signals", ",d"),
    "false": ("False signals", ",d"),
}


@click.command()
@options.data
@options.fully_labelled
@click.option(
    "--iou",
    type=click.FloatRange(0.01, 0.8),
    default=0.5,
    show_default=True,
    help="The overlap at which a row matches a label.",
)
@options.as_json
@options.detecting
@options.reading
def evaluate(
    paths: list[Path],
    fully_labelled: bool,
    iou: float,
    as_json: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Score the rows that `detect` prints against labels, beside a tuned energy detector."""
    from arraylab.detection import evaluation
    from arraylearn_cli.scanning import detector_from

    recordings = find_recordings(paths, reading)
    options.accept(recordings)
    with progress_bar("Scoring", len(recordings) + 1) as advance:
        result = evaluation.evaluate(
            recordings, detector_from(settings), fully_labelled, iou, advance
        )
    note_dropped_frames(result.frames_dropped)
    rows, per_frame = _summary(result.rows), _summary(result.per_frame)
    if as_json:
        print(json.dumps({"frames": result.frames, "iou": iou, **rows, "per_frame": per_frame}))
        return
    labelled = plural(rows["signals"], "labelled signal")
    _print_view(f"Rows as boxes, at IoU {iou:g}: {labelled}", rows)
    bands, frames = plural(per_frame["signals"], "band"), plural(result.frames, "frame")
    _print_view(f"\nFrame by frame, whatever their times: {bands} in {frames}", per_frame)


def _summary(contest: "Contest") -> dict[str, Any]:
    scores = {"model": contest.model, "energy_detector": contest.baseline}
    return {
        "signals": contest.model.labelled,
        "energy_detector_settings": asdict(contest.baseline_settings),
        **{name: {key: getattr(score, key) for key in FIGURES} for name, score in scores.items()},
    }


def _print_view(heading: str, summary: dict[str, Any]) -> None:
    print(f"{heading}\n\n{'':30}{'model':>10}{'energy detector':>18}")
    for key, (title, style) in FIGURES.items():
        values = summary["model"][key], summary["energy_detector"][key]
        ours, theirs = ("-" if value is None else format(value, style) for value in values)
        print(f"{title:30}{ours:>10}{theirs:>18}")
    settings = summary["energy_detector_settings"].items()
    listed = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings)
    print(click.wrap_text(f"The energy detector was tuned on these labels: {listed}", 90))
