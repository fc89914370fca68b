"""Made-up noise in place of the floor that `keep="signals"` drops."""

from copy import copy
from dataclasses import replace

from arraylab.codec.compressing import Settings
from arraylab.errors import InputError
from arraylab.recording import Recording
from arraylab.recording.compressed_format import COMPRESSION, CompressedSamples


def noise_in_steps(recording: Recording) -> float:
    """The power of the noise that was dropped, where the codec's step is one; 0 if none was."""
    match recording.global_fields.get(COMPRESSION):
        case {"keep": "signals", "margin_db": float(margin), **rest} if not rest.get(
            "noise_filled"
        ):
            return Settings("signals", margin).checked().floor_in_steps
    return 0


def for_detection(recording: Recording) -> Recording:
    """The recording with a noise floor, against which a detector judges what it sees."""
    if not (fill := noise_in_steps(recording)):
        return recording
    streams = []
    for stream in recording.source.streams:
        if not isinstance(samples := copy(stream.samples), CompressedSamples):
            raise InputError(
                f"{recording.name}: holds no noise floor, which would mislead a detector; use the "
                "compressed file itself, or decompress it with --fill-noise"
            )
        samples.fill = fill
        streams.append(replace(stream, samples=samples))
    return Recording(replace(recording.source, streams=streams), recording.options)
