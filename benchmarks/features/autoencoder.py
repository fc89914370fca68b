"""The shipped QPSK encoder, beside a Python block that calls the same model once a frame."""

from dataclasses import replace

from workload import Workload

AXES = ("length",)
PIECE = 1 << 19


def stock(work: Workload) -> None:
    from arraylab.autoencoder.coders import model_file
    from one_call_encoder import one_call_encoder

    _encode(work, one_call_encoder(model_file("qpsk", "encoder")))


def block(work: Workload) -> None:
    from gnuradio import arraylearn

    _encode(work, [arraylearn.radio_encoder("qpsk")])


def library(work: Workload) -> None:
    from arraylab.autoencoder.coders import Encoder

    encoder, recording = Encoder("qpsk"), replace(work, antennas=1).recording()
    with open(work.out / "code", "wb") as file:
        for start in range(0, work.samples, PIECE):
            count = min(PIECE, work.samples - start)
            ending = start + count == work.samples
            encoder.encode(recording.read(start, count)[0], ending).tofile(file)


def _encode(work: Workload, chain: list[object]) -> None:
    from gnuradio import blocks, gr

    top = gr.top_block()
    top.connect(work.stock_sources(top)[0], *chain, blocks.file_sink(1, str(work.out / "code")))
    top.run()
