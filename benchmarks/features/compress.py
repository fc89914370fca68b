"""Compressing, beside `zstd -3` on all cores, which is lossless and saves far less."""

from workload import RATE, Workload

AXES = ("antennas", "datatype", "length", "band")


def stock_command(work: Workload) -> list[str]:
    return ["zstd", "-3", "-T0", "--quiet", *work.files, "--output-dir-flat", str(work.out)]


def block(work: Workload) -> None:
    from gnuradio import arraylearn, blocks, gr

    top, compressor = gr.top_block(), arraylearn.array_compressor(work.antennas, sample_rate=RATE)
    top.connect(compressor, blocks.file_sink(1, str(work.out / "a")))
    work.feed(top, compressor)


def command(work: Workload) -> list[str]:
    return ["arraylearn", "compress", *work.arguments(), "--out", str(work.out / "a")]


def library(work: Workload) -> None:
    from arraylab import codec

    codec.compress(work.recording(), work.out / "a")
