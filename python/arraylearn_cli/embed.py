"""`arraylearn embed`"""

from pathlib import Path

import click

from arraylab.files import check_new_file, growing_files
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
    recording.check_apart([out])
    check_new_file(out, overwrite=overwrite)
    if plot:
        from arraylab.plots import check_plot_target

        check_plot_target(plot, overwrite)
    options.accept([recording])

    from gnuradio import arraylearn
    from gnuradio.arraylearn.offline import connect_recording

    from arraylab.embeddings import index_path
    from arraylab.model import Model
    from arraylearn_cli.flowgraph import run_to_end

    encoder = Model(model)
    encoder.frame_shape(fft_size or 0, slices or 0)
    with growing_files(out, index_path(out), overwrite=overwrite) as place:
        embedder = arraylearn.array_embedder(recording.num_channels, encoder, place)
        flowgraph, source = connect_recording(recording, embedder)
        sink = embedder.sink
        finished = run_to_end(
            flowgraph, lambda: sink.samples_done, recording.num_samples, "Embedding"
        )
        if error := source.error or sink.error:
            raise error
        if finished and not sink.writer.frames:
            raise recording.nothing_finite()
        if not finished and place != out:
            note(f"stopped; the earlier {out} is kept")
            raise SystemExit(INTERRUPTED)
    note_dropped_frames(embedder.front_end.frames_dropped())
    note(f"wrote {plural(sink.writer.frames, 'embedding')} to {out}, and {index_path(out)}")
    if not finished:
        raise SystemExit(INTERRUPTED)
    if plot:
        from arraylab.embedding_map import plot_embeddings

        plot_embeddings(out, plot, overwrite)
        note(f"wrote {plot}")
