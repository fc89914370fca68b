"""The library's front door. Each call gives exactly what the command of its name gives."""

import warnings
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.detection.detector import Detector
from arraylab.detection.offline import remarks, scan, stream_for
from arraylab.errors import InputError
from arraylab.model import CPU, Model
from arraylab.recording import ReadOptions, Recording, RecordingLike, open_recording
from arraylab.signals import Signal, table_order
from arraylab.wording import describe_dropped_frames, plural

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from arraylab.bearings.recorded import Positions
    from arraylab.embedding.searching import Match, Searcher
    from arraylab.naming.classes import Classes
    from arraylab.naming.fitting import Lesson
    from arraylab.surveying.findings import Survey


def detect(
    source: RecordingLike,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    datatype: str | None = None,
    num_channels: int | None = None,
    channels: Sequence[int] | None = None,
    threshold: float | None = None,
    model: str | Path | None = None,
    fft_size: int | None = None,
    slices: int | None = None,
    provider: str = CPU,
    per_frame: bool = False,
    azimuth: bool = False,
    positions: "Positions | None" = None,
    calibration: str | Path | None = None,
    reference: RecordingLike | None = None,
    in_step: bool = False,
    classes: "Classes | str | Path | None" = None,
) -> list[Signal]:
    """Find every signal in a recording or an array.

    Args:
        source: A path, one path for each antenna, a `Recording`, or a complex array of
            [antennas, samples].
        sample_rate: In samples a second. An array or a raw file needs it.
        frequency: The centre, in Hz. Without one, edges count from 0.
        datatype: A raw file's sample type, as SigMF names it, such as "ci16_le".
        num_channels: How many channels one raw file interleaves.
        channels: The antennas to use, in order, counted from 0.
        threshold: The least confidence to report. A lower one only adds rows.
        model: An ONNX file, in place of the shipped model.
        fft_size: Samples a slice, in place of the model's 2048.
        slices: Slices a frame, in place of the model's 32.
        provider: The ONNX Runtime provider that runs the model.
        per_frame: Give what is on the air in each frame, with the frame's start and length.
        azimuth: Add bearings, from the recording's own geometry and phase offsets.
        positions: Add bearings, from these: (x, y) for each antenna in use, in metres.
        calibration: Add bearings, from this file of `arraylearn calibrate`.
        reference: A recording of a signal at a known bearing, which gives the channels' phases.
        in_step: Skip the check that the channels are sample-aligned.
        classes: Add labels: from `teach`, its file, or "shipped" for modulation families.

    Returns:
        The rows of the command's table, in its order: by start, with steady lines last.
        `pandas.DataFrame(rows)` has a column for each field.

    Raises:
        InputError: The source or an argument cannot be used; the message says why.
    """
    recording = _open(
        source,
        sample_rate=sample_rate,
        frequency=frequency,
        datatype=datatype,
        num_channels=num_channels,
        channels=channels,
    )
    stream = stream_for(
        recording,
        Detector(model or "", fft_size or 0, slices or 0, threshold or 0, provider),
        azimuth,
        positions=positions,
        calibration=calibration,
        reference=reference,
        in_step=in_step,
        classes=classes,
    )
    signals = [
        heard.signal
        for report in scan(recording, stream, per_frame)
        for heard in (report.on_air if per_frame else report.ended)
    ]
    for remark in remarks(stream):
        warnings.warn(remark, stacklevel=2)
    return signals if per_frame else sorted(signals, key=table_order)


def locate(source: RecordingLike, **settings: Any) -> list[Signal]:
    """Find every signal and its bearing: `detect` with `azimuth=True`.

    Args:
        source: As for `detect`.
        **settings: Any of `detect`'s, such as `positions` or `calibration`.
    """
    return detect(source, azimuth=True, **settings)


class Extracted(NamedTuple):
    """One signal as one stream.

    Attributes:
        samples: Complex, beamformed, and tuned to the middle of the signal's band.
        sample_rate: Theirs, in samples a second.
        frequency: The middle of the band, in Hz.
        source_sample_start: The sample of the source that the first of them stands for.
    """

    samples: Complexes
    sample_rate: float
    frequency: float
    source_sample_start: int


