"""`arraylearn info`"""

import json
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

import click

from arraylab.bearings.offsets import MIN_SAMPLES, channel_offsets, list_offsets
from arraylab.recording import Capture, ReadOptions, open_recording
from arraylab.spectral.frame import MAX_ANTENNAS
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import note, printable

MAX_CAPTURES_LISTED = 20


@click.command()
@options.recording
@options.as_json
@options.reading
def info(paths: list[Path], as_json: bool, reading: ReadOptions) -> None:
    """Describe a recording."""
    recording = open_recording(paths, reading)
    options.watch_for_damage(recording)
    for text in recording.notes:
        note(text)
    rate, captures = recording.sample_rate, recording.captures
    offsets = channel_offsets(recording) if 1 < recording.num_channels <= MAX_ANTENNAS else None
    if as_json:
        names = ("name", "kind", "datatype", "num_channels", "num_samples", "sample_rate")
        summary = {name: getattr(recording, name) for name in names}
        summary["captures"] = [asdict(capture) for capture in captures]
        summary["channel_offsets"] = offsets
        print(json.dumps(summary | {"annotations": len(recording.annotations)}))
        return
    duration = f" ({recording.num_samples / rate:.6g} s)" if rate else ""
    longest = max(capture.sample_count for capture in captures)
    lines = [
        ("Recording", recording.name),
        ("Format", f"{recording.kind}, {recording.datatype}"),
        ("Description", recording.global_fields.get("core:description")),
        ("Hardware", recording.global_fields.get("core:hw")),
        ("Channels", recording.num_channels),
        ("Offsets", offsets and _describe_offsets(offsets, longest)),
        ("Sample rate", f"{rate / 1e6:.10g} MS/s" if rate else "unknown; pass --rate HZ"),
        ("Length", f"{plural(recording.num_samples, 'sample')} a channel{duration}"),
        ("Clipped", recording.global_fields.get("arraylearn:clipped_samples")),
        ("Annotations", len(recording.annotations)),
        ("Captures", len(captures)),
        *(("", _describe(capture)) for capture in captures[:MAX_CAPTURES_LISTED]),
    ]
    if len(captures) > MAX_CAPTURES_LISTED:
        lines.append(("", "... --json lists them all"))
    for label, value in lines:
        if value is not None:
            print(f"{label:13}{printable(str(value))}")


def _describe_offsets(offsets: list[int | None], longest_capture: int) -> str:
    if longest_capture < MIN_SAMPLES:
        return f"unknown; measuring them takes {MIN_SAMPLES:,} samples in one capture"
    remarks = []
    if any(offsets):
        remarks.append("samples early: out of step, which a Channel Aligner can mend")
    if None in offsets:
        remarks.append("? shares no wide, echo-free signal with the first channel")
    return f"{list_offsets(offsets)} ({'; '.join(remarks) or 'in step'})"


def _describe(capture: Capture) -> str:
    centre = capture.frequency
    parts = ["centre unknown" if centre is None else f"{centre / 1e6:.12g} MHz"]
    if capture.time_ns is not None:
        moment = datetime(1970, 1, 1) + timedelta(microseconds=capture.time_ns // 1000)
        parts.append(f"{moment.isoformat()}Z")
    if capture.lost_before:
        parts.append(f"after {plural(capture.lost_before, 'lost sample')}")
    return f"from sample {capture.sample_start:,}: {', '.join(parts)}"
