"""Arguments that several subcommands share."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, reduce, wraps
from pathlib import Path
from typing import Any

import click

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, Recording
from arraylab.recording.collecting import require_usable
from arraylab.recording.compressed_format import is_damaged
from arraylab.recording.geometry import parse_points
from arraylearn_cli.console import note

Command = Callable[..., None]

PATH = click.Path(path_type=Path, readable=False)  # Our own messages say what is wrong.
COUNT = click.IntRange(min=1)

recording = click.argument("paths", metavar="RECORDING...", nargs=-1, required=True, type=PATH)
data = click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=PATH)
model = click.option("--model", metavar="M.onnx", help="[default: the shipped model]")
fft_size = click.option("--fft-size", type=COUNT, help="Samples a slice. [default: 2048]")
slices = click.option("--slices", type=COUNT, help="Slices a frame. [default: 32]")
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0.01, 1),
    help="The least confidence to report. [default: the model's]",
)
classes = click.option(
    "--classes", metavar="FILE", help="Name each signal: a file from teach, or `shipped`."
)
encoder = click.option(
    "--encoder", metavar="RUN", help="A signal encoder from pretrain. [default: the shipped one]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace existing output files.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Same seed, same result."
)
fully_labelled = click.option(
    "--fully-labelled", is_flag=True, help="Frames with no annotation hold no signal."
)


def _points(text: str) -> list[list[float]]:
    try:
        return parse_points(text)
    except InputError as error:
        raise click.UsageError(str(error)) from None


positions = click.option(
    "--positions",
    type=_points,
    metavar="'X,Y; X,Y; ...'",
    help="Of each antenna in use, in metres; a height Z may follow. [default: a recording's own]",
)


in_step = click.option(
    "--in-step", is_flag=True, help="Skip the check that the channels are sample-aligned."
)


def _together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, outer: outer(inner), decorators[::-1], command)


detecting = _together(threshold, model, fft_size, slices)
bearings = _together(
    click.option("--azimuth", is_flag=True, help="Add bearings, from the antennas' positions."),
    click.option("--calibration", type=PATH, metavar="CAL", help="Add calibrated bearings."),
    positions,
    in_step,
    click.option(
        "--reference",
        type=PATH,
        metavar="RECORDING",
        help="A signal at a known bearing, which gives the channels' present phases.",
    ),
)


def reading(command: Command) -> Command:
    """Adds the options that describe a recording, and passes them as one `reading`."""

    @click.option("--format", "datatype", metavar="TYPE", help="Sample type, such as ci16_le.")
    @click.option("--rate", "sample_rate", type=float, metavar="HZ", help="Sample rate.")
    @click.option("--frequency", type=float, metavar="HZ", help="Centre frequency.")
    @click.option("--num-channels", type=int, metavar="N", help="Channels in an interleaved file.")
    @click.option("--channels", type=_channel_list, metavar="0,1,...", help="The antennas to use.")
    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        values = {field.name: arguments.pop(field.name) for field in fields(ReadOptions)}
        command(reading=ReadOptions(**values), **arguments)

    return with_reading


def _channel_list(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise click.BadParameter(f"give numbers such as 0,1,2,3, not {text!r}") from None


def accept(
    recordings: Sequence[Recording], need_rate: bool = True, need_signal: bool = False
) -> None:
    """Refuses recordings that cannot be analysed, and passes on the notes about the rest."""
    if need_signal and all(recording.is_silent for recording in recordings):
        raise InputError(f"{recordings[0].name}: is silent, so there is nothing to learn from")
    for recording in recordings:
        require_usable(recording, need_rate)
    for recording in recordings:
        watch_for_damage(recording)
        for text in recording.notes:
            note(text)


def watch_for_damage(recording: Recording) -> None:
    """Damage shows only as the samples are read, so the command asks when it has finished."""
    checks = click.get_current_context().meta.setdefault("damage_checks", [])
    checks.append(partial(is_damaged, recording.source))
