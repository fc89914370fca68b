"""`arraylearn survey`"""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from arraylab.recording import ReadOptions
from arraylab.recording.collecting import usable_recordings
from arraylab.wording import plural, quantity
from arraylearn_cli import options
from arraylearn_cli.console import DAMAGED, INTERRUPTED, note, printable, progress_bar

MAX_NOTES = 20


@click.command()
@options.data
@click.option(
    "--out", type=options.PATH, metavar="DIR", required=True, help="Where the results go."
)
@click.option(
    "--baseline",
    type=options.PATH,
    metavar="EARLIER",
    help="An earlier survey's DIR, to compare with.",
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="Scan on a Dask cluster that sees the same paths."
)
@options.classes
@options.bearings
@options.overwrite
@options.detecting
@options.reading
def survey(
    paths: list[Path],
    out: Path,
    baseline: Path | None,
    scheduler: str | None,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Find who is on the air, and write signals.csv, emitters.csv and report.html.

    DATA is any number of recordings, or folders of them. If a survey is stopped, the same command
    resumes it.
    """
    from arraylab.surveying.pieces import Settings
    from arraylab.surveying.running import REPORT, run_survey

    recordings, problems = usable_recordings(paths, reading)
    try:
        with progress_bar("Surveying", sum(each.num_samples for each in recordings)) as advance:
            found = run_survey(
                recordings,
                Settings.of(settings),
                out,
                baseline,
                scheduler,
                overwrite,
                problems,
                advance,
            )
    except KeyboardInterrupt:
        note("stopped; the same command resumes")
        raise SystemExit(INTERRUPTED) from None
    if found.resumed:
        note(f"resumed, with {plural(found.resumed, 'piece')} already scanned")
    for text in found.notes[:MAX_NOTES]:
        note(text)
    if unsaid := len(found.notes[MAX_NOTES:]):
        note(f"and {plural(unsaid, 'more note')}")
    for text in found.problems:
        note(f"error: {text}")
    sure = sum(not each.doubtful for each in found.emitters)
    heard = f"{plural(sure, 'emitter')} and {plural(len(found.signals['emitter']), 'signal')}"
    seconds = quantity(found.stretches.seconds.sum(), "s")
    print(f"{heard} in {seconds} of {plural(len(found.recordings), 'recording')}")
    if found.changes is not None:
        counts = Counter[str](each.change for each in found.changes)
        print("Since the baseline: {new} new, {moved} moved, {gone} gone".format_map(counts))
    print(f"Wrote {printable(str(out / REPORT))}, and its tables beside it")
    if found.problems:
        raise SystemExit(DAMAGED)
