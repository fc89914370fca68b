"""`arraylearn extract`"""

import math
from bisect import bisect_right
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from arraylab.errors import InputError
from arraylab.files import check_new_file, new_file
from arraylab.frame import FrameShape
from arraylab.recording import Capture, ReadOptions, Recording, open_recording
from arraylab.recording.metadata import DATA, META, dump_metadata, sigmf_file
from arraylab.recording.timeline import format_datetime
from arraylab.signals import Signal
from arraylearn_cli import options
from arraylearn_cli.console import plural, printable
from arraylearn_cli.flowgraph import run_to_end

if TYPE_CHECKING:
    from gnuradio.arraylearn.extraction import Excerpt


@click.command()
@options.recording
@click.option("--out", type=options.PATH, metavar="OUT", required=True, help="The SigMF to write.")
@click.option("--signal", "row", type=options.COUNT, metavar="N", help="Row N of detect's table.")
@click.option("--at", type=float, metavar="HZ", help="The signal that is centred nearest to this.")
@click.option(
    "--band",
    type=(float, float),
    metavar="LOWER UPPER",
    help="Whatever fills this band, in Hz, throughout. Nothing is detected.",
)
@click.option(
    "--decimation", type=options.COUNT, help="[default: the most that leaves twice the bandwidth]"
)
@options.overwrite
@options.model
@options.threshold
@options.fft_size
@options.slices
@options.reading
def extract(
    paths: list[Path],
    out: Path,
    row: int | None,
    at: float | None,
    band: tuple[float, float] | None,
    decimation: int | None,
    overwrite: bool,
    reading: ReadOptions,
    **detection: Any,
) -> None:
    """Write one signal as single-channel SigMF: beamformed, tuned and decimated.

    It is the one with the most energy unless another is chosen. The other signals are nulled,
    and the array needs no calibration.
    """
    if sum(choice is not None for choice in (row, at, band)) > 1:
        raise click.UsageError("choose the signal by only one of --signal, --at and --band")
    shape = FrameShape(
        detection["fft_size"] or FrameShape.fft_size, detection["slices"] or FrameShape.slices
    )
    recording = open_recording(paths, reading)
    if out.is_dir():
        raise InputError(f"{out}: is a folder; name the recording to write")
    meta, data = sigmf_file(out, META), sigmf_file(out, DATA)
    streams = recording.source.streams
    for path in (meta, data):
        if any(path.resolve() in (s.samples.region.path, s.metadata_path) for s in streams):
            raise InputError(f"{path}: is part of the input; choose another name")
        check_new_file(path, overwrite=overwrite)
    options.accept([recording])

    from gnuradio.arraylearn.extraction import choose_decimation

    if band:
        excerpts = _throughout(recording, *band)
    else:
        excerpts = [_around(recording, _choose(_detect(recording, detection), row, at), shape)]
    rate, (*_, lower, upper) = recording.require_sample_rate(), excerpts[0]
    decimation = choose_decimation(upper - lower, rate, decimation)
    with (
        new_file(meta, overwrite=overwrite) as described,
        new_file(data, overwrite=overwrite) as raw,
    ):
        with raw.open("wb") as file:
            for excerpt in excerpts:
                _run(recording, excerpt, decimation, file, shape)
        document = _describe(recording, excerpts, decimation)
        described.write_bytes(dump_metadata(document, meta))
    count = sum(label["core:sample_count"] for label in document["annotations"])
    print(
        f"Wrote {printable(str(meta))}: {lower / 1e6:.6f} to {upper / 1e6:.6f} MHz, "
        f"{plural(count, 'sample')} at {rate / decimation / 1e6:.10g} MS/s"
    )


def _detect(recording: Recording, settings: dict[str, Any]) -> list[Signal]:
    from gnuradio import arraylearn, gr

    source, flowgraph = arraylearn.recording_source(recording), gr.top_block("detect")
    given = {name: value for name, value in settings.items() if value}
    detector = arraylearn.signal_detector(recording.num_channels, **given)
    for channel in range(recording.num_channels):
        flowgraph.connect((source, channel), (detector, channel))
    signals: list[Signal] = []
    detector.regression.listen("signals", signals.extend)
    if not run_to_end(flowgraph, lambda: detector.regression.samples_done, recording.num_samples):
        raise click.Abort
    if error := source.error or detector.error:
        raise error
    if not signals:
        raise InputError(f"{recording.name}: no signals found; name a band with --band")
    return sorted(signals)


