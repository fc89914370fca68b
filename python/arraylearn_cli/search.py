"""`arraylearn search` and `novelty`"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.recording.collecting import usable_recordings
from arraylab.signals import Signal, table_order
from arraylearn_cli import options, reports
from arraylearn_cli.console import DAMAGED, note, printable, progress_bar

if TYPE_CHECKING:
    from arraylab.embedding.searching import Match, Searcher


def _shared(command: options.Command) -> options.Command:
    for option in (
        options.reading,
        options.detecting,
        options.overwrite,
        options.encoder,
        options.as_json,
        click.option("--plot", type=options.PATH, metavar="PNG", help="Draw a sheet of pictures."),
        click.option("--top", type=options.COUNT, default=11, help="How many. [default: 11]"),
        options.data,
    ):
        command = option(command)
    return command


@click.command()
@click.option(
    "--like", type=options.PATH, metavar="RECORDING", required=True, help="It holds the example."
)
@click.option("--signal", "row", type=options.COUNT, metavar="N", help="Its row in detect's table.")
@click.option("--at", type=float, metavar="HZ", help="Or the one centred nearest to this.")
@_shared
def search(
    paths: list[Path],
    like: Path,
    row: int | None,
    at: float | None,
    top: int,
    plot: Path | None,
    as_json: bool,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """List the signals in recordings that are most like a chosen one.

    The example is the signal with the most energy in --like, unless another is chosen.
    """
    if row is not None and at is not None:
        raise click.UsageError("choose the signal by only one of --signal and --at")
    home, (recordings, problems) = open_recording(like, reading), usable_recordings(paths, reading)
    with _searcher([home, *recordings], plot, overwrite, settings) as searcher:
        from arraylab.detection.offline import scan, stream_for
        from arraylab.embedding.recorded import describe_rows
        from arraylab.extraction.excerpts import choose

        found = scan(home, stream_for(home, searcher.detector))
        signals = sorted((each.signal for one in found for each in one.ended), key=table_order)
        searcher.advance(home.num_samples)
        if not signals:
            raise InputError(f"{home.name}: no signals found, so there is no example")
        example, _ = choose(home, signals, row, at)
        wanted = describe_rows(home, [example], searcher.encoder).embeddings[0]
        matches = searcher.most_like(wanted, recordings, top + 1)
    itself = Path(home.name).resolve(), example
    matches = [m for m in matches if (Path(m.recording.name).resolve(), m.signal) != itself][:top]
    _report(matches, as_json, plot, overwrite, [("The example", home, example)])
    _name_unread(problems)


@click.command()
@click.option(
    "--baseline",
    type=options.PATH,
    metavar="EARLIER",
    multiple=True,
    required=True,
    help="An earlier recording, or a folder of them. It may be repeated.",
)
@_shared
def novelty(
    paths: list[Path],
    baseline: list[Path],
    top: int,
    plot: Path | None,
    as_json: bool,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """List the signals in recordings that are least like any in earlier ones."""
    earlier, earlier_problems = usable_recordings(baseline, reading)
    recordings, problems = usable_recordings(paths, reading)
    with _searcher([*earlier, *recordings], plot, overwrite, settings) as searcher:
        matches = searcher.least_like(earlier, recordings, top)
    _report(matches, as_json, plot, overwrite)
    _name_unread([*earlier_problems, *problems])


def _name_unread(problems: Sequence[str]) -> None:
    for problem in problems:
        note(f"error: {problem}")
    if problems:
        raise SystemExit(DAMAGED)


@contextmanager
def _searcher(
    recordings: Sequence[Recording], plot: Path | None, overwrite: bool, settings: dict[str, Any]
) -> Iterator["Searcher"]:
    if plot:
        from arraylab.plots.signals import check_plot_target

        check_plot_target(plot, overwrite)
    options.accept(recordings)
    from arraylab.embedding.encoder import open_encoder
    from arraylab.embedding.searching import Searcher
    from arraylearn_cli.scanning import detector_from

    models = detector_from(settings), open_encoder(settings["encoder"])
    with progress_bar("Searching", sum(each.num_samples for each in recordings)) as advance:
        yield Searcher(*models, note, advance)


def _report(
    matches: Sequence["Match"],
    as_json: bool,
    plot: Path | None,
    overwrite: bool,
    first: Sequence[tuple[str, Recording, Signal]] = (),
) -> None:
    if not as_json:
        print(f"{reports.TABLE_HEADER.replace(' row', 'rank')} {'similarity':>11}  recording")
    pictures = list(first)
    for rank, (recording, signal, similarity) in enumerate(matches, 1):
        if as_json:
            extras = {"recording": recording.name, "similarity": similarity}
            print(json.dumps(signal.to_fields() | extras))
        else:
            line = reports.table_line(rank, signal, recording.require_sample_rate())
            print(f"{line} {similarity:11.3f}  {printable(recording.name)}")
        pictures.append((f"{rank}: similarity {similarity:.2f}", recording, signal))
    if not matches:
        note("no signals found" + "; no plot" * bool(plot))
    elif plot:
        from arraylab.plots.sheets import MAX_PICTURES, sheet_figure
        from arraylab.plots.signals import save_figure

        save_figure(sheet_figure(pictures), plot, overwrite)
        note(f"wrote {plot}" + f", with {MAX_PICTURES} pictures" * (len(pictures) > MAX_PICTURES))
