"""WAV, Blue, SDRangel, KrakenSDR and Digital RF recordings, names, and standard input."""

import io
import json
import pickle
import subprocess
import tracemalloc

import digital_rf
import numpy as np
import pytest
import sigmf
from scipy.io import wavfile
from sigmf.convert.blue import blue_to_sigmf

from arraylab import codec
from arraylab.errors import InputError
from arraylab.recording import (
    ReadOptions,
    find_recordings,
    open_recording,
    open_stream,
    write_annotated,
)
from arraylab.recording.names import tuning_in_name
from command import ARRAYLEARN
from flowgraphs import noise
from other_programs import SIGNAL, auxi, blue, chunk, kraken_frame, sdriq, stored, wav

SHORTS, TIME = stored("<i2"), 1_700_000_000_250_000_000
TRIPLES = np.frombuffer(stored("<i4", bits=24), "u1").reshape(-1, 4)[:, :3].tobytes()
XML = '<?xml version="1.0"?><Definition RadioCenterFreq="5800000000"/>'.encode("utf-16-le")
INFO = chunk(b"LIST", b"INFOodd")

FILES = {  # what each holds, its centre, its time, and its rounding error
    "float.wav": (wav(stored("<f4"), 3, 32), None, None, 0),
    "8-bit.WAV": (wav(stored("u1"), bits=8), None, None, 2**-7),
    "24-bit.wav": (wav(TRIPLES, 0xFFFE, 24), None, None, 2**-23),
    "auxi-7MHz.wav": (wav(SHORTS, before=INFO + auxi(433_000_000)), 433e6, None, 2**-15),
    "late-auxi.wav": (wav(SHORTS, after=auxi(433_000_000) + INFO), 433e6, None, 2**-15),
    "console.wav": (wav(SHORTS, before=chunk(b"auxi", XML)), 5.8e9, None, 2**-15),
    "rf64.wav": (wav(SHORTS, after=INFO, rf64=True), None, None, 2**-15),
    "killed.wav": (wav(SHORTS, size=0), None, None, 2**-15),
    "wrapped.wav": (wav(SHORTS, size=400), None, None, 2**-15),
    "piped.wav": (wav(SHORTS, size=0x7FFFF000), None, None, 2**-15),
    "baseband_433000000Hz_12-00-00_01-02-2024.wav": (wav(SHORTS), 433e6, None, 2**-15),
    "main.cdif": (blue(SHORTS, keywords=b"VER=1.1\0RF_FREQ=4.33e8\0"), 433e6, TIME, 2**-15),
    "big-endian.blue": (blue(stored(">f4"), b"CF", ">", frequency=1e9), 1e9, TIME, 0),
    "16.sdriq": (sdriq(16), 433e6, TIME, 2**-15),
    "24.sdriq": (sdriq(24, 1_700_000_000), 433e6, TIME - 250_000_000, 2**-23),
    "one.iqf": (kraken_frame(SIGNAL[None]) + bytes(2**18), 433e6, TIME, 0),
    "g001_433.92M_2000k.cu8": (stored("u1"), 433.92e6, None, 2**-7),
    "gqrx_20240102_120000_433000000_2000000_fc.raw": (stored("<f4"), 433e6, None, 0),
    "2024-01-02_12-00-00_2000000SPS_433000000Hz.s16": (SHORTS, 433e6, None, 2**-15),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def everything(recording):
    return recording.read(0, recording.num_samples)


@pytest.mark.parametrize("name", FILES)
def test_samples_rate_centre_and_time_are_read_and_written_again(tmp_path, name):
    content, frequency, time_ns, error = FILES[name]
    saved(tmp_path, name, content)
    (opened,) = find_recordings([tmp_path])
    assert all("from its name" in note for note in opened.notes)
    meta = write_annotated(opened, [], tmp_path / "out", overwrite=False)
    sigmf.validate.validate(json.loads(meta.read_text()))
    for recording in (pickle.loads(pickle.dumps(opened)), open_recording(meta)):
        (capture,) = recording.captures
        assert (recording.sample_rate, capture.frequency) == (2e6, frequency)
        assert capture.time_ns == time_ns
        np.testing.assert_allclose(everything(recording), [SIGNAL], rtol=0, atol=error)


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_wav_files_from_scipy(tmp_path, channels):
    parts = np.random.default_rng(0).normal(0, 3000, (500, channels)).astype("<i2")
    wavfile.write(tmp_path / "a.wav", 48_000, parts)
    expected = parts[:, ::2] + 1j * parts[:, 1::2] if channels > 1 else parts
    np.testing.assert_array_equal(
        everything(open_recording(tmp_path / "a.wav")), expected.T / 2**15
    )
    as_real = open_recording(tmp_path / "a.wav", datatype="ri16")
    np.testing.assert_array_equal(everything(as_real), parts.T / 2**15)


def test_blue_equals_the_sigmf_package_s_converter(tmp_path):
    path = saved(tmp_path, "a.tmp", blue(SHORTS, keywords=b"VER=1.1\0", frequency=1e9))
    reference, recording = blue_to_sigmf(path, tmp_path / "b"), open_recording(path)
    np.testing.assert_array_equal(everything(recording)[0], reference.read_samples())
    assert recording.captures == open_recording(tmp_path / "b").captures
    saved(tmp_path, "c.det", SHORTS)
    detached = open_recording(saved(tmp_path, "c.tmp", blue(SHORTS, detached=True)))
    np.testing.assert_array_equal(everything(detached), everything(recording))


def test_kraken_frames_keep_their_channels_gaps_and_retunes(tmp_path):
    samples = noise(0, 5, 400)
    first, second, third, fourth = (samples[:, n : n + 100].copy() for n in range(0, 400, 100))
    frames = [kraken_frame(first, 0), kraken_frame(second, 1), kraken_frame(first, 2, kind=3)]
    frames += [kraken_frame(third, 3), kraken_frame(fourth, 4, frequency=10**9)]
    recording = open_recording(saved(tmp_path, "a.iqf", b"".join(frames) + frames[0][:-1]))
    np.testing.assert_array_equal(recording.read(50, 340), samples[:, 50:390])
    assert [
        (c.sample_start, c.frequency, c.time_ns, c.lost_before) for c in recording.captures
    ] == [
        (0, 433e6, TIME, 0),
        (200, 433e6, TIME + 150_000, 100),
        (300, 1e9, TIME + 200_000, 0),
    ]
    assert "cut off" in recording.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", wav(SHORTS)[:30], "header is broken"),
        ("a.wav", wav(SHORTS, encoding=2), "PCM or floats"),
        ("a.wav", SHORTS, "no sound WAV header"),
        ("a.sdriq", b"\1" + sdriq(16)[1:], "no sound SDRangel header"),
        ("a.cdif", blue(SHORTS, kind=2000), "type 2000"),
        ("a.iqf", kraken_frame(SIGNAL[None], kind=3), "only calibration"),
        ("a.iqf", kraken_frame(SIGNAL[None])[:-8], "cut off"),
        ("a.cu8.zst", b"\x28\xb5\x2f\xfd" + SHORTS, "unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(saved(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "rate", "frequency"),
    [
        ("SDRSharp_20240102_120000Z_433920000Hz_IQ.wav", None, 433.92e6),
        ("HDSDR_20240102_120000Z_7100kHz_RF.wav", None, 7.1e6),
        ("02-Jan-2024 120000.000 433.920MHz.wav", None, 433.92e6),
        ("sigdigger_20240102_120000Z_2000000_433000000_float32_iq.raw", 2e6, 433e6),
        ("name-f4.339200e+08-s2.000000e+06-t20240102120000.cfile", 2e6, 433.92e6),
        ("HackRF-20240102_120000-433_92MHz-2MSps-1MHz.complex16s", 2e6, 433.92e6),
        ("rx0_2.4GHz_20Msps.cs16", 20e6, 2.4e9),
        ("door_433_92MHz_1Msps.cu8", 1e6, None),
        ("lte_1800MHz_20MHz.wav", None, None),
        ("first_100k.cf32", None, None),
    ],
)
def test_names(name, rate, frequency):
    assert tuning_in_name(name) == (rate, frequency)


def test_a_name_yields_to_options_and_a_lone_frequency_is_not_trusted(tmp_path):
    named = open_recording(saved(tmp_path, "g1_433M_250k.cs16", SHORTS), sample_rate=1e6)
    assert (named.sample_rate, named.captures[0].frequency) == (1e6, 433e6)
    assert named.notes[0].endswith("took a centre of 433 MHz from its name")
    lone = open_recording(saved(tmp_path, "lte_20MHz.cs16", SHORTS))
    assert lone.captures[0].frequency is None


@pytest.mark.parametrize("is_continuous", [False, True])
def test_digital_rf_channels_are_aligned_antennas(tmp_path, is_continuous):
    parts = np.random.default_rng(0).normal(0, 3000, (2, 3000, 2)).astype("<i2")
    start, expected = 1_700_000_000_250, (parts @ [1, 1j]) / 2**15
    for index, late in enumerate((0, 100)):
        (folder := tmp_path / f"ch{index}" / "metadata").mkdir(parents=True)
        with digital_rf.DigitalRFWriter(
            str(folder.parent), "<i2", 3600, 1000, start + late, 1000, 1,
            is_continuous=is_continuous, marching_periods=False,
        ) as writer:  # fmt: skip
            writer.rf_write(parts[index, late:2000])
            writer.rf_write(parts[index, 2000:], 7000 - late)
        tunings = digital_rf.DigitalMetadataWriter(str(folder), 3600, 1, 1000, 1, "metadata")
        tunings.write(start, {"center_frequencies": np.array([1e9])})
        tunings.write(start + 500, {"center_frequencies": np.array([2e9])})
    (recording,) = find_recordings([tmp_path])
    np.testing.assert_array_equal(everything(recording), expected[:, 100:])
    assert (recording.sample_rate, recording.notes) == (1000, [])
    assert [
        (c.sample_start, c.frequency, c.time_ns, c.lost_before) for c in recording.captures
    ] == [
        (0, 1e9, TIME + 10**8, 0),
        (400, 2e9, TIME + 5 * 10**8, 0),
        (1900, 2e9, TIME + 7 * 10**9, 5000),
    ]
    np.testing.assert_array_equal(everything(open_recording(tmp_path / "ch0")), expected[:1])


LONG = noise(0, 100_001, 2) / 8


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (stored("<i2", LONG) + b"x", {"datatype": "ci16", "num_channels": 2, "sample_rate": 2e6}),
        (wav(stored("<i2", LONG), channels=4, after=INFO), {}),
    ],
    ids=["bare", "wav"],
)
def test_a_stream_is_read_in_order(content, options):
    stream = open_stream(ReadOptions(**options, channels=(1, 0)), io.BytesIO(content))
    assert (stream.head.sample_rate, stream.head.num_channels, stream.notes) == (2e6, 2, [])
    blocks = list(stream.blocks(30_000))
    assert [block.shape[1] for block in blocks] == [30_000, 30_000, 30_000, 10_001]
    np.testing.assert_allclose(np.hstack(blocks), LONG.T[::-1], atol=2**-15)
    assert len(stream.notes) == bool(options)


