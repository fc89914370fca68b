"""Writing an interleaved 16-bit file, beside stock converters and a File Sink."""

from workload import RATE, Workload

AXES = ("antennas", "length")
BLOCK_SAMPLES = 1 << 16


def stock(work: Workload) -> None:
    from gnuradio import blocks, gr

    top, interleave = gr.top_block(), blocks.streams_to_vector(4, work.antennas)
    for antenna, source in enumerate(work.stock_sources(top)):
        top.connect(source, blocks.complex_to_interleaved_short(True, 2**15), (interleave, antenna))
    top.connect(interleave, blocks.file_sink(4 * work.antennas, str(work.out / "a")))
    top.run()


def block(work: Workload) -> None:
    from gnuradio import arraylearn, gr

    work.feed(gr.top_block(), arraylearn.sigmf_sink(work.out / "a", work.antennas, "ci16_le", RATE))


def library(work: Workload) -> None:
    from arraylab.recording import write_sigmf

    recording = work.recording()
    write_sigmf(
        work.out / "a",
        (recording.read(start, BLOCK_SAMPLES) for start in range(0, work.samples, BLOCK_SAMPLES)),
        datatype="ci16_le",
        sample_rate=RATE,
        captures=[],
        annotations=[],
        global_fields={},
    )
