"""From the paths that a user types to recordings."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from arraylab.errors import InputError
from arraylab.recording.array_format import read_array
from arraylab.recording.compressed_format import is_compressed
from arraylab.recording.digital_rf_format import channel_folders
from arraylab.recording.file_meta_format import DETACHED, is_file_meta
from arraylab.recording.formats import HEADER_SUFFIXES, PACKED_SUFFIXES, STDIN, read_sources
from arraylab.recording.metadata import ARCHIVE, COLLECTION, DATA, META, sigmf_file
from arraylab.recording.options import ReadOptions
from arraylab.recording.raw_format import DATATYPE_BY_SUFFIX, FLOAT_ENDINGS, RAW, UNTYPED_SUFFIXES
from arraylab.recording.reader import Recording, check_channels
from arraylab.recording.source import Source

RecordingLike: TypeAlias = Recording | NDArray[Any] | str | Path | Sequence[str | Path]

_NO_OPTIONS = ReadOptions()


def open_recording(
    source: RecordingLike,
    options: ReadOptions = _NO_OPTIONS,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    datatype: str | None = None,
    num_channels: int | None = None,
    channels: Sequence[int] | None = None,
) -> Recording:
    """Open one recording.

    Args:
        source: A path; several paths, one for each antenna; a complex array, [antennas, samples]
            or [samples], which is not copied; or a recording that is already open. The path "-"
            is standard input, which is read to its end.
        options: The arguments below, as one value.
        sample_rate: In samples a second, in place of what the source says.
        frequency: The centre in Hz, in place of what the source says.
        datatype: A file's sample type, as SigMF names it, such as "ci16_le".
        num_channels: How many channels one raw file interleaves.
        channels: The antennas to use, in order, counted from 0.
    """
    given: dict[str, Any] = {
        "sample_rate": sample_rate,
        "frequency": frequency,
        "datatype": datatype,
        "num_channels": num_channels,
        "channels": None if channels is None else tuple(map(int, channels)),
    }
    options = options.updated(ReadOptions(**given))
    options.check()
    if isinstance(source, Recording):
        return source if options == _NO_OPTIONS else _reopen(source, options)
    if isinstance(source, str | os.PathLike):
        return _open_files([source], options)
    if isinstance(source, np.ndarray):
        return Recording(read_array(source), options)
    if isinstance(source, Sequence) and all(isinstance(p, str | os.PathLike) for p in source):
        return _open_files(source, options)
    raise InputError(f"`source` must be paths, a NumPy array or a Recording, not {type(source)}")


def _reopen(recording: Recording, options: ReadOptions) -> Recording:
    if options.channels and (in_use := recording.options.channels):
        check_channels(options.channels, len(in_use), recording.name)
        options = replace(options, channels=tuple(in_use[index] for index in options.channels))
    return Recording(recording.source, recording.options.updated(options))


def _open_files(typed: Sequence[str | Path], options: ReadOptions) -> Recording:
    if not typed:
        raise InputError("no recording was named")
    files = [_main_file(Path(path), options) for path in typed]
    interleaved = (options.num_channels or 1) if len(set(files)) == 1 else 1
    sources = [only_source(read_sources(file, options, interleaved), file) for file in files]
    # The same raw file may stand for several antennas; other repeats come from wildcards.
    if any(source.kind != RAW for source in sources):
        sources = _distinct(sources)
    streams = [stream for source in sources for stream in source.streams]
    if len(sources) > 1 and (
        array := next((s for s in streams if s.samples.num_channels > 1), None)
    ):
        raise InputError(
            f"{array.samples.region.name}: is a whole array, but several files are read as the "
            "antennas of one; name one recording at a time"
        )
    return Recording(replace(sources[0], streams=streams), options)


def find_recordings(
    paths: Sequence[str | Path],
    options: ReadOptions = _NO_OPTIONS,
    errors: list[InputError] | None = None,
) -> list[Recording]:
    """Open each recording named, and every one under each folder named.

    In a folder, `datatype` applies only to raw files. With `errors`, what cannot be opened is
    noted there, and passed over.
    """
    options.check()
    sources: dict[int, tuple[Source, ReadOptions]] = {}
    for path in map(Path, paths):
        is_folder, found = os.path.isdir(path), []
        with _noting(errors):
            found = (
                sorted(_search(path, options, errors)) if is_folder else [_main_file(path, options)]
            )
            if not found:
                raise InputError(f"{path}: holds no recordings; for .bin or .dat, pass `datatype`")
        for file in found:
            is_raw = file.suffix.lower() in {*DATATYPE_BY_SUFFIX, *UNTYPED_SUFFIXES}
            own = replace(options, datatype=None) if is_folder and not is_raw else options
            with _noting(errors):
                for source in read_sources(file, own, options.num_channels or 1):
                    sources[id(source)] = source, own
    recordings = []
    for source in _distinct([source for source, _ in sources.values()]):
        with _noting(errors):
            recordings.append(Recording(*sources[id(source)]))
    return recordings


@contextmanager
def _noting(errors: list[InputError] | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if errors is None:
            raise
        errors.append(error)


def only_source(sources: Sequence[Source], file: Path) -> Source:
    if len(sources) > 1:
        raise InputError(
            f"{file}: holds {len(sources)} separate recordings; unpack it and name one"
        )
    return sources[0]


def _main_file(path: Path, options: ReadOptions) -> Path:
    """The file that describes the recording which `path` belongs to."""
    if path == STDIN or is_compressed(path):
        return path
    if path.suffix == DATA:
        if os.path.exists(sigmf_file(path, META)):
            return sigmf_file(path, META)
        if os.path.exists(path) and options.datatype is None:
            raise InputError(
                f"{sigmf_file(path, META)}: is missing; pass `datatype` to read the bare samples"
            )
    if path.suffix == DETACHED and os.path.isfile(path):
        return path.with_suffix("")
    if not os.path.isfile(path):
        for suffix in (
            COLLECTION,
            META,
            ARCHIVE,
            *(ARCHIVE + end for end in sorted(PACKED_SUFFIXES)),
        ):
            if os.path.isfile(f"{path}{suffix}"):
                return Path(f"{path}{suffix}")
    if os.path.isdir(path) and not channel_folders(path):
        raise InputError(f"{path}: is a folder; name a recording in it")
    return path


def _search(folder: Path, options: ReadOptions, errors: list[InputError] | None) -> Iterator[Path]:
    def note(error: OSError) -> None:
        if errors is not None:
            errors.append(InputError(f"{error.filename}: cannot read: {error.strerror}"))

    suffixes = {META, COLLECTION, ARCHIVE, *DATATYPE_BY_SUFFIX, *HEADER_SUFFIXES}
    if options.datatype is not None:
        suffixes |= UNTYPED_SUFFIXES
    for parent, folders, names in os.walk(folder, onerror=note):
        if channels := channel_folders(Path(parent)):
            yield Path(parent)
            if Path(parent) in channels:
                folders.clear()
        folders[:] = [f for f in folders if f[0] != "." and Path(parent, f) not in channels]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            suffix = path.suffix.lower()
            if (
                suffix in suffixes
                or is_compressed(path)
                or (suffix in PACKED_SUFFIXES and path.stem.endswith(ARCHIVE))
                or (suffix in UNTYPED_SUFFIXES and path.stem.endswith(FLOAT_ENDINGS))
                or (suffix not in (DATA, DETACHED) and path.is_file() and is_file_meta(path))
            ):
                yield path


def _distinct(sources: Sequence[Source]) -> list[Source]:
    """Drop repeats, the members of collections, and data files that SigMF metadata describes."""
    streams = [(source, stream) for source in sources for stream in source.streams]
    described = {stream.samples.region.path for _, stream in streams if stream.metadata}
    members = {s.metadata_path for source, s in streams if source.path.suffix == COLLECTION}
    kept: dict[Path, Source] = {}
    for source in sources:
        path = source.path.resolve()
        if path not in (members if source.streams[0].metadata else described):
            kept.setdefault(path, source)
    return list(kept.values())
