"""Samples that are not what they are said to be, and odd ones that are."""

import json
from itertools import permutations

import numpy as np
import pytest

from arraylab.errors import InputError
from arraylab.recording import ReadOptions, find_recordings, open_recording
from command import write_recording
from flowgraphs import noise
from other_programs import SIGNAL, stored

DTYPES = {"cf32": "<f4", "cf64": "<f8", "ci16": "<i2", "ci8": "i1", "cu8": "u1"}
TIME = np.arange(1 << 13)
SYMBOLS = np.random.default_rng(0).choice([-1, 1], (len(TIME), 2)) @ [1, 1j]
HISS = noise(2, len(TIME))
ODD_SAMPLES = {
    "full-scale tone": 0.99 * np.exp(0.1j * TIME),
    "tone at a quarter of the rate": 0.5 * 1j**TIME + HISS / 300,
    "square QPSK at half scale": SYMBOLS / 2 + HISS / 300,
    "square QPSK at unit power": SYMBOLS * 0.7 + HISS / 30,
    "BPSK in I alone": SYMBOLS.real * 0.8 + HISS / 100,
    "clipped": (HISS * 5).view("f4").clip(-1, 0.99).view("c8"),
    "one step of noise": HISS / 128,
    "mostly offset": 0.3 - 0.02j + HISS / 100,
    "8 bits, rescaled": np.rint(HISS * 20) / 127,
    "zeros, then a burst": np.r_[np.zeros(99_000), HISS[:3000] / 9, np.zeros(99_000)],
    "ramp": TIME * (1 - 1j) / len(TIME) * 0.9,
}


def saved(folder, suffix, content):
    (path := folder / f"a.{suffix}").write_bytes(content)
    return path


@pytest.mark.parametrize(("true", "claimed"), list(permutations(DTYPES, 2)))
@pytest.mark.parametrize("zeros", [0, 10**6])
def test_the_wrong_type_is_refused_and_the_right_one_named(tmp_path, true, claimed, zeros):
    samples = SIGNAL.astype(complex) * 1.000_000_1
    content = samples.tobytes() if true == "cf64" else stored(DTYPES[true])
    with pytest.raises(InputError, match=f"seem to be {true}"):
        open_recording(saved(tmp_path, claimed, bytes(zeros) + content))


@pytest.mark.parametrize("datatype", DTYPES)
@pytest.mark.parametrize("kind", ODD_SAMPLES)
def test_odd_samples_of_the_right_type_pass(tmp_path, datatype, kind):
    content = stored(DTYPES[datatype], ODD_SAMPLES[kind].astype("c8"))
    assert open_recording(saved(tmp_path, datatype, content)).notes == []


@pytest.mark.parametrize("change", [1e-30, 1e25, np.nan, np.inf, "damage"])
def test_floats_at_any_level_or_partly_broken_pass(tmp_path, change):
    samples = SIGNAL.copy()
    if change == "damage":
        samples[:3000] = np.frombuffer(np.random.default_rng(0).bytes(24_000), "c8")
    elif np.isfinite(change):
        samples *= change
    else:
        samples[100:] = change
    assert open_recording(saved(tmp_path, "cf32", samples.tobytes())).notes == []


def test_datatype_overrules_metadata_or_a_doubt_but_not_both(tmp_path):
    meta = write_recording(tmp_path / "a", SIGNAL[None])
    with pytest.raises(InputError, match="seem to be cf32_le"):
        open_recording(meta, datatype="ci16")
    assert find_recordings([tmp_path], ReadOptions("ci16"))[0].datatype == "cf32_le"
    meta.write_text(meta.read_text().replace("cf32_le", "cf64_le"))
    with pytest.raises(InputError, match=r"seem to be cf32_le, not float64"):
        open_recording(meta)
    assert "seem to be" in open_recording(meta, datatype="cf64").notes[0]
    recording = open_recording(meta, datatype="cf32")
    np.testing.assert_array_equal(recording.read(0, len(SIGNAL)), [SIGNAL])
    assert "not as the cf64_le it declares" in recording.notes[0]


@pytest.mark.parametrize("suffix", DTYPES)
@pytest.mark.parametrize(
    "text",
    [
        "<html>\r\n<p>Nicht gefunden: größe</p>\r\n".encode() * 900,
        b"version https://git-lfs.github.com/spec/v1\nsize 12345\n",
        json.dumps(SIGNAL.real.tolist()).encode(),
        ("0.25\t-0.5\r\n" * 2000).encode("utf-16"),
    ],
    ids=["page", "pointer", "one line", "utf-16"],
)
def test_text_is_refused_whatever_the_type(tmp_path, suffix, text):
    with pytest.raises(InputError, match="is text"):
        open_recording(saved(tmp_path, "bin", text), datatype=suffix)


def test_silence_is_noted_but_one_sample_breaks_it(tmp_path):
    for source in (saved(tmp_path, "cu8", b"\x7f" * 9000), np.zeros((2, 9000), complex)):
        (note,) = open_recording(source).notes
        assert "is silent" in note
    content = bytearray(3_000_000)
    content[2_345_678] = 1
    assert open_recording(saved(tmp_path, "ci8", content)).notes == []


def test_no_real_capture_is_doubted(recordings):
    found = find_recordings([recordings])
    found += [open_recording(path, datatype="ci8") for path in recordings.glob("lte/*.bin")]
    assert len(found) > 100
    assert [note for recording in found for note in recording.notes] == []
