"""The Array Compressor and Decompressor, in real flowgraphs."""

import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pmt
import pytest
from gnuradio import arraylearn, blocks, gr

import codec_format
from arraylab import codec
from arraylab.recording import Capture, open_recording
from flowgraphs import feed, tag
from test_codec import CHUNK, power_db, scene
from test_grc import ROOT, clear_signals

SAMPLES = scene(2, 3 * CHUNK + 777)
START = 1_700_000_000
TAGS = [
    tag(0, "rx_rate", 1e6),
    tag(0, "rx_time", (START, 0.0)),
    tag(50_000, "rx_time", (START, 0.05)),  # no news
    tag(70_000, "rx_freq", 2e8),
    tag(80_000, "gap", 20_000),
    tag(90_000, "rx_time", (START, 0.5)),  # an overflow
    tag(95_000, "other", 1),
]


def compressed(samples, tags=(), chunk=None, **settings):
    top, sink = gr.top_block(), blocks.vector_sink_b()
    block = arraylearn.array_compressor(len(samples), **settings)
    feed(top, samples, block, tags, chunk)
    if chunk:
        block.set_max_noutput_items(chunk)
    top.connect(block, sink)
    top.run()
    return bytes(sink.data()), block


def decompressed(data, channels=2, chunk=1 << 20):
    top, block = gr.top_block(), arraylearn.array_decompressor(channels)
    source = blocks.vector_source_b(np.frombuffer(data, np.uint8))
    source.set_max_noutput_items(chunk)
    top.connect(source, block)
    sinks = [blocks.vector_sink_c() for _ in range(channels)]
    for port, sink in enumerate(sinks):
        top.connect((block, port), sink)
    top.run()
    tags = {(each.offset, str(each.key)): pmt.to_python(each.value) for each in sinks[-1].tags()}
    return np.array([sink.data() for sink in sinks], np.complex64), tags, block


@pytest.mark.parametrize(("keep", "chunk"), [("all", None), ("all", 61), ("signals", 4099)])
def test_the_blocks_and_the_library_agree_whatever_the_scheduler_does(keep, chunk):
    data, block = compressed(SAMPLES, chunk=chunk, keep=keep)
    assert data == codec.encode(SAMPLES, codec.Settings(keep))
    assert block.ratio() == pytest.approx(4 * SAMPLES.size / len(data))
    assert np.array_equal(decompressed(data, chunk=chunk or 1 << 20)[0], codec.decode(data))


def test_retunes_gaps_and_times_cross_the_link_and_reach_a_file(tmp_path):
    data, _ = compressed(SAMPLES, TAGS, frequency=1e8)
    assert data == compressed(SAMPLES, TAGS, 997, frequency=1e8)[0]
    samples, tags, _ = decompressed(data)
    assert power_db(samples - SAMPLES).max() < -10
    expected = [
        (0, 1e8, 0, 0),
        (70_000, 2e8, 70, 0),
        (80_000, 2e8, 100, 20_000),
        (90_000, 2e8, 500, 390_000),
    ]
    assert {offset for offset, _ in tags} == {start for start, *_ in expected}
    for start, frequency, milliseconds, lost in expected:
        assert (tags[start, "rx_rate"], tags[start, "rx_freq"]) == (1e6, frequency)
        assert tags[start, "rx_time"] == (START, pytest.approx(milliseconds / 1e3))
        assert tags.get((start, "gap"), 0) == lost

    (tmp_path / "sink").write_bytes(data)
    ends = [70_000, 80_000, 90_000, SAMPLES.shape[1]]
    captures = [
        Capture(start, end - start, frequency, START * 10**9 + milliseconds * 10**6, lost)
        for (start, frequency, milliseconds, lost), end in zip(expected, ends, strict=True)
    ]
    for path in (tmp_path / "sink", codec.decompress(tmp_path / "sink", tmp_path / "out").path):
        recording = open_recording(path)
        assert (recording.sample_rate, recording.captures) == (1e6, captures)
        assert np.array_equal(recording.read(0, recording.num_samples), samples)


@pytest.mark.parametrize("chunk", [1 << 20, 333])
def test_a_receiver_joins_anywhere_and_marks_what_is_lost(chunk):
    data = codec.encode(SAMPLES)
    first, second, third, last = (record for _, record, _ in codec_format.records(data))
    samples, tags, block = decompressed(first[99:] + second + third[:500] + last, chunk=chunk)
    assert np.array_equal(
        samples, np.delete(codec.decode(data), np.s_[2 * CHUNK : 3 * CHUNK], 1)[:, CHUNK:]
    )
    assert tags == {(CHUNK, "gap"): CHUNK}
    assert block.samples_lost() == CHUNK


def test_a_sender_may_start_again(tmp_path):
    data = codec.encode(SAMPLES[:, :70_000])
    samples, tags, _ = decompressed(data * 2)
    assert np.array_equal(samples, np.tile(codec.decode(data), 2))
    assert tags == {(70_000, "gap"): 0}
    (tmp_path / "sink").write_bytes(data * 2)
    recording = open_recording(tmp_path / "sink")
    assert [capture.sample_start for capture in recording.captures] == [0, 70_000]
    assert np.array_equal(recording.read(0, 140_000), samples)


def test_another_number_of_channels_ends_the_flowgraph():
    samples, _, block = decompressed(codec.encode(SAMPLES) + codec.encode(SAMPLES[:1]))
    assert samples.shape == SAMPLES.shape
    assert str(block.error) == "the stream has 1 channels, but this block has 2"


def test_a_negative_rate_tag_counts_as_unknown_and_does_not_end_the_link():
    data, _ = compressed(SAMPLES, [tag(70_000, "rx_rate", -1.0)], sample_rate=1e6)
    samples, tags, _ = decompressed(data)
    assert samples.shape == SAMPLES.shape
    assert tags == {(0, "rx_rate"): 1e6, (70_000, "gap"): 0}


def test_samples_that_are_not_finite_are_counted():
    samples = SAMPLES[:, :9000].copy()
    samples[1, 5:8] = np.nan
    data, block = compressed(samples)
    assert block.samples_zeroed() == 3
    assert -10 < block.error_db() < -8
    assert np.isfinite(codec.decode(data)).all()


def test_the_example_detects_at_the_far_end_of_a_loopback_link(tmp_path):
    environment = os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc"), "HOME": str(tmp_path)}
    grcc = [sys.executable, shutil.which("grcc"), "--output", tmp_path]
    example = ROOT / "examples" / "compressed_link.grc"
    subprocess.run([*grcc, example], env=environment, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, tmp_path / "compressed_link.py", "--address", address]
    wanted = clear_signals(915e6)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        try:
            for line in (line for line in job.stdout if line.startswith("{")):
                row = json.loads(line)
                found = (row["freq_lower_edge"] + row["freq_upper_edge"]) / 2e6
                wanted = [(at, width) for at, width in wanted if abs(found - at) > width / 4]
                if not wanted or row["sample_start"] > 20 * CHUNK:
                    break
        finally:
            job.kill()
    assert not wanted
