"""`arraylearn embed`"""

from contextlib import closing
from itertools import islice
from pathlib import Path

import click
import numpy as np

from arraylab.files import check_new_file, growing_files
from arraylab.recording import ReadOptions, open_recording
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import (
    INTERRUPTED,
    deferred_interrupt,
    note,
    note_dropped_frames,
    progress_bar,
)

BATCH_FRAMES = 16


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
        from arraylab.plots.signals import check_plot_target

        check_plot_target(plot, overwrite)
    options.accept([recording])

    from arraylab.embedding.frames import frame_embeddings
    from arraylab.embedding.store import EmbeddingWriter, IndexRow, index_path
    from arraylab.model import Model

    encoder = Model(model)
    encoder.frame_shape(fft_size or 0, slices or 0)
    embeddings, dropped = frame_embeddings(recording, encoder), 0
    with (
        growing_files(out, index_path(out), overwrite=overwrite) as place,
        deferred_interrupt() as interrupted,
        progress_bar("Embedding", recording.num_samples) as advance,
    ):
        writer = EmbeddingWriter(place, encoder.item_shapes()[1])
        with closing(writer.output):
            while not interrupted.is_set() and (batch := list(islice(embeddings, BATCH_FRAMES))):
                whole = [(frame, values) for frame, values in batch if values is not None]
                dropped += len(batch) - len(whole)
                if whole:
                    rows = [IndexRow.of(frame, encoder.sha256) for frame, _ in whole]
                    writer.append(np.stack([values for _, values in whole]), rows)
                advance(sum(frame.length for frame, _ in batch))
        finished = not interrupted.is_set()
        if finished and not writer.frames:
            raise recording.nothing_finite()
        if not finished and place != out:
            note(f"stopped; the earlier {out} is kept")
            raise SystemExit(INTERRUPTED)
    note_dropped_frames(dropped)
    note(f"wrote {plural(writer.frames, 'embedding')} to {out}, and {index_path(out)}")
    if not finished:
        raise SystemExit(INTERRUPTED)
    if plot:
        from arraylab.plots.embeddings import plot_embeddings

        plot_embeddings(out, plot, overwrite)
        note(f"wrote {plot}")
