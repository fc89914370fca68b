"""Reading what GNU Radio's own File Sink and File Meta Sink write."""

import os
import shutil
from contextlib import suppress

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import blocks, gr

from arraylab.errors import InputError
from arraylab.recording import (
    Capture,
    ReadOptions,
    find_recordings,
    open_recording,
    write_annotated,
)

SAMPLES = np.random.default_rng(3).normal(size=(3, 2000)).astype(np.float32).view(np.complex64)
inline_and_detached = pytest.mark.parametrize("detached", [False, True])


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))


def rx_time(offset, seconds, fraction):
    return tag(offset, "rx_time", pmt.make_tuple(pmt.from_uint64(seconds), pmt.to_pmt(fraction)))


def run(source, sink):
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    flowgraph.run()


def meta_sink(path, item_bytes=8, detached=False, kind=blocks.GR_FILE_FLOAT):
    return blocks.file_meta_sink(
        item_bytes, str(path), 1e6, 1, kind, True, 128, pmt.make_dict(), detached
    )


def record(path, samples, tags=(), detached=False, vector=1):
    sink = meta_sink(path, 8 * vector, detached)
    run(blocks.vector_source_c(samples.ravel(), False, vector, tags), sink)
    sink.close()
    return path


def everything(recording):
    return recording.read(0, recording.num_samples)


def test_file_sink_one_file_an_antenna(tmp_path):
    paths = [tmp_path / f"rx{index}.dat" for index in range(3)]
    for path, samples in zip(paths, SAMPLES, strict=True):
        sink = blocks.file_sink(8, str(path))
        run(blocks.vector_source_c(samples), sink)
    os.truncate(paths[1], 8 * 900 + 5)
    recording = open_recording(paths, ReadOptions(sample_rate=1e6, frequency=1e9, num_channels=3))
    np.testing.assert_array_equal(everything(recording), SAMPLES[:, :900])
    assert recording.captures == [Capture(0, 900, 1e9, None, 0)]
    assert "mid-sample" in recording.notes[0]
    assert "unequal" in recording.notes[1]


@pytest.mark.parametrize(
    ("name", "datatype", "expected"),
    [
        ("a.bin", None, "cf32_le"),
        ("a.CS16", None, "ci16_le"),
        ("a.cu8", None, "cu8"),
        ("a.cu8", "ci16", "ci16_le"),
        ("a.sigmf-data", "ri32_be", "ri32_be"),
    ],
)
def test_raw_datatype(tmp_path, name, datatype, expected):
    (tmp_path / name).write_bytes(bytes(64))
    assert open_recording(tmp_path / name, ReadOptions(datatype)).datatype == expected


@pytest.mark.parametrize(
    "options",
    [{"sample_rate": 0}, {"frequency": float("inf")}, {"num_channels": 0}, {"datatype": "x"}],
)
def test_bad_options(tmp_path, options):
    SAMPLES.tofile(tmp_path / "a")
    with pytest.raises(InputError, match="`"):
        open_recording(tmp_path / "a", ReadOptions(**options))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_file_that_shrinks_is_reported(tmp_path, channels):
    SAMPLES.tofile(tmp_path / "a")
    recording = open_recording(tmp_path / "a", ReadOptions(num_channels=channels))
    os.truncate(tmp_path / "a", 100)
    with pytest.raises(InputError, match="shorter"):
        everything(recording)


def test_unfit_outputs_are_refused(tmp_path):
    SAMPLES.tofile(tmp_path / "a")
    recording = open_recording(tmp_path / "a")
    fit = np.empty(8, np.complex64)
    for start, outputs in [(0, [fit[::2]]), (0, [fit.view("f4")]), (0, []), (2995, [fit])]:
        with pytest.raises(ValueError, match=r"outputs|samples"):
            recording.read_into(start, outputs)


