"""`arraylearn compress` and `arraylearn decompress`"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from arraylab import codec
from arraylab._core.codec import HIDDEN_SNR_DB
from arraylab.recording import ReadOptions, open_recording
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import note, printable, progress_bar

KEPT = {
    "all": "everything is kept, with an error added under the noise",
    "signals": "only the bands and directions with signals are kept; weak ones may be lost",
}


@click.command()
@options.recording
@click.option("--out", type=options.PATH, metavar="FILE", required=True, help="Such as x.arrayz.")
@click.option(
    "--keep",
    type=click.Choice(list(KEPT)),
    default="all",
    show_default=True,
    help="Everything, even under the noise; or only what stands out of it.",
)
@click.option(
    "--margin",
    type=float,
    metavar="DB",
    help="How far under the noise the rounding error stays. [default: 10; -1 for signals]",
)
@click.option(
    "--passband",
    type=click.FloatRange(0.1, 1),
    metavar="SHARE",
    help="The share of the band that the receiver passes. It vouches that noise shows there.",
)
@options.as_json
@options.overwrite
@options.reading
def compress(
    paths: list[Path],
    out: Path,
    keep: str,
    margin: float | None,
    passband: float | None,
    as_json: bool,
    overwrite: bool,
    reading: ReadOptions,
) -> None:
    """Compress a recording, with loss. The recording itself is left as it is.

    Every command reads the result directly.
    """
    recording = open_recording(paths, reading)
    options.accept([recording], need_rate=False)
    settings = codec.Settings(keep, margin, passband or 0)
    with progress_bar("Compressing", recording.num_samples) as advance:
        report = codec.compress(recording, out, settings, overwrite=overwrite, advance=advance)
    if report.unusable_samples:
        note(f"{plural(report.unusable_samples, 'sample')} not finite or over 1e30; stored as zero")
    unknown = max(report.unknown_floor_samples) / recording.num_samples
    if unknown > 0.1 and not passband:
        note("no noise was seen in much of it; if your receiver's does show, --passband saves bits")
    if report.ratio < 1:
        note("the result is larger than the original, which is short or shows little noise")
    lossy = report.exact_samples < recording.num_samples
    if as_json:
        print(json.dumps({"path": str(out), "lossy": lossy, "keep": keep, **asdict(report)}))
        return
    ratios = f"{report.ratio:.2f}x, from {report.original_bytes:,} bytes of {recording.datatype}"
    if report.ratio != report.ratio_to_16_bit:
        ratios += f" ({report.ratio_to_16_bit:.2f}x against 16-bit I and Q)"
    print(f"Wrote        {printable(str(out))}, {report.compressed_bytes:,} bytes")
    print(f"Lossy        {KEPT[keep] if lossy else 'no: every sample is stored exactly'}")
    print(f"Ratio        {ratios}")
    if any(level is not None for level in report.error_db):
        print(f"Noise floor  {_levels(report.noise_floor_dbfs)} dBFS")
        print(f"Error        at most {_levels(report.error_db)} dB, against the noise")
    if unknown:
        depth = HIDDEN_SNR_DB + settings.checked().margin_db
        print(
            f"Unknown      the noise floor, in {_percent(unknown)} of the samples; "
            f"the error there is at least {depth:g} dB under their power"
        )
    if lossy and report.exact_samples:
        print(
            f"Exact        {_percent(report.exact_samples / recording.num_samples)} of the samples"
        )


@click.command()
@click.argument("path", metavar="FILE", type=options.PATH)
@click.option(
    "--out", type=options.PATH, metavar="OUT.sigmf-meta", required=True, help="A SigMF pair."
)
@click.option(
    "--format",
    "datatype",
    type=click.Choice(["cf32_le", "ci16_le"]),
    help="[default: ci16_le if the original fitted it and the error stays as low]",
)
@click.option("--rate", type=float, metavar="HZ", help="Sample rate, in place of the file's.")
@click.option(
    "--fill-noise",
    is_flag=True,
    help="For detectors: put made-up noise, at the measured floor, where --keep signals left none.",
)
@options.overwrite
def decompress(
    path: Path,
    out: Path,
    datatype: str | None,
    rate: float | None,
    fill_noise: bool,
    overwrite: bool,
) -> None:
    """Restore a compressed file as SigMF.

    Damaged parts are named and written as zeros, and the exit status is then 3.
    """
    recording = codec.open_compressed(path, ReadOptions(sample_rate=rate))
    options.watch_for_damage(recording)
    with progress_bar("Decompressing", recording.num_samples) as advance:
        restored = codec.decompress(
            recording, out, datatype, fill_noise=fill_noise, overwrite=overwrite, advance=advance
        )
    for text in restored.notes:
        note(text)
    size = f"{plural(recording.num_samples, 'sample')} a channel, as {restored.datatype}"
    print(f"Wrote {size}, to {printable(str(restored.path))}")


def _levels(decibels: list[float | None]) -> str:
    return ", ".join("none" if level is None else f"{level:.1f}" for level in decibels)


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
