"""`arraylearn embed`"""

from pathlib import Path

import click

from arraylab.recording import ReadOptions, open_recording
from arraylearn_cli import options
from arraylearn_cli.console import INTERRUPTED, note, note_dropped_frames, plural


@click.command()
@options.recording
@click.option("--model", metavar="RUN/encoder.onnx", required=True, help="The encoder.")
@click.option("--out", type=options.PATH, metavar="FILE.npy", required=True, help="Float32.")
@click.option("--plot", type=options.PATH, metavar="PNG", help="Draw a 2-D map of the frames.")
@options.overwrite
@options.fft_size
@options.slices
@options.reading
def embed(
    paths: list[Path],
    model: str,
    out: Path,
    plot: Path | None,
    overwrite: bool,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
) -> None:
    """Store each frame's embedding, with an index of its samples, time and frequency."""
    recording = open_recording(paths, reading)
    if plot:
        from arraylab.plots import check_plot_target

        check_plot_target(plot, overwrite)
    options.accept([recording])

    from gnuradio import arraylearn, gr
    from gnuradio.arraylearn.model_block import front_end_for

    from arraylab.embeddings import index_path
    from arraylab.model import Model
    from arraylearn_cli.flowgraph import run_to_end

    encoder = Model(model)
    source = arraylearn.recording_source(recording)
    front_end = front_end_for(encoder, recording.num_channels)
    sink = arraylearn.embedding_sink(
        encoder, out, overwrite, fft_size=fft_size or 0, slices=slices or 0
    )
    flowgraph = gr.top_block("embed")
    for channel in range(recording.num_channels):
        flowgraph.connect((source, channel), (front_end, channel))
    flowgraph.connect(front_end, sink)
    finished = run_to_end(flowgraph, lambda: sink.samples_done, recording.num_samples)
    if error := source.error or sink.error:
        raise error
    note_dropped_frames(front_end.frames_dropped())
    note(f"wrote {plural(sink.writer.frames, 'embedding')} to {out}, and {index_path(out)}")
    if not finished:
        raise SystemExit(INTERRUPTED)
    if plot:
        from arraylab.embedding_map import plot_embeddings

        plot_embeddings(out, plot, overwrite)
        note(f"wrote {plot}")
