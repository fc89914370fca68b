"""Detection with bearings, beside the command's detection alone."""

import math

from features import detect
from workload import Workload

AXES = ("fft_size", "length", "band")
CENTRE = 915e6


def _positions(work: Workload) -> list[tuple[float, float]]:
    turns = (2 * math.pi * antenna / work.antennas for antenna in range(work.antennas))
    return [(0.1 * math.cos(turn), 0.1 * math.sin(turn)) for turn in turns]


def stock_command(work: Workload) -> list[str]:
    return [*detect.command(work), f"--frequency={CENTRE}"]


def command(work: Workload) -> list[str]:
    return [*stock_command(work), "--positions", ";".join(f"{x},{y}" for x, y in _positions(work))]


def block(work: Workload) -> None:
    detect.block(work, CENTRE, positions=_positions(work))
