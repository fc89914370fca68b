"""Samples that damage to a compressed file has cost, and the record that copies keep of them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

LOST = "arraylearn:lost_samples"  # a global field: the start and count of each run of zeros
CUT_OFF = "arraylearn:cut_off_samples"  # a global field: how many are missing from the end
MAX_LOSSES_NAMED = 20


def joined(spans: Iterable[range]) -> list[range]:
    runs: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if runs and span.start <= runs[-1].stop:
            runs[-1] = range(runs[-1].start, max(runs[-1].stop, span.stop))
        else:
            runs.append(span)
    return runs


def recorded_losses(fields: Mapping[str, Any]) -> list[range]:
    entries = fields.get(LOST)
    spans = []
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case [int(start), int(count)] if 0 <= start < start + count < 2**62:
                spans.append(range(start, start + count))
    return spans


def record_losses(fields: dict[str, Any], lost: Iterable[range], cut_off: int) -> None:
    """Adds them to what the global fields already say."""
    if spans := joined([*recorded_losses(fields), *lost]):
        fields[LOST] = [[span.start, len(span)] for span in spans]
    if cut_off:
        earlier = fields.get(CUT_OFF)
        fields[CUT_OFF] = cut_off + (earlier if isinstance(earlier, int) else 0)


def describe_losses(path: Path | str, losses: Sequence[range]) -> list[str]:
    notes = [
        f"{path}: is damaged; samples {lost.start:,} to {lost.stop - 1:,} are lost (now zero)"
        for lost in losses[:MAX_LOSSES_NAMED]
    ]
    if rest := losses[MAX_LOSSES_NAMED:]:
        notes.append(f"{path}: {sum(map(len, rest)):,} more samples are lost after those")
    return notes