@inline_and_detached
def test_file_meta_retunes_gaps_and_repeated_times(tmp_path, detached):
    tags = [
        rx_time(0, 1_700_000_000, 0.25),
        tag(0, "rx_freq", pmt.to_pmt(1e9)),
        tag(0, "rx_rate", pmt.to_pmt(2e6)),
        # The sink does not advance its clock for these.
        tag(50, "vector", pmt.init_f32vector(2, [1, 2])),
        tag(70, "nested", pmt.to_pmt({"a": [1j, "b", 2**40]})),
        rx_time(300, 1_700_000_000, 0.25 + 300 / 2e6),
        tag(400, "rx_freq", pmt.to_pmt(2e9)),
        rx_time(700, 1_700_000_000, 0.25 + 750 / 2e6),
    ]
    paths = [record(tmp_path / f"rx{k}", SAMPLES[k], tags, detached) for k in range(3)]
    recording = open_recording(sorted(tmp_path.iterdir()))
    np.testing.assert_array_equal(everything(recording), SAMPLES)
    start = 1_700_000_000_250_000_000
    assert (recording.sample_rate, recording.notes) == (2e6, [])
    assert recording.captures == [
        Capture(0, 400, 1e9, start, 0),
        Capture(400, 300, 2e9, start + 200_000, 0),
        Capture(700, 300, 2e9, start + 375_000, 50),
    ]
    assert [found.name for found in find_recordings([tmp_path])] == list(map(str, paths))

    meta = write_annotated(recording, [], tmp_path / "out", overwrite=False)
    again = open_recording(tmp_path / "out")
    assert again.captures == recording.captures
    np.testing.assert_array_equal(everything(again), SAMPLES)
    np.testing.assert_array_equal(sigmf.fromfile(meta).read_samples(), SAMPLES[0])


@inline_and_detached
@pytest.mark.parametrize(("vector", "num_channels"), [(3, None), (1, 3)])
def test_file_meta_with_every_antenna_in_one_file(tmp_path, detached, vector, num_channels):
    path = record(tmp_path / "a", SAMPLES.T, detached=detached, vector=vector)
    recording = open_recording(path, ReadOptions(num_channels=num_channels))
    np.testing.assert_array_equal(everything(recording), SAMPLES)
    assert recording.captures == [Capture(0, 1000, None, None, 0)]


def test_file_meta_of_complex_shorts(tmp_path):
    sink = meta_sink(tmp_path / "a", 4, kind=blocks.GR_FILE_SHORT)
    run(blocks.vector_source_s([16384, -8192], False, 2), sink)
    sink.close()
    assert everything(open_recording(tmp_path / "a")).tolist() == [[0.5 - 0.25j]]


@inline_and_detached
def test_file_meta_sink_that_was_never_closed(tmp_path, detached):
    (tmp_path / "live").mkdir()
    sink = meta_sink(tmp_path / "live" / "a", detached=detached)
    sink.set_unbuffered(True)
    run(blocks.vector_source_c(SAMPLES[0]), sink)
    path = shutil.copytree(tmp_path / "live", tmp_path / "killed") / "a"
    np.testing.assert_array_equal(everything(open_recording(path)), SAMPLES[:1])


def test_file_meta_rate_change_is_refused(tmp_path):
    path = record(tmp_path / "a", SAMPLES[0], [tag(500, "rx_rate", pmt.to_pmt(2e6))])
    with pytest.raises(InputError, match=r"changes .* at sample 500"):
        open_recording(path)
    assert open_recording(path, ReadOptions(sample_rate=1e6)).num_samples == 1000


def test_damaged_file_meta_opens_or_is_refused(tmp_path):
    path = record(tmp_path / "a", SAMPLES[0, :300], [tag(0, "rx_freq", pmt.to_pmt(1e9))])
    whole = path.read_bytes()
    for size in range(200, len(whole), 37):
        path.write_bytes(whole[:size])
        recording = open_recording(path)
        assert recording.num_samples >= (size - 3 * 171) // 8
        np.testing.assert_array_equal(everything(recording), SAMPLES[:1, : recording.num_samples])
    rng = np.random.default_rng(4)
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[rng.integers(171) + rng.choice([0, 171 + 8 * 128])] = rng.choice([*range(14), 255])
        path.write_bytes(damaged)
        with suppress(InputError):
            everything(open_recording(path))
