"""Detection that names each signal, beside the command's detection alone."""

from features import detect
from workload import Workload

AXES = ("length", "band")


def stock_command(work: Workload) -> list[str]:
    return detect.command(work)


def command(work: Workload) -> list[str]:
    return [*detect.command(work), "--classes=shipped"]


def block(work: Workload) -> None:
    detect.block(work, classes="shipped")


def library(work: Workload) -> None:
    import arraylab

    arraylab.detect(work.recording(), classes="shipped")
