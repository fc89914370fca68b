"""Files that hold one run of interleaved samples: bare, as File Sink's, or after a header."""

from dataclasses import dataclass
from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.datatypes import parse_datatype
from arraylab.recording.names import tuning_in_name
from arraylab.recording.options import ReadOptions
from arraylab.recording.source import Source, Stream
from arraylab.recording.storage import Region, SampleFile
from arraylab.recording.timeline import Segment

RAW = "raw samples"
DATATYPE_BY_SUFFIX = {
    suffix: datatype
    for datatype, suffixes in {
        "cf32": ".cf32 .fc32 .cfile .complex",
        "cf64": ".cf64 .fc64",
        "ci32": ".ci32 .cs32 .sc32",
        "ci16": ".ci16 .cs16 .sc16 .c16 .complex32s",
        "cu16": ".cu16 .complex32u",
        "ci8": ".ci8 .cs8 .sc8 .complex16s",
        "cu8": ".cu8 .complex16u",
        "rf32": ".f32",
        "ri16": ".s16",
    }.items()
    for suffix in suffixes.split()
}
UNTYPED_SUFFIXES = {".bin", ".dat", ".iq", ".raw"}
FLOAT_ENDINGS = ("_fc", "_float32_iq")  # of gqrx's and SigDigger's names
_OTHER_FORMATS = {".npy", ".npz", ".mat", ".h5", ".json", ".csv", ".txt", ".png", ".onnx"}


@dataclass(frozen=True)
class Layout:
    """What a header says. `size` is None if the samples run to the end of the file."""

    kind: str
    datatype: str
    num_channels: int = 1
    offset: int = 0
    size: int | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    time_ns: int | None = None
    gain: float = 1  # that brings full scale to 1.0
    data_file: Path | None = None  # if the header is detached


def raw_layout(name: Path, options: ReadOptions, interleaved: int) -> Layout:
    suffix = name.suffix.lower()
    if suffix in _OTHER_FORMATS and options.datatype is None:
        raise InputError(
            f"{name}: {suffix} files are not read; if it holds bare samples, pass `datatype`"
        )
    datatype = DATATYPE_BY_SUFFIX.get(suffix, "cf32")
    if "SPS_" in name.name:  # SatDump's .f32 and .s16 are complex.
        datatype = "c" + datatype[1:]
    return Layout(RAW, options.datatype or datatype, interleaved)


def read_layout(region: Region, layout: Layout, options: ReadOptions) -> Source:
    """The user's options come first, then the header, and then the file's name."""
    name, notes = region.name, []
    declared = parse_datatype(layout.datatype, str(name))
    datatype = parse_datatype(options.datatype or layout.datatype, str(name))
    parts = layout.num_channels * (1 + declared.is_complex)
    num_channels = max(parts // (1 + datatype.is_complex), 1)
    limits.check_count(num_channels, limits.MAX_CHANNELS, "channels", name)
    size = region.size if layout.size is None else layout.size
    gain = layout.gain if datatype == declared else 1
    samples = SampleFile(region, [(layout.offset, size)], datatype, num_channels, gain)
    if layout.size is not None and layout.offset + layout.size > region.size:
        notes.append(f"{name}: is cut off; read as far as it is whole")

    rate, frequency = options.sample_rate or layout.sample_rate, layout.frequency
    named, taken = tuning_in_name(name.name), []
    # Alone, a number of hertz in a bare file's name could as well be a rate or a bandwidth.
    if layout.kind != RAW or None not in named:
        if not rate and named.sample_rate:
            rate = named.sample_rate
            taken.append(f"{rate / 1e6:.10g} MS/s")
        if frequency is None and options.frequency is None and named.frequency:
            frequency = named.frequency
            taken.append(f"a centre of {frequency / 1e6:.12g} MHz")
    if taken:
        notes.append(f"{name}: took {' and '.join(taken)} from its name")
    stream = Stream(
        samples,
        limits.sample_rate(rate, f"{name}: the sample rate") if rate else None,
        [Segment(0, frequency and limits.number(frequency, f"{name}: the centre"), layout.time_ns)],
        notes,
        overruled=None if datatype == declared else declared,
    )
    return Source(name, layout.kind, [stream])
