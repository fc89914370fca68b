"""Arrays in memory, opened as recordings."""

import numpy as np
import pytest

from arraylab.errors import InputError
from arraylab.recording import open_recording, write_annotated
from command import refusal

SAMPLES = np.random.default_rng(0).normal(size=(3, 500, 2)) @ [1, 1j]


@pytest.mark.parametrize("samples", [SAMPLES, SAMPLES[1], SAMPLES.real, np.asfortranarray(SAMPLES)])
def test_an_array_is_a_recording(samples, tmp_path):
    opened = open_recording(samples, sample_rate=np.float32(2e6), frequency=np.int64(10**9))
    for recording in (
        opened,
        open_recording(write_annotated(opened, [], tmp_path / "a", overwrite=False)),
    ):
        assert (recording.sample_rate, recording.captures[0].frequency) == (2e6, 1e9)
        assert recording.is_real == np.isrealobj(samples)
        expected = np.atleast_2d(samples)[:, 7:107].astype(np.complex64)
        np.testing.assert_array_equal(recording.read(7, 100), expected)


def test_an_open_recording_takes_further_options():
    recording = open_recording(SAMPLES, frequency=1e9, channels=[2, 0])
    assert open_recording(recording) is recording
    again = open_recording(recording, sample_rate=5, channels=[0])
    assert (again.sample_rate, again.captures[0].frequency) == (5, 1e9)
    np.testing.assert_array_equal(again.read(0, 500), SAMPLES[2:].astype(np.complex64))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (SAMPLES.T, r"\[antennas, samples\], not \[500, 3\]"),
        (SAMPLES[None], r"not \[1, 3, 500\]"),
        (SAMPLES[0, :0], r"not \[0\]"),
        (np.arange(9), "not int64"),
        ([1j, 2j], "must be paths, a NumPy array"),
    ],
)
def test_what_is_no_array_of_samples(source, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(source)


def test_the_library_names_parameters_and_the_command_flags(tmp_path):
    SAMPLES.tofile(path := tmp_path / "a.cf64")
    with pytest.raises(InputError, match="pass `sample_rate`"):
        open_recording(path).require_sample_rate()
    assert refusal("detect", path).endswith("pass --rate")
    assert "--num-channels must be" in refusal("info", path, "--num-channels", 0)
