"""Telling a file's format, by its first bytes or else by its name."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from arraylab._core.codec import MAGIC
from arraylab.errors import InputError
from arraylab.recording.archives import is_archive
from arraylab.recording.blue_format import blue_layout, is_blue
from arraylab.recording.compressed_format import is_compressed, read_compressed
from arraylab.recording.digital_rf_format import read_digital_rf
from arraylab.recording.file_meta_format import is_file_meta, read_file_meta, starts_header
from arraylab.recording.kraken_format import SYNC_WORD, read_kraken
from arraylab.recording.metadata import ARCHIVE, COLLECTION, META
from arraylab.recording.options import ReadOptions
from arraylab.recording.raw_format import Layout, raw_layout, read_layout
from arraylab.recording.sdriq_format import is_sdriq, sdriq_layout
from arraylab.recording.sigmf_format import read_archive, read_collection, read_pair
from arraylab.recording.source import Source
from arraylab.recording.storage import Region, Spool, whole_file
from arraylab.recording.wav_format import is_wav, wav_layout

STDIN, STDIN_NAME = Path("-"), Path("standard input")
PACKED_SUFFIXES = {".gz", ".tgz", ".xz", ".bz2", ".zst", ".zip"}
HEADER_SUFFIXES = {  # and what each promises
    ".wav": "WAV",
    ".rf64": "WAV",
    ".cdif": "Blue",
    ".blue": "Blue",
    ".sdriq": "SDRangel",
    ".iqf": "KrakenSDR",
}
_HEAD_BYTES = 512
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def standard_input() -> BinaryIO:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(f"{STDIN_NAME}: nothing is piped to it")
    return sys.stdin.buffer


def read_sources(path: Path, options: ReadOptions, interleaved: int) -> list[Source]:
    """The recordings in a file. `interleaved` is the channel count if it cannot say."""
    if path == STDIN:
        return read_contents(
            Spool().append(STDIN_NAME, standard_input().read), options, interleaved
        )
    if path.is_dir():
        return [read_digital_rf(path)]
    region = whole_file(path)  # refuses a pipe before any read can block on it
    if is_compressed(path):
        return [read_compressed(region, options)]
    if path.suffix == META:
        return [read_pair(path, options)]
    if path.suffix == COLLECTION:
        return [read_collection(path, options)]
    if path.suffix != ARCHIVE and is_file_meta(path):
        return [read_file_meta(region, options, interleaved)]
    return read_contents(region, options, interleaved)


def read_contents(region: Region, options: ReadOptions, interleaved: int) -> list[Source]:
    """For the formats that need no other file."""
    if layout := find_layout(region, options, interleaved):
        data = whole_file(layout.data_file) if layout.data_file else region
        return [replace(read_layout(data, layout, options), path=region.name)]
    head = region.read(_HEAD_BYTES)
    if head.startswith(MAGIC):
        return [read_compressed(region, options)]
    if head.startswith(SYNC_WORD):
        return [read_kraken(region)]
    if starts_header(head):
        return [read_file_meta(region, options, interleaved)]
    sources = read_archive(region, options)
    return sources if len(sources) > 1 else [replace(sources[0], path=region.name)]


def find_layout(
    region: Region, options: ReadOptions, interleaved: int, *, in_order: bool = False
) -> Layout | None:
    """None unless the file holds one run of samples, and with `in_order`, nothing needed after."""
    head, name, suffix = region.read(_HEAD_BYTES), region.name, region.name.suffix.lower()
    if not head:
        raise InputError(f"{name}: is empty")
    if is_wav(head):
        return wav_layout(region)
    if is_blue(head):
        return None if in_order else blue_layout(region)
    if is_sdriq(head):
        return sdriq_layout(region)
    if head.startswith(_ZSTANDARD):
        raise InputError(f"{name}: is compressed with Zstandard; unpack it first")
    if head.startswith((MAGIC, SYNC_WORD)) or starts_header(head) or is_archive(head):
        return None
    if suffix == ARCHIVE or suffix in PACKED_SUFFIXES:
        return None
    if suffix in HEADER_SUFFIXES and options.datatype is None:
        raise InputError(
            f"{name}: has no sound {HEADER_SUFFIXES[suffix]} header; "
            "if it holds bare samples, pass `datatype`"
        )
    return raw_layout(name, options, interleaved)
