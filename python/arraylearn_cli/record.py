"""`arraylearn record`"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from arraylab.errors import InputError
from arraylab.recording import limits, open_recording
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.geometry import to_points
from arraylab.recording.growing import growing_recording
from arraylab.recording.metadata import DATA
from arraylab.recording.writing import check_new_recording
from arraylab.spectral.frame import MAX_ANTENNAS
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import INTERRUPTED, note, printable

RADIOS = ("sidekiq", "kraken", "uhd", "soapy", "simulator")
PAPER_TUNINGS = "375e6:2573e6:115"
MAX_TUNINGS = 10_000


@click.command(context_settings={"show_default": True})
@click.option(
    "--out", type=options.PATH, metavar="DIR", required=True, help="Gets a recording a tuning."
)
@click.option("--radio", type=click.Choice(RADIOS), default="sidekiq")
@click.option(
    "--device",
    default="",
    help="A Sidekiq's card, a KrakenSDR's HOST, UHD's or Soapy's arguments, or a seed.",
)
@click.option(
    "--radio-options",
    metavar="'NAME=VALUE; ...'",
    default="",
    help="Such as clock_source, time_source, subdevices, antennas, lo_sources or stream_args.",
)
@click.option(
    "--frequencies",
    "--frequency",
    metavar="HZ,...",
    default=PAPER_TUNINGS,
    help="Centres. FIRST:LAST:COUNT spaces them evenly, and @SECONDS gives one its own dwell.",
)
@click.option("--dwell", metavar="SECONDS", default=0.1, help="Recorded at each centre.")
@click.option("--settle", metavar="SECONDS", default=0.02, help="Discarded after each tuning.")
@click.option(
    "--num-channels",
    type=click.IntRange(1, MAX_ANTENNAS),
    metavar="N",
    help="[default: 4; KrakenSDR 5]",
)
@click.option("--rate", type=float, metavar="HZ", help="[default: 50e6; KrakenSDR 2.4e6]")
@click.option("--bandwidth", metavar="HZ", default=0.0, help="0 follows the rate.")
@click.option("--gain", metavar="DB", default=15.0)
@click.option("--format", "datatype", type=click.Choice(["ci16_le", "cf32_le"]), default="ci16_le")
@options.positions
@options.overwrite
def record(
    out: Path,
    radio: str,
    device: str,
    radio_options: str,
    frequencies: str,
    dwell: float,
    settle: float,
    num_channels: int | None,
    rate: float | None,
    bandwidth: float,
    gain: float,
    datatype: str,
    positions: list[list[float]] | None,
    overwrite: bool,
) -> None:
    """Record an array at a list of frequencies. The defaults are the array paper's."""
    from gnuradio import arraylearn, gr
    from gnuradio.arraylearn import apps
    from gnuradio.arraylearn.scheduler.failures import Failure

    from arraylearn_cli.flowgraph import run_to_end

    Failure.is_logged = False
    usual = apps.usual(radio)
    num_channels = num_channels or usual.num_channels
    rate = limits.sample_rate(usual.sample_rate if rate is None else rate, "--rate")
    tunings = [
        (out / f"{index:04d}-{frequency / 1e6:.10g}MHz.sigmf-meta", frequency, seconds)
        for index, (frequency, seconds) in enumerate(_schedule(frequencies, dwell))
    ]
    places = to_points(positions, num_channels, "--positions").tolist() if positions else []
    for path, _, _ in tunings:
        check_new_recording(path, overwrite=overwrite)
    row_bytes = num_channels * parse_datatype(datatype, "--format").sample_bytes
    needed = sum(seconds for _, _, seconds in tunings) * rate * row_bytes
    _check_room(out, needed, [path.with_suffix(DATA) for path, _, _ in tunings])

    with _showing_log("info"):  # At this level gr-sidekiq says that the card took another rate.
        source = arraylearn.radio_source(
            radio, device, num_channels, rate, tunings[0][1], bandwidth, gain, settle, radio_options
        )
    for _, frequency, _ in tunings:
        source.check_frequency(frequency)
    source.settle()
    flowgraph = gr.top_block("record")
    # The stream stops between tunings, so no sample of one can reach the next one's file.
    for path, frequency, seconds in tunings:
        with _showing_log("warn"):
            source.set_frequency(frequency)
        count = apps.count_samples(seconds, rate)
        with growing_recording(path, overwrite=overwrite) as place:
            sink = arraylearn.sigmf_sink(
                place, num_channels, datatype, max_samples=count, positions=places
            )
            for channel in range(num_channels):
                flowgraph.connect((source, channel), (sink, channel))
            with _showing_log("warn"):
                finished = run_to_end(flowgraph, sink.samples_written, count, "Recording", source)
            flowgraph.disconnect_all()
            if sink.error:
                raise sink.error
            if not finished and place != path:
                note(f"stopped; the earlier {path} is kept")
                raise SystemExit(INTERRUPTED)
        for written in sink.paths():
            _report(path.with_name(written.name))
        if not finished:
            note("stopped; what was recorded is kept")
            raise SystemExit(INTERRUPTED)


