"""`arraylearn extract`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from arraylab.errors import InputError
from arraylab.frame import FrameShape
from arraylab.offsets import GLANCE_SAMPLES, channel_offsets, describe_offsets
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.recording.writing import check_new_recording, new_recording
from arraylab.signals import Signal
from arraylearn_cli import options
from arraylearn_cli.console import note, plural, printable
from arraylearn_cli.flowgraph import run_to_end

if TYPE_CHECKING:
    from arraylab.excerpts import Excerpt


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
    (meta,) = check_new_recording(out, overwrite=overwrite, source=recording)
    options.accept([recording])
    if any(offsets := channel_offsets(recording, GLANCE_SAMPLES)):
        note(f"the beam may lose gain: {describe_offsets(offsets)}")

    from gnuradio.arraylearn.extraction import choose_decimation

    from arraylab.excerpts import describe, of_band, of_signal

    if band:
        excerpts = of_band(recording, *band)
    else:
        excerpts = [of_signal(recording, _detect(recording, detection), row, at, shape)]
    rate, (*_, lower, upper) = recording.require_sample_rate(), excerpts[0]
    decimation = choose_decimation(upper - lower, rate, decimation)
    with new_recording(out, overwrite=overwrite, source=recording) as (draft,):
        with draft.data.open("wb") as file:
            for excerpt in excerpts:
                _run(recording, excerpt, decimation, file, shape)
        draft.document = describe(recording, excerpts, decimation)
    count = sum(-(-excerpt.length // decimation) for excerpt in excerpts)
    print(
        f"Wrote {printable(str(meta))}: {lower / 1e6:.6f} to {upper / 1e6:.6f} MHz, "
        f"{plural(count, 'sample')} at {rate / decimation / 1e6:.10g} MS/s"
    )


def _detect(recording: Recording, settings: dict[str, Any]) -> list[Signal]:
    from gnuradio import arraylearn
    from gnuradio.arraylearn.offline import connect_recording

    given = {name: value for name, value in settings.items() if value}
    detector = arraylearn.signal_detector(recording.num_channels, **given)
    flowgraph, source = connect_recording(recording, detector)
    signals: list[Signal] = []
    detector.regression.listen("signals", signals.extend)
    if not run_to_end(flowgraph, lambda: detector.regression.samples_done, recording.num_samples):
        raise click.Abort
    if error := source.error or detector.error:
        raise error
    if not signals:
        raise InputError(f"{recording.name}: no signals found; name a band with --band")
    return sorted(signals)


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
