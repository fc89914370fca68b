"""Positions and phase offsets, as they are typed, declared and passed on."""

import json

import numpy as np
import pytest

from arraylab import codec
from arraylab.errors import InputError
from arraylab.recording import open_recording
from arraylab.recording.geometry import parse_points, read_phase_offsets, to_points
from command import detect, refusal, run, write_recording
from flowgraphs import flat_signal, noise

RING = 0.12 * np.exp(2j * np.pi * np.arange(4) / 4)
DEGREES = [0, 140, -100, 60]


def unaligned(path, captures=({},), **fields):
    """An emitter at 112.5 degrees, clockwise, whose channels lead by DEGREES."""
    path_metres = (RING * np.exp(1j * np.radians(112.5))).real
    turns = np.exp(2j * np.pi * path_metres * 1e9 / 299_792_458 + 1j * np.radians(DEGREES))
    samples = noise(0, 4, 1 << 15) + turns[:, None] * flat_signal(1, 1, 1 << 15, 0, 0.1, 20)
    common = {
        "core:sample_start": 0,
        "core:frequency": 1e9,
        "spatial:element_geometry": [{"point": [p.real, p.imag, 0]} for p in RING],
    }
    meta = write_recording(path, samples, captures=[common | each for each in captures])
    document = json.loads(meta.read_text())
    document["global"] |= fields
    meta.write_text(json.dumps(document))
    return meta


@pytest.mark.parametrize(
    "text",
    ["0,0.1; 2,-3", "0,0.1,0 2,-3,0", " 0, 0.1  2 , -3 ", "0 0.1; 2 -3 0;", "0,0.1\r\n2,-3\r\n"],
)
def test_every_way_to_type_positions(text):
    assert to_points(parse_points(text), 2, "").tolist() == [[0, 0.1, 0], [2, -3, 0]]


def test_record_takes_the_positions_that_detect_does(tmp_path):
    radio = ("--radio", "simulator", "--rate", 1e6, "--frequency", 1e9, "--num-channels", 2)
    run("record", *radio, "--dwell", 0.001, "--positions", "0,0.1; 0,-0.1", "--out", tmp_path)
    (capture,) = json.loads(next(tmp_path.glob("*-meta")).read_text())["captures"]
    assert capture["spatial:element_geometry"] == [{"point": [0, 0.1, 0]}, {"point": [0, -0.1, 0]}]


def test_an_interleaved_recording_declares_each_channel_s_phase(tmp_path):
    meta = unaligned(tmp_path / "a", **{"arraylearn:phase_offsets": DEGREES})
    (row,) = detect(meta, "--azimuth")
    assert row["azimuth_deg"] == pytest.approx(112.5, abs=0.5)
    useless = unaligned(tmp_path / "b", [{"spatial:phase_offset": 140}])
    assert "arraylearn:phase_offsets" in refusal("detect", useless, "--azimuth")


@pytest.mark.parametrize("listed", [DEGREES[:3], 5, [0, 1, 2, "3"]])
def test_malformed_phase_offsets_are_not_ignored(tmp_path, listed):
    recording = open_recording(unaligned(tmp_path / "a", **{"arraylearn:phase_offsets": listed}))
    with pytest.raises(InputError, match="arraylearn:phase_offsets must"):
        read_phase_offsets(recording)


def test_each_capture_s_phase_offsets_follow_their_channels(tmp_path):
    later = {"core:sample_start": 900, "arraylearn:phase_offsets": [1, 2, 3, 4]}
    meta = unaligned(tmp_path / "a", [{}, later], **{"arraylearn:phase_offsets": DEGREES})
    codec.compress(open_recording(meta, channels=[3, 1]), tmp_path / "b")
    recording = open_recording(tmp_path / "b")
    assert np.degrees(read_phase_offsets(recording, 899)) == pytest.approx([60, 140])
    assert np.degrees(read_phase_offsets(recording, 900)) == pytest.approx([4, 2])
    with pytest.raises(InputError, match="change between captures"):
        read_phase_offsets(recording)