def test_an_endless_stream_takes_little_memory_and_late_signal_is_no_silence():
    class Endless:
        sent = 0

        def read(self, size):
            self.sent += size
            return bytes(size) if self.sent < 2**20 else (SHORTS * 8)[:size]

    stream = open_stream(ReadOptions("ci16"), Endless())
    tracemalloc.start()
    peaks = [
        np.abs(block).max() for block, _ in zip(stream.blocks(2**15), range(200), strict=False)
    ]
    assert tracemalloc.get_traced_memory()[1] < 2**22
    tracemalloc.stop()
    assert (peaks[0], peaks[-1] > 0.1, stream.notes) == (0, True, [])


def test_a_stream_that_cannot_be_read_in_order_becomes_a_recording():
    for content in (codec.encode(LONG.T, codec.Settings(margin_db=20)), blue(stored("<i2", LONG))):
        recording = open_stream(ReadOptions(), io.BytesIO(content))
        assert recording.num_samples * recording.num_channels == LONG.size


def test_commands_read_standard_input():
    def piped(content, *arguments):
        command = [ARRAYLEARN, *arguments, "-", "--json"]
        return subprocess.run(command, input=content, capture_output=True, timeout=60)

    found = piped(stored("u1"), "detect", "--format", "cu8", "--rate", "2e6")
    (row,) = map(json.loads, found.stdout.splitlines())
    assert (row["freq_lower_edge"], row["freq_upper_edge"]) == pytest.approx((3e5, 5e5), abs=1e4)
    assert b"seem to be cu8. If so, pass --format cu8" in piped(stored("u1"), "info").stderr
    assert b"standard input: is empty" in piped(b"", "info").stderr