def extract(
    source: RecordingLike,
    signal: Signal | int | None = None,
    *,
    at: float | None = None,
    band: tuple[float, float] | None = None,
    decimation: int | None = None,
    output_rate: float | None = None,
    oversampling: float | None = None,
    **reading: Any,
) -> Extracted:
    """Pull one signal out from under the others. The array needs no calibration.

    Args:
        source: As for `detect`.
        signal: A row from `detect`, or its number from 1. By default, the one with most energy.
        at: In its place, the signal that is centred nearest to this frequency, in Hz.
        band: Or whatever fills the band between these edges, in Hz, throughout.
        decimation: Divide the rate by this. By default, to twice the bandwidth or a little more.
        output_rate: Or resample to exactly this many samples a second.
        oversampling: Or resample to this many times the bandwidth.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.
    """
    from arraylab.extraction import excerpts
    from arraylab.extraction.baseband import OutputRate

    if sum(choice is not None for choice in (signal, at, band)) > 1:
        raise InputError("choose the signal by only one of `signal`, `at` and `band`")
    recording, rate = _open(source, **reading), OutputRate(decimation, output_rate, oversampling)
    if band:
        chosen = excerpts.of_band(recording, *band)
    elif isinstance(signal, Signal):
        chosen = [excerpts.of_row(recording, signal)]
    else:
        found, _ = excerpts.choose(recording, detect(recording), signal, at)
        chosen = [excerpts.of_row(recording, found)]
    basebands = excerpts.basebands(recording, chosen, rate)
    samples = np.concatenate([baseband.whole(recording.read) for baseband in basebands])
    if count := sum(baseband.non_finite for baseband in basebands):
        warnings.warn(f"{plural(count, 'sample')} were not finite, and were zeroed", stacklevel=2)
    return Extracted(samples, basebands[0].output_rate, chosen[0].middle, chosen[0].start)


