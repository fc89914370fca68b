"""Arguments that several subcommands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arraylab.errors import InputError
from arraylab.frame import MAX_ANTENNAS
from arraylab.recording import ReadOptions, Recording
from arraylearn_cli.console import note

RecordingPaths = Annotated[
    list[Path],
    Argument(
        metavar="RECORDING...",
        help="SigMF, File Meta Sink output, or raw files (one an antenna, or one interleaved).",
    ),
]
DataPaths = Annotated[list[Path], Argument(metavar="DATA...", help="Recordings, or folders.")]
Format = Annotated[
    str | None, Option("--format", metavar="TYPE", help="Raw files' type, such as ci16_le.")
]
Rate = Annotated[float | None, Option(metavar="HZ", help="Sample rate.")]
Frequency = Annotated[float | None, Option(metavar="HZ", help="Centre frequency.")]
NumChannels = Annotated[int | None, Option(metavar="N", help="Channels in an interleaved file.")]
Channels = Annotated[str | None, Option(metavar="0,1,...", help="The antennas to use.")]
ModelPath = Annotated[Path | None, Option(metavar="M.onnx", help="[default: the shipped model]")]
FftSize = Annotated[int | None, Option(min=1, help="Samples a slice. [default: the model's, 2048]")]
Slices = Annotated[int | None, Option(min=1, help="Slices a frame. [default: the model's, 32]")]
Threshold = Annotated[
    float | None, Option(min=0.01, max=1, help="Least confidence to report. [default: the model's]")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing output files.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


def read_options(
    datatype: str | None,
    rate: float | None,
    frequency: float | None,
    num_channels: int | None,
    channels: str | None,
) -> ReadOptions:
    try:
        picked = None if channels is None else tuple(map(int, channels.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"--channels takes numbers such as 0,1,2,3, not {channels!r}") from None
    return ReadOptions(datatype, rate, frequency, num_channels, picked)


def accept(recordings: Sequence[Recording]) -> None:
    """Refuses recordings that cannot be analysed, and passes on the notes about the rest."""
    for recording in recordings:
        recording.require_sample_rate()
        if recording.num_channels > MAX_ANTENNAS:
            raise InputError(
                f"{recording.name}: has {recording.num_channels} channels; "
                f"pick up to {MAX_ANTENNAS} with --channels"
            )
    for recording in recordings:
        for text in recording.notes:
            note(text)
