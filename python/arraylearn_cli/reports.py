"""Signals as text: a table for people, JSON Lines for programs."""

import json
import sys
from collections.abc import Sequence

from arraylab.signals import Signal
from arraylab.wording import plural
from arraylearn_cli.console import printable

TABLE_HEADER = (
    f"{'row':>5} {'start (ms)':>12} {'length (ms)':>12} {'lower (MHz)':>14} {'upper (MHz)':>14} "
    f"{'width (kHz)':>12} {'SNR (dB)':>9} {'dBFS':>7} {'confidence':>11}"
)
BEARING_HEADER = f" {'azimuth (deg)':>15}"
LABEL_HEADER = "  label (confidence)"
_USUAL_FIELDS = Signal._fields[:8]
# Those are finite numbers and a truth value, for which this is several times faster than json.
_USUAL_JSON = "{" + ", ".join(f'"{name}": %s' for name in _USUAL_FIELDS)


def print_rows(signals: Sequence[Signal], sample_rate: float, first_number: int = 1) -> None:
    numbered = enumerate(signals, first_number)
    _write([table_line(number, signal, sample_rate) + "\n" for number, signal in numbered])


def table_line(number: int, signal: Signal, sample_rate: float) -> str:
    rate = sample_rate / 1e3
    return (
        f"{number:5} {signal.sample_start / rate:12.3f} {signal.sample_count / rate:12.4f} "
        f"{signal.freq_lower_edge / 1e6:14.6f} {signal.freq_upper_edge / 1e6:14.6f} "
        f"{signal.bandwidth / 1e3:12.3f} {signal.snr_db:9.1f} {signal.power_dbfs:7.1f} "
        f"{signal.confidence:11.2f}{_remarks(signal)}"
    )


def describe_lines(lines: Sequence[Signal]) -> str:
    strongest = max(lines, key=lambda line: line.snr_db)
    place = strongest.centre / 1e6
    which = "at" if len(lines) == 1 else "the strongest at"
    return (
        f"Also {plural(len(lines), 'steady line')}, {which} {place:.6f} MHz and "
        f"{strongest.snr_db:.0f} dB; --lines lists {'it' if len(lines) == 1 else 'them'}."
    )


def print_json_lines(signals: Sequence[Signal], recording: str | None = None) -> None:
    end = "}\n" if recording is None else f', "recording": {json.dumps(recording)}}}\n'
    _write([_json_fields(signal) + end for signal in signals])


def _json_fields(signal: Signal) -> str:
    usual = _USUAL_JSON % (*signal[:7], "true" if signal.line else "false")
    if signal.count(None) == len(signal) - len(_USUAL_FIELDS):
        return usual
    rest = {name: value for name, value in signal.to_fields().items() if name not in _USUAL_FIELDS}
    return f"{usual}, {json.dumps(rest)[1:-1]}"


def _remarks(signal: Signal) -> str:
    text = ""
    if bearing := signal.bearing:
        error = max(bearing.error_deg, 0.1)
        text = f" {bearing.azimuth_deg:7.1f} +-{error:5.1f}"
    if signal.label:
        text += f"  {printable(signal.label)} ({signal.label_confidence:.2f})"
    if bearing and bearing.remarks:
        text += f"  {bearing.remarks}"
    return text + "  line" * signal.line


def _write(lines: list[str]) -> None:
    sys.stdout.write("".join(lines))
    sys.stdout.flush()
