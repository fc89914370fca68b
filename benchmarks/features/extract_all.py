"""Every burst written to a file, or sent as a PDU, beside the command's detection alone."""

from features import detect
from workload import RATE, Workload

AXES = ("length", "band")
MAX_WIDTH = 2.5e6  # Wider bursts would time the disk.


def stock_command(work: Workload) -> list[str]:
    return detect.command(work)


def command(work: Workload) -> list[str]:
    chosen = f"--all --width 0 {MAX_WIDTH}".split()
    return ["arraylearn", "extract", *work.arguments(), *chosen, f"--out={work.out}"]


def block(work: Workload) -> None:
    from gnuradio import arraylearn, gr

    work.feed(gr.top_block(), arraylearn.burst_extractor(work.antennas, RATE, width=(0, MAX_WIDTH)))
