"""Whole detection, beside stock blocks that only do the array paper's preprocessing."""

from workload import RATE, SLICES, Workload

AXES = ("antennas", "fft_size", "datatype", "length", "band")


def stock(work: Workload) -> None:
    from stock_preprocessing import preprocess

    preprocess(work)


def block(work: Workload) -> None:
    from gnuradio import arraylearn, blocks, gr

    top, store = gr.top_block(), blocks.message_debug()
    detector = arraylearn.signal_detector(work.antennas, RATE, 0, "", work.fft_size, SLICES)
    top.msg_connect(detector, "signals", store, "store")
    work.feed(top, detector)


def command(work: Workload) -> list[str]:
    return ["arraylearn", "detect", *work.arguments(), "--json", f"--fft-size={work.fft_size}"]


def library(work: Workload) -> None:
    import arraylab

    arraylab.detect(work.recording(), fft_size=work.fft_size)
