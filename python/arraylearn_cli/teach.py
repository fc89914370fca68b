"""`arraylearn teach`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arraylab.files import check_new_file
from arraylab.recording import ReadOptions, find_recordings
from arraylab.signals import UNKNOWN
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import note, printable

if TYPE_CHECKING:
    from arraylab.naming.fitting import Lesson


@click.command()
@options.data
@click.option("--out", type=options.PATH, metavar="FILE", required=True, help="The classes: JSON.")
@options.encoder
@options.as_json
@options.overwrite
@options.reading
def teach(
    paths: list[Path],
    out: Path,
    encoder: str | None,
    as_json: bool,
    overwrite: bool,
    reading: ReadOptions,
) -> None:
    """Learn the kinds of signal that annotations name, for `detect --classes`.

    Each annotation with a core:label and frequency edges is an example. Five of each kind will do.
    """
    recordings = find_recordings(paths, reading)
    for recording in recordings:
        recording.check_apart([out])
    check_new_file(out, overwrite=overwrite)
    options.accept([recording for recording in recordings if recording.annotations])

    from arraylab.embedding.encoder import open_encoder
    from arraylab.naming import teaching

    lesson = teaching.teach(recordings, open_encoder(encoder), note)
    lesson.classes.save(out, overwrite)
    if as_json:
        counts = {"counts": lesson.counts.tolist(), "confusion": lesson.confusion.tolist()}
        print(json.dumps({"names": lesson.classes.names, **counts}))
    else:
        _print_confusion(lesson)
    note(f"wrote {out}")


def _print_confusion(lesson: "Lesson") -> None:
    """The names come last, since their widths on a terminal cannot be known."""
    names, confusion = lesson.classes.names, lesson.confusion
    width = len(str(max(confusion.max(), len(names)))) + 2
    print("Cross-validated confusion matrix: what each kind's examples were called when held out.")
    numbers = "".join(f"{number:{width}}" for number in range(1, len(names) + 1))
    print(f"{'kind':>4}{numbers} {UNKNOWN:>8} {'examples':>9}  name")
    for kind, (*called, unknown) in enumerate(confusion.tolist()):
        cells = "".join(f"{count or '.':>{width}}" for count in called) + f" {unknown or '.':>8}"
        print(f"{kind + 1:4}{cells} {lesson.counts[kind]:9}  {printable(names[kind])}")
    if tested := confusion.sum():
        print(f"{confusion.trace():,} of {tested:,} right ({confusion.trace() / tested:.0%}).")
    if single := int((lesson.counts == 1).sum()):
        print(f"{plural(single, 'kind')} with only one example could not be tested.")
