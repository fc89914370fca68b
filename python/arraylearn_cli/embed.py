"""`arraylearn embed`"""

from contextlib import closing
from itertools import islice
from pathlib import Path

import click
import numpy as np

from arraylab.embedding.store import EmbeddingWriter, IndexRow, SignalIndexRow, index_path
from arraylab.files import check_new_file, growing_files
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.signals import Signal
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
@options.encoder
@click.option("--model", metavar="RUN/encoder.onnx", help="Embed whole frames, with this encoder.")
@click.option("--out", type=options.PATH, metavar="FILE.npy", required=True, help="Float32.")
@click.option("--plot", type=options.PATH, metavar="PNG", help="Draw a 2-D map of them.")
@options.overwrite
@options.fft_size
@options.slices
@options.reading
def embed(
    paths: list[Path],
    encoder: str | None,
    model: str | None,
    out: Path,
    plot: Path | None,
    overwrite: bool,
    fft_size: int | None,
    slices: int | None,
    reading: ReadOptions,
) -> None:
    """Store each signal's embedding, with an index of its samples, time and frequency.

    With --model, store each frame's.
    """
    if model and encoder:
        raise click.UsageError("give --encoder for signals or --model for frames, but not both")
    recording = open_recording(paths, reading)
    recording.check_apart([out])
    check_new_file(out, overwrite=overwrite)
    if plot:
        from arraylab.plots.signals import check_plot_target

        check_plot_target(plot, overwrite)
    options.accept([recording])
    if model:
        _embed_frames(recording, model, (fft_size or 0, slices or 0), out, overwrite)
    else:
        _embed_signals(recording, encoder, (fft_size or 0, slices or 0), out, overwrite)
    if plot:
        from arraylab.plots.embeddings import plot_embeddings

        plot_embeddings(out, plot, overwrite)
        note(f"wrote {plot}")


def _embed_signals(
    recording: Recording, encoder: str | None, shape: tuple[int, int], out: Path, overwrite: bool
) -> None:
    """In the order in which they end, as `detect --json` gives them."""
    from arraylab.detection.detector import Detector
    from arraylab.detection.offline import stream_for
    from arraylab.detection.stream import Report
    from arraylab.embedding.encoder import EMBEDDING_SIZE, open_encoder
    from arraylearn_cli.scanning import scan_to_end

    network = open_encoder(encoder)
    stream = stream_for(recording, Detector("", *shape), encoder=network)

    def row(signal: Signal) -> SignalIndexRow:
        capture = recording.capture_at(signal.sample_start)
        time_ns = capture.time_at(signal.sample_start - capture.sample_start, recording.sample_rate)
        return SignalIndexRow(*signal[:4], time_ns, network.sha256)

    def store(report: Report) -> None:
        rows = [row(heard.signal) for heard in report.ended]
        writer.append(np.array([heard.embedding for heard in report.ended]), rows)

    with growing_files(out, index_path(out), overwrite=overwrite) as place:
        writer = EmbeddingWriter(place, (EMBEDDING_SIZE,), columns=SignalIndexRow._fields)
        with closing(writer.output):
            finished = scan_to_end(recording, stream, store)
        _keep_earlier(finished, place, out)
    _announce(writer.frames, out, finished)


def _embed_frames(
    recording: Recording, model: str, shape: tuple[int, int], out: Path, overwrite: bool
) -> None:
    from arraylab.embedding.frames import frame_embeddings
    from arraylab.model import Model

    encoder = Model(model)
    encoder.frame_shape(*shape)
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
        _keep_earlier(finished, place, out)
    note_dropped_frames(dropped)
    _announce(writer.frames, out, finished)


def _keep_earlier(finished: bool, place: Path, out: Path) -> None:
    if not finished and place != out:
        note(f"stopped; the earlier {out} is kept")
        raise SystemExit(INTERRUPTED)


def _announce(count: int, out: Path, finished: bool) -> None:
    note(f"wrote {plural(count, 'embedding')} to {out}, and {index_path(out)}")
    if not finished:
        raise SystemExit(INTERRUPTED)
