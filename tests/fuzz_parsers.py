"""Coverage-guided fuzzing of the files that we parse: `make fuzz`.

The first byte of an input picks the kind of file. Anything but an InputError is a finding.
"""

import gzip
import io
import sys
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from gnuradio import blocks, gr

import other_programs as other

with atheris.instrument_imports(include=["arraylab"]):
    from arraylab.bearings.calibration import Calibration
    from arraylab.bearings.steering_vectors import SteeringVectors
    from arraylab.detection.labels import read_labels
    from arraylab.errors import InputError
    from arraylab.naming.classes import SHIPPED_CLASSES, open_classes
    from arraylab.recording import open_recording, write_annotated
    from arraylab.recording.names import tuning_in_name
    from arraylab.spectral.frame import FrameShape
    from arraylab.surveying.stored import read_arrays
    from arraylab.training.run_folder import read_design

FORMATS = Path(__file__).with_name("formats")
META = (FORMATS / "recording-1.sigmf-meta").read_bytes()
DATA = (FORMATS / "recording-1.sigmf-data").read_bytes()
LABEL = b'[{"core:sample_start":3,"core:freq_lower_edge":915e6,"core:freq_upper_edge":916e6}]'


def use_recording(path):
    recording = open_recording(path)
    for capture in recording.captures[:8]:
        recording.read(capture.sample_start, min(capture.sample_count, 512))
    open_recording(write_annotated(recording, [], path.with_name("out"), overwrite=True))
    read_labels(recording, FrameShape(64, 1))


def use_calibration(path):
    manifold = Calibration.load(path).nearest(1e9)
    antennas = len(manifold.positions)
    vectors = np.full((1, antennas), antennas**-0.5, complex)
    heard = SteeringVectors(vectors, *np.array([[1e-4], [1e9]]))
    found = manifold.rephased(heard, np.zeros(1), 1e9).locate(*heard.estimates())
    assert np.isfinite([found.azimuth_deg, found.error_deg]).all()


def archive():
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        for name, content in (("a/a.sigmf-meta", META), ("a/a.sigmf-data", DATA[:64])):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue().rstrip(b"\0") + bytes(1024)


def zipped():
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("a/a.sigmf-meta", META)
        file.writestr("a/a.sigmf-data", DATA[:64])
    return stream.getvalue()


def text_of(path):
    return path.read_bytes()[:255].decode(errors="surrogateescape")


def file_meta(path):
    top = gr.top_block()
    sink = blocks.file_meta_sink(gr.sizeof_gr_complex, str(path), 1e6, max_segment_size=4)
    top.connect(blocks.vector_source_c([1j] * 10), sink)
    top.run()
    sink.close()
    return path.read_bytes()


def main(folder):
    kinds = [  # each file's name, a sound example, and what reads it
        ("a.sigmf-meta", META.replace(b"[]", LABEL), use_recording),
        ("c.sigmf-collection", b'{"collection":{"core:streams":[{"name":"b"}]}}', use_recording),
        ("d.sigmf", archive(), use_recording),
        ("g.sigmf.gz", gzip.compress(archive()), use_recording),
        ("h.sigmf.zip", zipped(), use_recording),
        ("i.wav", other.wav(DATA[:64], before=other.auxi(10**9)), use_recording),
        ("j.wav", other.wav(DATA[:64], 0xFFFE, 24, rf64=True), use_recording),
        ("k.cdif", other.blue(DATA[:64], keywords=b"TC_PREC=1e-9", frequency=1e9), use_recording),
        ("l.sdriq", other.sdriq(24)[:96], use_recording),
        ("m.iqf", other.kraken_frame(other.SIGNAL[:8].reshape(2, 4)) * 2, use_recording),
        ("n.cs16", other.stored("<i2")[:4096], use_recording),
        ("name", b"g1_433.9M_250k-2MHz-1MSps", lambda path: tuning_in_name(text_of(path))),
        ("e.dat", file_meta(folder / "e.dat"), use_recording),
        ("o.arrayz", (FORMATS / "compressed-2.arrayz").read_bytes(), use_recording),
        ("p.json", (FORMATS / "survey-1.json").read_bytes(), read_arrays),
        ("q.classes", SHIPPED_CLASSES.read_bytes(), open_classes),
        ("f.cal", (FORMATS / "calibration-1.json").read_bytes(), use_calibration),
        (
            "settings.json",
            (FORMATS / "run-1" / "settings.json").read_bytes(),
            lambda path: read_design(path.parent),
        ),
    ]
    for name, content in (("a.sigmf-data", DATA), ("b.sigmf-data", DATA), ("b.sigmf-meta", META)):
        (folder / name).write_bytes(content)
    (corpus := folder / "corpus").mkdir()
    for index, (name, example, _) in enumerate(kinds):
        (corpus / name).write_bytes(bytes([index]) + example)

    def try_one(data):
        name, _, use = kinds[data[0] % len(kinds) if data else 0]
        (folder / name).write_bytes(data[1:])
        with suppress(InputError):
            use(folder / name)

    atheris.Setup([*sys.argv, "-timeout=10", str(corpus)], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
