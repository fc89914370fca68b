"""Bare samples, as GNU Radio's File Sink and most radio tools write them."""

from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.options import ReadOptions
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import SampleFile, whole_file

RAW = "raw samples"
DATATYPE_BY_SUFFIX = {
    suffix: datatype
    for datatype, suffixes in {
        "cf32": ".cf32 .fc32 .cfile .complex",
        "cf64": ".cf64 .fc64",
        "ci32": ".ci32 .cs32 .sc32",
        "ci16": ".ci16 .cs16 .sc16 .complex32s",
        "cu16": ".cu16 .complex32u",
        "ci8": ".ci8 .cs8 .sc8 .complex16s",
        "cu8": ".cu8 .complex16u",
        "rf32": ".f32",
        "ri16": ".s16",
    }.items()
    for suffix in suffixes.split()
}
UNTYPED_SUFFIXES = {".bin", ".dat", ".iq", ".raw"}
_OTHER_FORMATS = {".wav", ".npy", ".npz", ".mat", ".h5", ".json", ".csv", ".txt", ".png", ".onnx"}


def read_raw(path: Path, options: ReadOptions, interleaved: int) -> Source:
    suffix = path.suffix.lower()
    name = options.datatype
    if name is None:
        if suffix in _OTHER_FORMATS:
            raise InputError(
                f"{path}: {suffix} files are not read; if it holds bare samples, pass `datatype`"
            )
        name = DATATYPE_BY_SUFFIX.get(suffix, "cf32")
    region = whole_file(path)
    datatype = parse_datatype(name, f"{path}: `datatype`")
    samples = SampleFile(region, [(0, region.size)], datatype, interleaved)
    return Source(path, RAW, [Stream(samples, options.sample_rate)])
