"""A survey, from paths to files."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from pathlib import Path

from arraylab.detection.detector import Detector
from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file
from arraylab.recording import Recording
from arraylab.recording.collecting import nothing_readable
from arraylab.surveying import stored, tables
from arraylab.surveying.baseline import compare
from arraylab.surveying.checkpoints import Checkpoints
from arraylab.surveying.findings import Survey, assemble
from arraylab.surveying.pieces import Piece, Scanned, Settings, joined, pieces_of
from arraylab.surveying.sharing import on_cluster, on_cores
from arraylab.wording import plural

SIGNALS, EMITTERS, CHANGES, REPORT = "signals.csv", "emitters.csv", "changes.csv", "report.html"
FILES = (SIGNALS, EMITTERS, CHANGES, stored.NAME, REPORT)


def run_survey(
    recordings: Sequence[Recording],
    settings: Settings,
    out: Path | None = None,
    baseline: str | Path | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    problems: Sequence[str] = (),
    advance: Callable[[int], object] = int,
) -> Survey:
    """`problems` name recordings that did not open. `advance` hears of the samples scanned."""
    for path in [out / name for name in FILES] if out else ():
        check_new_file(path, overwrite=overwrite)
    earlier = stored.read_arrays(baseline) if baseline else None
    detector = Detector(**settings.detector)
    if all(each.captures[0].time_ns is not None for each in recordings):
        recordings = sorted(recordings, key=lambda each: each.captures[0].time_ns or 0)
    pieces = [piece for each in recordings for piece in pieces_of(each, detector.shape.samples)]
    checkpoints = out and Checkpoints(out, settings, detector)
    outcomes: dict[int, Scanned | BaseException] = {}
    for number, piece in enumerate(pieces):
        if checkpoints and (scanned := checkpoints.load(piece)):
            outcomes[number] = scanned
            advance(piece.end - piece.start)
    resumed = len(outcomes)
    left = {number: piece for number, piece in enumerate(pieces) if number not in outcomes}
    with closing(
        on_cluster(left, settings, scheduler) if scheduler else on_cores(left, settings, detector)
    ) as results:
        for number, outcome in results:
            if not isinstance(outcome, Scanned | InputError):
                raise outcome
            if checkpoints and isinstance(outcome, Scanned):
                checkpoints.save(pieces[number], outcome)
            outcomes[number] = outcome
            advance(pieces[number].end - pieces[number].start)

    survey = _assembled([(piece, outcomes.pop(n)) for n, piece in enumerate(pieces)], problems)
    survey.resumed = resumed
    if earlier:
        survey.changes = compare(survey.arrays, earlier, survey.notes)
    if out and checkpoints:
        write_survey(survey, out, overwrite, baseline)
        if not survey.problems:  # Otherwise, a second try need scan only what has been mended.
            checkpoints.discard()
    return survey


def _assembled(
    outcomes: Sequence[tuple[Piece, Scanned | BaseException]], unopened: Sequence[str]
) -> Survey:
    recordings, rows, missed, problems, notes = [], [], [], list(unopened), list[str]()
    for recording, own in groupby(outcomes, lambda each: each[0].recording):
        scanned, failed = [], []
        for piece, outcome in own:
            if isinstance(outcome, Scanned):
                scanned.append((piece, outcome))
            else:
                failed.append((piece.start, piece.end))
                cause = str(outcome).removeprefix(f"{recording.name}: ")
        if failed:
            share = f"{plural(sum(end - start for start, end in failed), 'sample')} were left out: "
            problems.append(f"{recording.name}: {share * bool(scanned)}{cause}")
        if any(each.damaged for _, each in scanned):
            problems.append(f"{recording.name}: is damaged; what could be read was surveyed")
        if scanned:
            recordings.append(recording)
            rows.append(joined([(piece, each.rows) for piece, each in scanned]))
            missed.append(failed)
            notes += recording.notes
            notes += (f"{recording.name}: {text}" for _, each in scanned for text in each.notes)
    if not recordings:
        raise nothing_readable(problems)
    survey = assemble(recordings, rows, missed)
    survey.problems, survey.notes = problems, [*dict.fromkeys(notes), *survey.notes]
    return survey


def write_survey(survey: Survey, out: Path, overwrite: bool, baseline: str | Path | None) -> None:
    """No file is replaced until all are whole."""
    from arraylab.surveying.report import write_report

    writers = {
        REPORT: partial(write_report, survey, baseline),
        SIGNALS: partial(tables.write_columns, survey.signals),
        EMITTERS: partial(tables.write_columns, tables.emitter_columns(survey.emitters)),
        stored.NAME: partial(stored.write_arrays, survey.arrays),
    }
    if survey.changes is not None:
        writers[CHANGES] = partial(tables.write_columns, tables.change_columns(survey.changes))
    with ExitStack() as files:
        for name, write in writers.items():
            write(files.enter_context(new_file(out / name, overwrite=overwrite)))
    if survey.changes is None:  # It would tell of the survey that has been replaced.
        (out / CHANGES).unlink(missing_ok=True)
