"""Whole detection, beside stock blocks that only do the array paper's preprocessing."""

from typing import Any

from workload import RATE, SLICES, Workload

AXES = ("antennas", "fft_size", "datatype", "length", "band")


def stock(work: Workload) -> None:
    from stock_preprocessing import preprocess

    preprocess(work)


def block(work: Workload, frequency: float = 0, **settings: Any) -> None:
    from gnuradio import arraylearn, blocks, gr

    top, store = gr.top_block(), blocks.message_debug()
    detector = arraylearn.signal_detector(
        work.antennas, RATE, frequency, "", work.fft_size, SLICES, **settings
    )
    top.msg_connect(detector, "signals", store, "store")
    work.feed(top, detector)


def command(work: Workload) -> list[str]:
    return ["arraylearn", "detect", *work.arguments(), "--json", f"--fft-size={work.fft_size}"]


def library(work: Workload) -> None:
    import arraylab

    arraylab.detect(work.recording(), fft_size=work.fft_size)
