"""`arraylearn detect`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import click

from arraylab.errors import InputError
from arraylab.recording import (
    ReadOptions,
    Recording,
    check_annotation_target,
    open_recording,
    write_annotated,
)
from arraylab.recording.collecting import usable_recordings
from arraylab.recording.digital_rf_format import channel_folders
from arraylab.recording.streaming import SampleStream, open_stream
from arraylab.signals import Signal, table_order
from arraylearn_cli import options, reports
from arraylearn_cli.console import DAMAGED, INTERRUPTED, note, printable

if TYPE_CHECKING:
    from arraylab.detection.stream import Report, SignalStream

Span = tuple[float, float]


class _Style(NamedTuple):
    as_json: bool
    lines: bool
    per_frame: bool


@click.command()
@options.recording
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a signal.")
@click.option("--lines", is_flag=True, help="List steady lines in the table too.")
@click.option("--per-frame", is_flag=True, help="Give what is on the air in each frame.")
@click.option("--annotate", type=options.PATH, metavar="OUT", help="Write the signals as SigMF.")
@click.option("--plot", type=options.PATH, metavar="PNG", help="Draw a boxed spectrogram.")
@click.option("--zoom-time", "time_ms", type=(float, float), metavar="START END", help="In ms.")
@click.option("--zoom-band", "band", type=(float, float), metavar="LOWER UPPER", help="In Hz.")
@click.option("--colour", "--color", type=click.Choice(["plain", "bearing"]), help="Of the boxes.")
@options.classes
@click.option("--encoder", metavar="RUN", help="Insist that the classes are for this encoder.")
@options.bearings
@options.overwrite
@options.detecting
@options.reading
def detect(
    paths: list[Path],
    as_json: bool,
    lines: bool,
    per_frame: bool,
    annotate: Path | None,
    plot: Path | None,
    time_ms: Span | None,
    band: Span | None,
    colour: Literal["plain", "bearing"] | None,
    overwrite: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Find every signal in a recording, with its times, edges and power.

    RECORDING is SigMF, WAV, another SDR program's file, or raw files: one an antenna, or one
    interleaved. With a folder, each recording is taken in turn, and JSON rows gain `recording`.
    """
    if not plot and (time_ms or band or colour):
        raise click.UsageError("--zoom-time, --zoom-band and --colour are for a --plot")
    if settings["encoder"] and not settings["classes"]:
        raise click.UsageError("--encoder is for --classes; `arraylearn embed` gives embeddings")
    style = _Style(as_json, lines, per_frame)
    if any(path.is_dir() and not channel_folders(path) for path in paths):
        if plot or annotate:
            raise click.UsageError("--plot and --annotate take one recording, not a folder")
        return _detect_each(paths, reading, settings, style)
    # A plot or an annotated copy reads the samples again, so a pipe's must then be kept.
    piped = paths == [Path("-")] and not (plot or annotate)
    source = open_stream(reading) if piped else open_recording(paths, reading)
    if isinstance(source, SampleStream):
        recording = source.head
        recording.notes, source.notes = source.notes, []
    else:
        recording = source
    options.accept([recording])
    if annotate:
        check_annotation_target(recording, annotate, overwrite=overwrite)
    if plot:
        from arraylab.plots import signals as plots

        plots.check_plot_target(plot, overwrite)
        plots.plot_limits(recording, time_ms, band)

    from arraylearn_cli.scanning import stream_from

    settings["azimuth"] |= colour == "bearing"
    stream = stream_from(recording, settings)
    signals, finished = _print_signals(source, stream, style, keep=bool(plot or annotate))
    if annotate:
        annotations, positions = map(Signal.to_annotation, signals), settings["positions"]
        written = write_annotated(
            recording, annotations, annotate, overwrite=overwrite, positions=positions
        )
        note(f"wrote {written}")
    if not finished:
        note(f"stopped at sample {stream.samples_done:,}" + "; no plot" * bool(plot))
        raise SystemExit(INTERRUPTED)
    if plot:
        figure = plots.signals_figure(recording, signals, time_ms, band, colour or "plain")
        plots.save_figure(figure, plot, overwrite)
        note(f"wrote {plot}")


def _detect_each(
    paths: list[Path], reading: ReadOptions, settings: dict[str, Any], style: _Style
) -> None:
    from arraylab.detection.offline import stream_for
    from arraylearn_cli.scanning import detector_from

    recordings, problems = usable_recordings(paths, reading)
    detector, done = detector_from(settings), 0
    if settings["classes"]:
        from arraylab.naming.classes import open_classes

        settings["classes"] = open_classes(settings["classes"], settings.pop("encoder"))
    for problem in problems:
        note(f"error: {problem}")
    for recording in recordings:
        options.accept([recording])
        try:
            stream = stream_for(recording, detector, **settings)
            if not style.as_json:
                print("\n" * bool(done) + printable(recording.name))
            if not _print_signals(recording, stream, style, name=recording.name)[1]:
                note(f"stopped at sample {stream.samples_done:,} of {recording.name}")
                raise SystemExit(INTERRUPTED)
            done += 1
        except InputError as error:
            note(f"error: {recording.name}: {str(error).removeprefix(f'{recording.name}: ')}")
    if problems or done < len(recordings):
        raise SystemExit(DAMAGED if done else 1)


def _print_signals(
    source: Recording | SampleStream,
    stream: "SignalStream",
    style: _Style,
    keep: bool = False,
    name: str | None = None,
) -> tuple[list[Signal], bool]:
    """Returns the rows, if they are to be kept, and whether the scan came to its end."""
    from arraylearn_cli.scanning import scan_to_end

    recording = source.head if isinstance(source, SampleStream) else source
    rate, signals, printed = recording.require_sample_rate(), list[Signal](), 0
    # Whole signals arrive as they end, so their table waits to be sorted. The rest streams.
    sorted_table = not (style.as_json or style.per_frame)

    def receive(report: "Report") -> None:
        nonlocal printed
        rows = [heard.signal for heard in (report.on_air if style.per_frame else report.ended)]
        if sorted_table or keep:
            signals.extend(rows)
        if style.as_json:
            reports.print_json_lines(rows, name)
        elif style.per_frame:
            reports.print_rows(rows, rate, printed + 1)
            printed += len(rows)

    if not style.as_json:
        bearings = reports.BEARING_HEADER * bool(stream.bearings)
        print(reports.TABLE_HEADER + bearings + reports.LABEL_HEADER * bool(stream.namer))
    finished = scan_to_end(source, stream, receive, style.per_frame)
    if not style.per_frame:
        signals.sort(key=table_order)
    if sorted_table:
        _print_table(signals, rate, style.lines)
    return signals, finished


def _print_table(signals: list[Signal], rate: float, with_lines: bool) -> None:
    reports.print_rows([signal for signal in signals if with_lines or not signal.line], rate)
    if not with_lines and (folded := [signal for signal in signals if signal.line]):
        print(reports.describe_lines(folded))
    if not signals:
        note("no signals found")
