"""Signals as text: a table for people, JSON Lines for programs."""

import json
import sys
from collections.abc import Sequence
from functools import cache

from arraylab.signals import Bearing, Signal

TABLE_HEADER = (
    f"{'start (ms)':>12} {'length (ms)':>12} {'lower (MHz)':>14} {'upper (MHz)':>14} "
    f"{'width (kHz)':>12} {'SNR (dB)':>9} {'confidence':>11}"
)
BEARING_HEADER = f" {'azimuth (deg)':>15}"


def print_rows(signals: Sequence[Signal], sample_rate: float) -> None:
    milliseconds = 1e3 / sample_rate
    _write(
        [
            f"{start * milliseconds:12.3f} {count * milliseconds:12.3f} {lower / 1e6:14.6f} "
            f"{upper / 1e6:14.6f} {(upper - lower) / 1e3:12.3f} {snr_db:9.1f} {confidence:11.2f}"
            f"{_bearing_cells(bearing) if bearing else ''}\n"
            for start, count, lower, upper, confidence, snr_db, bearing, _ in signals
        ]
    )


def print_json_lines(signals: Sequence[Signal]) -> None:
    # Every field is a finite number, and this is several times faster than json.dumps.
    _write(
        [
            f'{{"sample_start": {start}, "sample_count": {count}, "freq_lower_edge": {lower!r}, '
            f'"freq_upper_edge": {upper!r}, "confidence": {confidence:.4f}, '
            f'"snr_db": {snr_db:.2f}{_bearing_json(bearing) if bearing else ""}}}\n'
            for start, count, lower, upper, confidence, snr_db, bearing, _ in signals
        ]
    )


def _bearing_cells(bearing: Bearing) -> str:
    error = max(bearing.error_deg, 0.1)
    return f" {bearing.azimuth_deg:7.1f} +-{error:5.1f}  {bearing.remarks}".rstrip()


def _bearing_json(bearing: Bearing) -> str:
    azimuth, error, others, flags = bearing
    ambiguous = "true" if others else "false"
    return (
        f', "azimuth_deg": {azimuth:.4f}, "azimuth_error_deg": {error:.4f}, '
        f'"azimuth_ambiguous": {ambiguous}, "azimuth_alternatives_deg": {list(others)}, '
        f'"azimuth_flags": {_json_list(flags)}'
    )


@cache
def _json_list(names: tuple[str, ...]) -> str:
    return json.dumps(names)


def _write(lines: list[str]) -> None:
    sys.stdout.write("".join(lines))
    sys.stdout.flush()
