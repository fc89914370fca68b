"""Decompressing to a file, or from the block into Null Sinks, beside `zstd -3` compressing."""

from features import compress
from workload import Workload

AXES = compress.AXES


def prepare(work: Workload) -> None:
    from arraylab import codec

    codec.compress(work.recording(), work.folder / "packed", overwrite=True)


stock_command = compress.stock_command


def block(work: Workload) -> None:
    from gnuradio import arraylearn, blocks, gr

    top, decompressor = gr.top_block(), arraylearn.array_decompressor(work.antennas)
    top.connect(blocks.file_source(1, str(work.folder / "packed")), decompressor)
    sink = blocks.null_sink(gr.sizeof_gr_complex)
    for antenna in range(work.antennas):
        top.connect((decompressor, antenna), (sink, antenna))
    top.run()


def command(work: Workload) -> list[str]:
    return ["arraylearn", "decompress", str(work.folder / "packed"), "--out", str(work.out / "a")]


def library(work: Workload) -> None:
    from arraylab import codec

    codec.decompress(work.folder / "packed", work.out / "a")
