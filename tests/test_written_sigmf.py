"""Whatever writes SigMF meets the core schema and the spatial extension, in documented fields."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import sigmf

from arraylab import codec
from arraylab.recording import open_recording, write_annotated
from arraylab.recording.geometry import read_positions
from command import run, write_recording
from flowgraphs import flat_signal, noise, tag
from test_live_sinks import record

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "arraylearn.sigmf-ext.md").read_text()
LISTED = {
    f"arraylearn:{name}"
    for row in PAGE.splitlines()
    for name in re.findall(r"`(\w+)`", "".join(row.split("|")[2:3]))
}
SAMPLES = (noise(0, 2, 8192) + flat_signal(1, 2, 8192, 0, 0.1, 20)) / 64
BEARING = {"core:sample_start": 0, "spatial:signal_azimuth": 20}
POSITIONS = [[0, 0.1], [0, -0.1]]


def bare_files(folder):
    for index, row in enumerate(SAMPLES):
        row.tofile(folder / f"rx{index}.cf32")
    return open_recording(sorted(folder.glob("rx*")), sample_rate=1e6, frequency=1e9)


def untidy(folder):
    captures = [
        {"core:frequency": None, "core:datetime": "2024-01-02 03:04:05+01:00"},
        {"core:sample_start": 10.0, "core:datetime": ""},
    ]
    label = {"core:sample_start": 1.5, "core:sample_count": 7.2, "core:label": None}
    return open_recording(write_recording(folder / "in", SAMPLES, 1e6, captures, [label]))


def plain(folder):
    return write_recording(folder / "in", SAMPLES)


def restore(folder, out):
    write_annotated(bare_files(folder), [BEARING], folder / "all", overwrite=False)
    codec.compress(open_recording(folder / "all", channels=[1]), folder / "packed")
    codec.decompress(folder / "packed", out)


WRITERS = {
    "sink": lambda _, out: record(out, SAMPLES, [tag(9, "rx_rate", 5.0), tag(99, "rx_gain", 3.0)]),
    "sink with positions": lambda _, out: record(out, SAMPLES, positions=POSITIONS),
    "collection": lambda at, out: write_annotated(bare_files(at), [BEARING], out, overwrite=False),
    "untidy copy": lambda at, out: write_annotated(untidy(at), [BEARING], out, overwrite=False),
    "decompress": restore,
    "detect": lambda at, out: run("detect", plain(at), "--positions=0,0;0,1", "--annotate", out),
    "extract": lambda at, out: run("extract", plain(at), "--band", 1e8, 1.001e8, "--out", out),
    "simulate": lambda _, out: run("simulate", "--recordings=1", "--frames=1", "--out", out.parent),
}


def check_geometry(points, *lengths):
    assert len(points) in lengths
    for each in points:
        assert each == {"unknown": True} or np.shape(each["point"]) == (3,)


@pytest.mark.parametrize("writer", WRITERS)
def test_what_is_written_is_valid(tmp_path, writer):
    folder = tmp_path / "new"
    WRITERS[writer](tmp_path, folder / "out")
    collections = [json.loads(p.read_text())["collection"] for p in folder.glob("*-collection")]
    for collection in collections:
        check_geometry(collection["spatial:element_geometry"], len(collection["core:streams"]))
    metas = sorted(folder.glob("*.sigmf-meta"), key=lambda path: path.stem)
    assert metas
    for index, meta in enumerate(metas):
        document = json.loads(meta.read_text())
        sigmf.validate.validate(document)
        fields, captures = document["global"], document["captures"]
        keys = set(fields).union(*captures, *document["annotations"])
        spaces = {key.partition(":")[0] for key in keys} - {"core"}
        assert spaces <= {each["name"] for each in fields["core:extensions"]}
        assert {key for key in keys if key.startswith("arraylearn:")} <= LISTED
        for capture in captures:
            assert re.fullmatch(r"[\d-]+T[\d:.]+Z", capture.get("core:datetime", "0T0Z"))
        if "spatial" in spaces:
            assert fields["spatial:channel_index"] == (index if collections else 0)
            assert fields["spatial:num_elements"] == fields["core:num_channels"] * len(metas)
            for capture in () if collections else captures:
                check_geometry(capture["spatial:element_geometry"], fields["core:num_channels"])


def test_positions_that_were_given_are_written(tmp_path):
    out = tmp_path / "out"
    write_annotated(bare_files(tmp_path), [], out, overwrite=False, positions=POSITIONS)
    assert read_positions(open_recording(out)).tolist() == POSITIONS


def test_every_field_in_the_source_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "python").rglob("*.py"))
    assert set(re.findall(r'"(arraylearn:\w+)"', source)) <= LISTED