@contextmanager
def _showing_log(level: str) -> Iterator[None]:
    """Commands hide GNU Radio's log, but only there does a driver say what is wrong."""
    from gnuradio import gr

    usual = gr.logging().default_level()
    gr.logging().set_default_level(min(usual, getattr(gr.log_levels, level), key=int))
    try:
        yield
    finally:
        gr.logging().set_default_level(usual)


def _schedule(text: str, dwell: float) -> list[tuple[float, float]]:
    """Each tuning's frequency and seconds."""
    tunings: list[tuple[float, float]] = []
    for item in text.split(","):
        span, at, own_dwell = item.partition("@")
        seconds = _numbers(own_dwell, ",", "--frequencies")[0] if at else dwell
        match _numbers(span, ":", "--frequencies"):
            case [frequency]:
                centres = [frequency]
            case [first, last, count] if count.is_integer() and 2 <= count <= MAX_TUNINGS:
                centres = [first + (last - first) * n / (count - 1) for n in range(int(count))]
            case _:
                raise InputError(
                    "--frequencies takes HZ or FIRST:LAST:COUNT, with a count of 2 to "
                    f"{MAX_TUNINGS:,}, not {item!r}"
                )
        limits.number(seconds, "the dwell", 1e-6, 1e6)
        tunings += [(round(limits.number(hz, "a frequency", 1)), seconds) for hz in centres]
    return tunings


def _numbers(text: str, separator: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.split(separator)]
    except ValueError:
        raise InputError(f"{option} takes numbers such as 915e6 or 0.25, not {text!r}") from None


def _check_room(out: Path, needed: float, replaced: list[Path]) -> None:
    free = shutil.disk_usage(next(f for f in (out, *out.absolute().parents) if f.exists())).free
    old = [path.lstat() for path in replaced if path.exists()]
    # Each old file is freed only once its replacement is whole.
    free += sum(sorted(file.st_size for file in old if file.st_nlink == 1)[:-1])
    if needed > free:
        raise InputError(f"{out}: needs {needed / 1e6:,.1f} MB, and {free / 1e6:,.1f} MB is free")


def _report(path: Path) -> None:
    recording = open_recording(path)
    facts = [plural(recording.num_samples, "sample")]
    if gaps := [
        capture.lost_before for capture in recording.captures[1:] if not capture.contiguous
    ]:
        facts.append(f"{sum(gaps):,} lost in {plural(len(gaps), 'gap')}")
    if clipped := sum(recording.global_fields.get("arraylearn:clipped_samples", ())):
        facts.append(f"{clipped:,} clipped; lower --gain")
    print(f"{printable(str(path))}: {', '.join(facts)}", flush=True)
