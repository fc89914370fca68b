"""Opens many recordings, of which one that is bad must not stop the rest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording.opening import RecordingLike, find_recordings, open_recording
from arraylab.recording.options import ReadOptions
from arraylab.recording.reader import Recording
from arraylab.spectral.frame import MAX_ANTENNAS


def usable_recordings(
    data: Sequence[RecordingLike], options: ReadOptions
) -> tuple[list[Recording], list[str]]:
    """Those that a detector can take, and a line for each of the others."""
    recordings, errors = [], list[InputError]()
    options = replace(options, channels=options.channels and tuple(options.channels))
    paths = [each for each in data if isinstance(each, str | Path)]
    others = [open_recording(each, options) for each in data if not isinstance(each, str | Path)]
    for recording in (*find_recordings(paths, options, errors), *others):
        try:
            require_usable(recording)
            recordings.append(recording)
        except InputError as error:
            errors.append(error)
    problems = list(dict.fromkeys(map(str, errors)))
    if not recordings:
        raise nothing_readable(problems)
    return recordings, problems


def require_usable(recording: Recording, need_rate: bool = True) -> None:
    if need_rate:
        recording.require_sample_rate()
    if recording.num_channels > MAX_ANTENNAS:
        raise InputError(
            f"{recording.name}: has {recording.num_channels} channels; "
            f"pick up to {MAX_ANTENNAS} with `channels`"
        )


def nothing_readable(problems: Sequence[str]) -> InputError:
    if not problems:
        return InputError("no recording was named")
    others = f"; the other {len(problems) - 1:,} failed too" * (len(problems) > 1)
    return InputError(problems[0] + others)