def _choose(signals: list[Signal], row: int | None, at: float | None) -> Signal:
    if row:
        if row > len(signals):
            raise InputError(f"there is no signal {row}: detect finds {len(signals)}")
        return signals[row - 1]
    if at is not None:
        held = [signal for signal in signals if signal.holds(at)]
        if not held:
            raise InputError(f"no signal's band holds {at:.12g} Hz; `arraylearn detect` lists them")
        nearest = min(held, key=lambda s: abs(s.freq_lower_edge + s.freq_upper_edge - 2 * at))
        signals = [signal for signal in held if signal.shares_band_with(nearest)]
    return max(signals, key=lambda signal: signal.energy)


def _around(recording: Recording, signal: Signal, shape: FrameShape) -> "Excerpt":
    """Times are found only to the slice, so a slice more is kept at each end."""
    from gnuradio.arraylearn.extraction import Excerpt

    capture = _capture_at(recording, signal.sample_start)
    start = max(signal.sample_start - shape.fft_size, capture.sample_start)
    end = min(signal.sample_end + shape.fft_size, capture.sample_start + capture.sample_count)
    edges = signal.freq_lower_edge, signal.freq_upper_edge
    return Excerpt(start, end - start, capture.frequency or 0, *edges)


def _throughout(recording: Recording, lower: float, upper: float) -> list["Excerpt"]:
    from gnuradio.arraylearn.extraction import Excerpt

    if not lower < upper:
        raise InputError(f"--band's edges must ascend, but they are {lower:g} and {upper:g}")
    half = recording.require_sample_rate() / 2
    excerpts = [
        Excerpt(capture.sample_start, capture.sample_count, centre, lower, upper)
        for capture in recording.captures
        if (centre := capture.frequency or 0) - half <= lower and upper <= centre + half
    ]
    if not excerpts:
        centre = recording.captures[0].frequency or 0
        raise InputError(
            f"{recording.name}: holds {centre - half:.12g} to {centre + half:.12g} Hz, "
            f"which does not cover --band {lower:.12g} {upper:.12g}"
        )
    return excerpts


def _run(
    recording: Recording, excerpt: "Excerpt", decimation: int, file: BinaryIO, shape: FrameShape
) -> None:
    from gnuradio.arraylearn.extraction import extraction

    flowgraph = extraction(recording, excerpt, decimation, file.write, shape)
    if not run_to_end(
        flowgraph, lambda: flowgraph.source.samples_read, excerpt.length, "Extracting"
    ):
        raise click.Abort
    if error := flowgraph.source.error or flowgraph.sink.error:
        raise error


def _describe(recording: Recording, excerpts: list["Excerpt"], decimation: int) -> dict[str, Any]:
    rate, start = recording.require_sample_rate(), 0
    captures, annotations = [], []
    for excerpt in excerpts:
        capture, count = (
            _capture_at(recording, excerpt.start),
            math.ceil(excerpt.length / decimation),
        )
        captures.append(
            {
                "core:sample_start": start,
                "core:frequency": excerpt.middle,
                "arraylearn:source_sample_start": excerpt.start,
            }
        )
        if capture.time_ns is not None:
            elapsed_ns = round((excerpt.start - capture.sample_start) * 1e9 / rate)
            captures[-1]["core:datetime"] = format_datetime(capture.time_ns + elapsed_ns)
        annotations.append(
            {
                "core:sample_start": start,
                "core:sample_count": count,
                "core:freq_lower_edge": excerpt.lower,
                "core:freq_upper_edge": excerpt.upper,
            }
        )
        start += count
    fields = {
        "core:datatype": "cf32_le",
        "core:sample_rate": rate / decimation,
        "core:num_channels": 1,
        "core:recorder": "gr-arraylearn",
        "core:description": f"Beamformed from {Path(recording.name).name}",
        "arraylearn:decimation": decimation,
    }
    return {"global": fields, "captures": captures, "annotations": annotations}


def _capture_at(recording: Recording, sample: int) -> Capture:
    captures = recording.captures
    return captures[bisect_right(captures, sample, key=lambda each: each.sample_start) - 1]
