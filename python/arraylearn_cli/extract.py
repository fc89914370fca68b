"""`arraylearn extract`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arraylab.bearings.offsets import GLANCE_SAMPLES, channel_offsets, describe_offsets
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.recording.writing import check_new_recording
from arraylab.signals import Signal, table_order
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import INTERRUPTED, note, printable, progress_bar

if TYPE_CHECKING:
    from arraylab.extraction.baseband import OutputRate
    from arraylab.extraction.selection import Selection

Span = tuple[float, float]
SPAN = (float, float)


@click.command()
@options.recording
@click.option("--out", type=options.PATH, metavar="OUT", required=True, help="SigMF; or a folder.")
@click.option("--signal", "row", type=options.COUNT, metavar="N", help="Row N of detect's table.")
@click.option("--at", type=float, metavar="HZ", help="The signal that is centred nearest to this.")
@click.option(
    "--band",
    type=SPAN,
    metavar="LOWER UPPER",
    help="Whatever fills this band, in Hz, throughout. With --all, the rows centred in it.",
)
@click.option("--all", "every", is_flag=True, help="Write each row as a pair in the folder OUT.")
@click.option("--width", type=SPAN, metavar="MIN MAX", help="With --all: only so wide, in Hz.")
@click.option("--length", "length_ms", type=SPAN, metavar="MIN MAX", help="Or so long, in ms.")
@click.option("--bearings", type=SPAN, metavar="FROM TO", help="Or from this sector, clockwise.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Or of this kind.")
@click.option("--decimation", type=options.COUNT, help="[default: to twice the bandwidth or more]")
@click.option("--output-rate", type=float, metavar="HZ", help="Resample to exactly this.")
@click.option(
    "--oversampling", type=float, metavar="X", help="Or to this many times the bandwidth."
)
@options.overwrite
@options.classes
@options.bearings
@options.detecting
@options.reading
def extract(
    paths: list[Path],
    out: Path,
    row: int | None,
    at: float | None,
    band: Span | None,
    every: bool,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Write signals as single-channel SigMF: beamformed, tuned and resampled.

    It writes the one with the most energy unless others are chosen. Whatever overlaps it is
    nulled, and the array needs no calibration.
    """
    from arraylab.extraction.baseband import OutputRate
    from arraylab.extraction.selection import Selection

    limits = {name: settings.pop(name) for name in ("width", "length_ms", "bearings", "labels")}
    rate = OutputRate(
        *(settings.pop(name) for name in ("decimation", "output_rate", "oversampling"))
    )
    if sum((row is not None, at is not None, every or band is not None)) > 1:
        raise click.UsageError(
            "choose the signal by only one of --signal, --at and --band, or --all"
        )
    if any(limits.values()) and not every:
        raise click.UsageError("--width, --length, --bearings and --label are limits for --all")
    recording = open_recording(paths, reading)
    if not every:
        check_new_recording(out, overwrite=overwrite, source=recording)
    elif out.exists() and (not out.is_dir() or (any(out.iterdir()) and not overwrite)):
        raise InputError(f"{out}: already exists, and is not an empty folder; see `overwrite`")
    options.accept([recording])
    if any(offsets := channel_offsets(recording, GLANCE_SAMPLES)):
        note(f"the beam may lose gain: {describe_offsets(offsets)}")
    if every:
        _extract_all(recording, Selection(band, **limits), rate, out, overwrite, settings)
    else:
        _extract_one(recording, (row, at, band), rate, out, overwrite, settings)


def _extract_one(
    recording: Recording,
    choice: tuple[int | None, float | None, Span | None],
    rate: "OutputRate",
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    from arraylab.extraction import excerpts
    from arraylab.extraction.writing import write_basebands

    row, at, band = choice
    if band:
        chosen = excerpts.of_band(recording, *band)
    else:
        signals = _detect(recording, settings)
        signal, others = excerpts.choose(recording, signals, row, at)
        chosen = [excerpts.of_row(recording, signal)]
        if others and not row:
            note(f"{plural(others, 'other burst')} in this band; --all --band writes every one")
    basebands = excerpts.basebands(recording, chosen, rate)
    with progress_bar("Extracting", sum(excerpt.length for excerpt in chosen)) as advance:
        written = write_basebands(recording, basebands, out, overwrite, advance=advance)
    _note_non_finite(sum(baseband.non_finite for baseband in basebands))
    count, (*_, lower, upper) = sum(baseband.count for baseband in basebands), chosen[0]
    print(
        f"Wrote {printable(str(written))}: {lower / 1e6:.6f} to {upper / 1e6:.6f} MHz, "
        f"{plural(count, 'sample')} at {basebands[0].output_rate / 1e6:.10g} MS/s"
    )


def _detect(recording: Recording, settings: dict[str, Any]) -> list[Signal]:
    from arraylearn_cli.scanning import scan_to_end, stream_from

    signals: list[Signal] = []
    stream = stream_from(recording, settings)
    if not scan_to_end(
        recording, stream, lambda found: signals.extend(h.signal for h in found.ended)
    ):
        raise click.Abort
    return sorted(signals, key=table_order)


def _extract_all(
    recording: Recording,
    wanted: "Selection",
    rate: "OutputRate",
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    from arraylab.extraction.writing import RowWriter
    from arraylearn_cli.scanning import scan_to_end, stream_from

    if wanted.labels and not settings.get("classes"):
        raise click.UsageError("--label needs --classes")
    settings["azimuth"] |= bool(wanted.bearings)
    stream, sample_rate = stream_from(recording, settings), recording.require_sample_rate()
    if stream.namer and stream.namer.classes:
        wanted.check_labels(stream.namer.classes.names)
    writer, finished = RowWriter(recording, out, rate, overwrite), False
    try:
        finished = scan_to_end(
            recording,
            stream,
            lambda found: writer.add(
                h.signal for h in found.ended if wanted.accepts(h.signal, sample_rate)
            ),
        )
    finally:
        writer.close(abandon=not finished)
    _note_non_finite(writer.non_finite)
    if writer.too_wide:
        note(f"{plural(writer.too_wide, 'row')} did not fit the output rate, and were left out")
    print(f"Wrote {plural(writer.written, 'signal')} to {printable(str(out))}")
    if not finished:
        raise SystemExit(INTERRUPTED)


def _note_non_finite(count: int) -> None:
    if count:
        note(f"{plural(count, 'sample')} held a NaN or an infinity, and were replaced by zero")