def survey(
    data: RecordingLike | Sequence[RecordingLike],
    out: str | Path | None = None,
    *,
    baseline: str | Path | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> "Survey":
    """Find who is on the air, in any number of recordings.

    Args:
        data: One or more of: a path, a folder of recordings, a `Recording`, or an array.
        out: A folder for `signals.csv`, `emitters.csv` and `report.html`. With one, a survey that
            was stopped resumes.
        baseline: The folder of an earlier survey, to compare with.
        scheduler: The address of a Dask scheduler, whose workers see the same paths.
        overwrite: Replace an earlier survey in `out`.
        **settings: Any of `detect`'s but `per_frame`.

    Returns:
        Its `signals`, `emitters` and `changes`. Each of its `problems`, a recording that could
        not be read, is also a warning.

    Raises:
        InputError: No recording can be read, or an argument cannot be used.
    """
    from arraylab.recording.collecting import usable_recordings
    from arraylab.surveying.pieces import Settings
    from arraylab.surveying.running import run_survey

    signature(detect).bind(data, per_frame=False, **settings)  # It refuses unknown names.
    reading = ReadOptions(**{name: settings.pop(name, None) for name in vars(ReadOptions())})
    named = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    recordings, problems = usable_recordings(named, reading)
    found = run_survey(
        recordings,
        Settings.of(settings),
        Path(out) if out else None,
        baseline,
        scheduler,
        overwrite,
        problems,
    )
    for problem in found.problems:
        warnings.warn(problem, stacklevel=2)
    return found


def teach(
    data: RecordingLike | Sequence[RecordingLike],
    *,
    encoder: str | Path | None = None,
    **reading: Any,
) -> "Lesson":
    """Learn the kinds that annotations name in their `core:label`.

    Args:
        data: One or more of: a path, a folder of recordings, or a `Recording`.
        encoder: A run of `arraylearn pretrain --arch signal`, in place of the shipped encoder.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.

    Returns:
        Its `classes`, for `detect`, and a cross-validated `confusion` matrix.

    Raises:
        InputError: There are not two kinds, one has no usable example, or two names differ only
            in case or spaces.
    """
    from arraylab.embedding.encoder import open_encoder
    from arraylab.naming import teaching

    return teaching.teach(_open_all(data, reading), open_encoder(encoder), warnings.warn)


def search(
    data: RecordingLike | Sequence[RecordingLike],
    like: Floats,
    *,
    top: int = 11,
    encoder: str | Path | None = None,
    **reading: Any,
) -> list["Match"]:
    """Find the signals that are most like one, the likest first.

    Args:
        data: One or more of: a path, a folder of recordings, a `Recording`, or an array.
        like: That signal's embedding, from `embed`.
        top: How many to give.
        encoder: The one that `embed` was given.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.
    """
    from arraylab.embedding.encoder import EMBEDDING_SIZE

    if np.size(like) != EMBEDDING_SIZE or not 0 < (norm := np.linalg.norm(like)) < np.inf:
        raise InputError(f"`like` must be one signal's embedding, of {EMBEDDING_SIZE} numbers")
    return _searcher(encoder).most_like(np.ravel(like) / norm, _open_all(data, reading), top)


def novelty(
    data: RecordingLike | Sequence[RecordingLike],
    baseline: RecordingLike | Sequence[RecordingLike],
    *,
    top: int = 11,
    encoder: str | Path | None = None,
    **reading: Any,
) -> list["Match"]:
    """Find the signals that are least like any of an earlier set, the strangest first.

    Args:
        data: As for `search`.
        baseline: The earlier recordings, likewise.
        top: How many to give.
        encoder: As for `teach`.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.
    """
    earlier, recordings = (_open_all(each, reading) for each in (baseline, data))
    return _searcher(encoder).least_like(earlier, recordings, top)


def embed(
    source: RecordingLike,
    model: str | Path | None = None,
    *,
    signals: Sequence[Signal] | None = None,
    encoder: str | Path | None = None,
    **reading: Any,
) -> Floats:
    """Give each signal's embedding or, with a `model`, each frame's.

    Args:
        source: As for `detect`.
        model: The `encoder.onnx` of a run of `arraylearn pretrain` or `finetune`.
        signals: The rows to embed. By default they are found with `detect`.
        encoder: As for `teach`.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.

    Returns:
        [signals, 128], each of unit length, in the order of `signals` or of `detect`'s rows.
        Or [frames, values], where frames that are not finite are left out, with a warning.
    """
    from arraylab.embedding.encoder import open_encoder
    from arraylab.embedding.frames import frame_embeddings
    from arraylab.embedding.recorded import describe_rows

    recording = _open(source, **reading)
    if not model:
        network = open_encoder(encoder)
        signals = detect(recording) if signals is None else signals
        return describe_rows(recording, signals, network).embeddings
    if encoder or signals is not None:
        raise InputError("`model` embeds frames, so it goes with neither `signals` nor `encoder`")
    found = [values for _, values in frame_embeddings(recording, Model(model))]
    if not (finite := [values for values in found if values is not None]):
        raise recording.nothing_finite()
    if len(finite) < len(found):
        warnings.warn(describe_dropped_frames(len(found) - len(finite)), stacklevel=2)
    return np.stack(finite)


def plot(
    source: RecordingLike,
    signals: Sequence[Signal] | None = None,
    *,
    time_ms: tuple[float, float] | None = None,
    band: tuple[float, float] | None = None,
    colour: Literal["plain", "bearing"] = "plain",
    **reading: Any,
) -> "Figure":
    """Draw a spectrogram with a box round each signal.

    Args:
        source: As for `detect`.
        signals: The rows to draw. By default they are found with `detect`.
        time_ms: Show only from this start to this end, in milliseconds.
        band: Show only from this lower edge to this upper one, in Hz.
        colour: With "bearing", each box's colour shows its direction.
        **reading: `sample_rate`, `frequency`, `datatype`, `num_channels` and `channels`.

    Returns:
        A Matplotlib figure. A notebook shows it, and `savefig` writes it.
    """
    from arraylab.plots.signals import signals_figure

    recording = _open(source, **reading)
    signals = detect(recording, azimuth=colour == "bearing") if signals is None else signals
    return signals_figure(recording, signals, time_ms, band, colour)


def _open(source: RecordingLike, **reading: Any) -> Recording:
    recording = open_recording(source, **reading)
    if recording is not source:
        for note in recording.notes:
            warnings.warn(note, stacklevel=3)
    return recording


def _open_all(
    data: RecordingLike | Sequence[RecordingLike], reading: dict[str, Any]
) -> list[Recording]:
    from arraylab.recording.collecting import usable_recordings

    named = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    recordings, problems = usable_recordings(named, ReadOptions(**reading))
    for problem in problems:
        warnings.warn(problem, stacklevel=3)
    return recordings


def _searcher(encoder: str | Path | None) -> "Searcher":
    from arraylab.embedding.encoder import open_encoder
    from arraylab.embedding.searching import Searcher

    return Searcher(Detector(), open_encoder(encoder), warnings.warn)
