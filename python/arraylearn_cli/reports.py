"""Signals as text: a table for people, JSON Lines for programs."""

import sys
from collections.abc import Sequence

from arraylab.signals import Signal

TABLE_HEADER = (
    f"{'start (ms)':>12} {'length (ms)':>12} {'lower (MHz)':>14} {'upper (MHz)':>14} "
    f"{'width (kHz)':>12} {'SNR (dB)':>9} {'confidence':>11}"
)


def print_rows(signals: Sequence[Signal], sample_rate: float) -> None:
    milliseconds = 1e3 / sample_rate
    _write(
        [
            f"{start * milliseconds:12.3f} {count * milliseconds:12.3f} {lower / 1e6:14.6f} "
            f"{upper / 1e6:14.6f} {(upper - lower) / 1e3:12.3f} {snr_db:9.1f} {confidence:11.2f}\n"
            for start, count, lower, upper, confidence, snr_db in signals
        ]
    )


def print_json_lines(signals: Sequence[Signal]) -> None:
    # Every field is a finite number, and this is several times faster than json.dumps.
    _write(
        [
            f'{{"sample_start": {start}, "sample_count": {count}, "freq_lower_edge": {lower!r}, '
            f'"freq_upper_edge": {upper!r}, "confidence": {confidence:.4f}, '
            f'"snr_db": {snr_db:.2f}}}\n'
            for start, count, lower, upper, confidence, snr_db in signals
        ]
    )


def _write(lines: list[str]) -> None:
    sys.stdout.write("".join(lines))
    sys.stdout.flush()
