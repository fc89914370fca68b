"""`arraylearn detect`"""

from functools import partial
from pathlib import Path

import click

from arraylab.recording import ReadOptions, check_annotation_target, open_recording, write_annotated
from arraylab.signals import Signal
from arraylearn_cli import bearing_options, options, reports
from arraylearn_cli.console import INTERRUPTED, note, note_dropped_frames


@click.command()
@options.recording
@options.model
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a signal.")
@click.option("--per-frame", is_flag=True, help="Judge each frame alone.")
@click.option("--plot", type=options.PATH, metavar="PNG", help="Draw a boxed spectrogram.")
@click.option("--annotate", type=options.PATH, metavar="OUT", help="Write the signals as SigMF.")
@click.option("--azimuth", is_flag=True, help="Add bearings, from the antennas' positions.")
@click.option("--calibration", type=options.PATH, metavar="CAL", help="Add calibrated bearings.")
@bearing_options.positions
@bearing_options.in_step
@click.option(
    "--reference",
    type=options.PATH,
    metavar="RECORDING",
    help="A signal at a known bearing, which gives the channels' present phases.",
)
@options.overwrite
@options.threshold
@options.fft_size
@options.slices
@options.reading
def detect(
    paths: list[Path],
    model: str | None,
    as_json: bool,
    per_frame: bool,
    plot: Path | None,
    annotate: Path | None,
    azimuth: bool,
    calibration: Path | None,
    positions: list[list[float]] | None,
    in_step: bool,
    reference: Path | None,
    overwrite: bool,
    threshold: float | None,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
) -> None:
    """Find every signal in a recording, with its edges, times and SNR.

    RECORDING is SigMF, File Meta Sink output, or raw files: one an antenna, or one interleaved.
    """
    recording = open_recording(paths, reading)
    if annotate:
        check_annotation_target(recording, annotate, overwrite=overwrite)
    if plot:
        from arraylab import plots

        plots.check_plot_target(plot, overwrite)
    options.accept([recording])
    finder = None
    if azimuth or calibration or positions or reference:
        finder = bearing_options.direction_finder(
            recording, calibration, positions, reference, in_step
        )

    from gnuradio import arraylearn
    from gnuradio.arraylearn.offline import connect_recording

    from arraylearn_cli.flowgraph import run_to_end

    detector = arraylearn.signal_detector(
        recording.num_channels,
        model=model or "",
        fft_size=fft_size or 0,
        slices=slices or 0,
        threshold=threshold or 0,
        calibration=finder or "",
    )
    flowgraph, source = connect_recording(recording, detector)

    # Joined signals arrive as they end, so their table waits to be sorted. The rest streams.
    listen = partial(detector.regression.listen, "detections" if per_frame else "signals")
    print_rows = partial(reports.print_rows, sample_rate=recording.require_sample_rate())
    sorted_table = not (as_json or per_frame)
    signals: list[Signal] = []
    if sorted_table or plot or annotate:
        listen(signals.extend)
    if not sorted_table:
        listen(reports.print_json_lines if as_json else print_rows)
    if not as_json:
        print(reports.TABLE_HEADER + reports.BEARING_HEADER * bool(finder))

    finished = run_to_end(
        flowgraph, lambda: detector.regression.samples_done, recording.num_samples
    )
    if sorted_table:
        print_rows(sorted(signals))
    if error := source.error or detector.error:
        raise error
    if finished and not detector.regression.samples_done:
        raise recording.nothing_finite()
    if sorted_table and not signals:
        note("no signals found")
    note_dropped_frames(detector.front_end.frames_dropped())
    if finder and finder.out_of_step:
        note("the channels fell out of step, so bearings are flagged; see Channel Aligner")
    if finder and finder.stale:
        note("the radio was retuned, so bearings are flagged stale; a reference renews its phases")
    if annotate:
        annotations = map(Signal.to_annotation, signals)
        written = write_annotated(
            recording, annotations, annotate, overwrite=overwrite, positions=positions
        )
        note(f"wrote {written}")
    if not finished:
        note(f"stopped at sample {detector.regression.samples_done:,}" + "; no plot" * bool(plot))
        raise SystemExit(INTERRUPTED)
    if plot:
        plots.plot_signals(recording, signals, plot, overwrite)
        note(f"wrote {plot}")
