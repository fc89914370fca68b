"""The SigMF objects that we write. Whatever is None is left out."""

from collections.abc import Mapping
from typing import Any

from arraylab.recording.metadata import Fields
from arraylab.recording.timeline import format_datetime

RECORDER = "gr-arraylearn"
SERIES = "arraylearn:series"  # is alike in the pairs of one run of a sink
FINGERPRINT = "arraylearn:fingerprint"  # of the samples that a sidecar describes
CLIPPED = "arraylearn:clipped_samples"

# These describe one set of files, and would be false of a copy in another form.
STORAGE_KEYS = (
    *("core:datatype", "core:sha512", "core:dataset", "core:trailing_bytes"),
    *("core:metadata_only", "core:collection", "core:streams", SERIES, FINGERPRINT),
)


def global_fields(
    datatype: str,
    num_channels: int,
    sample_rate: float | None,
    *,
    recorder: str | None = None,
    description: str | None = None,
    hardware: str | None = None,
) -> Fields:
    return _core(
        datatype=datatype,
        num_channels=num_channels,
        sample_rate=sample_rate,
        recorder=recorder,
        description=description,
        hw=hardware,
    )


def capture_fields(
    sample_start: int,
    frequency: float | None = None,
    time_ns: int | None = None,
    *,
    lost: int | None = None,
    gain_db: float | None = None,
) -> Fields:
    """`lost` counts every sample that was lost since the first."""
    fields = _core(
        sample_start=sample_start,
        global_index=None if lost is None else sample_start + lost,
        frequency=frequency,
        datetime=None if time_ns is None else format_datetime(time_ns),
    )
    return fields if gain_db is None else fields | {"arraylearn:gain_db": gain_db}


def annotation_fields(
    sample_start: int,
    sample_count: int,
    freq_lower_edge: float,
    freq_upper_edge: float,
    *,
    label: str | None = None,
    generator: str | None = None,
) -> Fields:
    return _core(
        sample_start=sample_start,
        sample_count=sample_count,
        freq_lower_edge=freq_lower_edge,
        freq_upper_edge=freq_upper_edge,
        label=label,
        generator=generator,
    )


def shifted(annotation: Mapping[str, Any], samples: int) -> Fields:
    return {**annotation, "core:sample_start": annotation["core:sample_start"] + samples}


def cut_at(annotations: list[Fields], end: int) -> list[Fields]:
    return [
        label | {"core:sample_count": left} if label.get("core:sample_count", 0) > left else label
        for label in annotations
        if (left := end - label["core:sample_start"]) > 0
    ]


def _core(**fields: object) -> Fields:
    return {f"core:{name}": value for name, value in fields.items() if value is not None}
