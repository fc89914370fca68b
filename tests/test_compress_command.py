"""`arraylearn compress` and `decompress`, and compressed files as recordings."""

import json
import pickle
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import sigmf

import codec_format
import rate_distortion
from arraylab import codec
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, find_recordings, open_recording
from arraylab.recording.geometry import read_phase_offsets, read_positions
from command import detect, refusal, run, write_recording
from flowgraphs import noise
from test_codec import CHUNK, bands_db, power_db, scene
from test_stored_formats import FORMATS, RECORDING

COUNT = 4 * CHUNK + 5000
CAPTURES = [
    {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2024-05-17T09:30:00Z"},
    {"core:sample_start": 3 * CHUNK, "core:frequency": 2e8, "core:global_index": 10**6, "my:a": 1},
]
WHITE = codec.Settings(passband=1)
LABEL = {"core:sample_start": 9, "core:sample_count": 99, "core:comment": "größe", "my:b": [1]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    base = tmp_path_factory.mktemp("codec") / "original"
    return write_recording(base, scene(4, COUNT), 1e6, CAPTURES, [LABEL])


@pytest.fixture(scope="module")
def packed(original):
    codec.compress(original, path := original.with_name("packed"))
    return path


def samples_of(path):
    recording = open_recording(path)
    return recording.read(0, recording.num_samples)


def test_a_round_trip_keeps_the_metadata_and_reports_the_true_error(original, tmp_path):
    before = original.with_suffix(".sigmf-data").read_bytes()
    said = run("compress", original, "--out", tmp_path / "a.zst").stdout
    report = json.loads(run("compress", original, "--json", "--out", tmp_path / "b").stdout)
    run("decompress", tmp_path / "a.zst", "--out", tmp_path / "out.sigmf-meta")
    assert original.with_suffix(".sigmf-data").read_bytes() == before

    result = sigmf.fromfile(str(tmp_path / "out.sigmf-meta"))
    result.validate()
    assert (result.get_captures(), result.get_annotations()) == (CAPTURES, [LABEL])
    fields = json.loads((tmp_path / "out.sigmf-meta").read_text())["global"]
    assert fields | json.loads(original.read_text())["global"] == fields
    error_db = power_db(result.read_samples().T - samples_of(original))
    assert report["noise_floor_dbfs"] == pytest.approx([0] * 4, abs=0.3)
    true_db = error_db - 10 * np.log10(0.82)  # The noise fills only the passband.
    assert all(true_db < report["error_db"])
    assert all(true_db + 1.5 > report["error_db"])
    assert report["unknown_floor_samples"] == [0] * 4
    assert report["ratio"] == len(before) / (tmp_path / "a.zst").stat().st_size
    assert "Lossy" in said
    assert f"{report['ratio']:.2f}x" in said


def test_the_library_gives_the_commands_answer_from_a_path_or_an_array(original, tmp_path):
    said = json.loads(run("compress", original, "--json", "--out", tmp_path / "a").stdout)
    assert said | asdict(codec.compress(original, tmp_path / "b")) == said
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    report = codec.compress(samples_of(original), tmp_path / "c", sample_rate=1e6, frequency=2e8)
    assert report.error_db == said["error_db"]
    assert np.array_equal(samples_of(tmp_path / "c"), samples_of(tmp_path / "a"))
    assert open_recording(tmp_path / "c").captures[0].frequency == 2e8


def test_a_floor_that_cannot_be_seen_is_said_to_be_unknown(tmp_path):
    path = write_recording(tmp_path / "a", samples := noise(0, 1, CHUNK))
    said = run("compress", path, "--out", tmp_path / "b")
    assert "Unknown      the noise floor, in 100%" in said.stdout
    assert "--passband" in said.stderr
    report = codec.compress(path, tmp_path / "c")
    assert (report.error_db, report.unknown_floor_samples) == ([None], [CHUNK])
    assert -47 < power_db(samples_of(tmp_path / "b") - samples) < -45


@pytest.mark.parametrize("stored", ["cu8", "ci16_le", "ri16_le"])
def test_integers_that_show_no_floor_are_stored_exactly(stored, tmp_path):
    parts = np.rint(noise(0, 5001).view(np.float32) * 9) + 128 * (stored == "cu8")
    parts.astype("u1" if stored == "cu8" else "<i2").tofile(tmp_path / "raw")
    recording = open_recording(tmp_path / "raw", datatype=stored)
    report = codec.compress(recording, tmp_path / "a")
    assert (report.exact_samples, report.unknown_floor_samples) == (recording.num_samples, [0])
    result = codec.decompress(tmp_path / "a", tmp_path / "out")
    assert result.datatype == "ci16_le"
    assert np.array_equal(samples_of(result.path), samples_of(recording))


@pytest.mark.parametrize(
    ("stored", "noise_steps", "expected"),
    [("ci8", 1, "ci16_le"), ("ci16_le", 20, "ci16_le"), ("ci16_le", 1, "cf32_le")],
)
def test_integers_return_in_16_bits_if_that_keeps_the_margin(
    stored, noise_steps, expected, tmp_path
):
    part = np.dtype("i1" if stored == "ci8" else "<i2")
    np.rint(noise(0, CHUNK, 2).view(np.float32) * noise_steps).astype(part).tofile(tmp_path / "raw")
    recording = open_recording(tmp_path / "raw", ReadOptions(stored, num_channels=2))
    codec.compress(recording, tmp_path / "a", WHITE)
    result = codec.decompress(tmp_path / "a", tmp_path / "out")
    before = recording.read(0, CHUNK)
    assert result.datatype == expected
    assert -11 < power_db(samples_of(result.path) - before, None) - power_db(before, None) < -10


def test_a_few_samples_at_the_end_do_not_decide_the_type(tmp_path):
    np.rint(noise(0, 1, CHUNK + 3).view(np.float32) * 99).astype("<i2").tofile(tmp_path / "a.ci16")
    codec.compress(tmp_path / "a.ci16", tmp_path / "a", WHITE)
    assert codec.decompress(tmp_path / "a", tmp_path / "b").datatype == "ci16_le"


@pytest.mark.parametrize(("scale", "harm"), [(1e3, "clipped"), (1e-6, "rounding"), (0.01, None)])
def test_harm_from_forcing_floats_into_16_bits_is_named(scale, harm, tmp_path):
    codec.compress(
        write_recording(tmp_path / "a", scale * noise(0, 2, 9000)), tmp_path / "b", WHITE
    )
    notes = codec.decompress(tmp_path / "b", tmp_path / "c", "ci16_le").notes
    assert [harm in text.rsplit(": ")[-1] for text in notes] == [True] * bool(harm)


def test_dropped_noise_is_made_up_only_on_request_and_at_each_antennas_floor(packed, tmp_path):
    gains = np.array([[1], [5], [0], [0.1]])
    samples = gains * scene()
    settings = codec.Settings("signals", 2)
    codec.compress(write_recording(tmp_path / "a", samples), path := tmp_path / "b", settings)
    assert "no noise floor" in run("decompress", path, "--out", tmp_path / "bare").stderr
    assert "made up" in run("decompress", path, "--out", tmp_path / "full", "--fill-noise").stderr
    bare, full = samples_of(tmp_path / "bare"), samples_of(tmp_path / "full")
    assert not full[2].any()
    bare_db, full_db, true_db = (bands_db(each[[0, 1, 3]]) for each in (bare, full, samples))
    assert (bare_db - true_db)[:, 13:16].max() < -15
    assert full_db[:, 13:16] == pytest.approx(true_db[:, 13:16], abs=0.5)
    assert full_db[:, 7:9] == pytest.approx(true_db[:, 7:9], abs=0.1)  # a strong signal
    for name, is_filled in (("bare", False), ("full", True)):
        done = open_recording(tmp_path / name).global_fields["arraylearn:compression"]
        assert done.get("noise_filled", False) == is_filled
    assert "--keep signals" in refusal("decompress", packed, "--out", path, "--fill-noise")


def test_a_detector_is_never_shown_a_band_without_its_noise(original, tmp_path):
    codec.compress(original, path := tmp_path / "a", codec.Settings("signals"))
    before, after = (sorted(row["freq_lower_edge"] for row in detect(p)) for p in (original, path))
    assert after == pytest.approx(before, abs=4000)
    assert "no noise floor" in refusal("detect", codec.decompress(path, tmp_path / "bare").path)


def test_a_collection_keeps_what_it_and_each_member_said(tmp_path):
    members = []
    for k in range(2):
        meta = write_recording(tmp_path / f"rx{k}", noise(k, 1, 999), annotations=[LABEL] * k)
        members.append(json.loads(meta.read_text()) | {"my:top": k})
        members[k]["global"]["core:description"] = f"antenna {k}"
        meta.write_text(json.dumps(members[k]))
    fields = {"core:description": "the array", "core:streams": [{"name": "rx0"}, {"name": "rx1"}]}
    (path := tmp_path / "all.sigmf-collection").write_text(json.dumps({"collection": fields}))
    codec.compress(path, tmp_path / "a")
    document = json.loads(codec.decompress(tmp_path / "a", tmp_path / "b").path.read_text())
    original = document["global"]["arraylearn:compression"]["original"]
    assert (original["collection"], original["streams"]) == (fields, members)
    assert document["annotations"] == [LABEL]


def test_full_scale_integers_do_not_wrap(tmp_path):
    np.random.default_rng(0).choice([-32768, 32767], 2 * CHUNK).astype("<i2").tofile(
        tmp_path / "a.ci16"
    )
    codec.compress(tmp_path / "a.ci16", tmp_path / "a")
    error = samples_of(codec.decompress(tmp_path / "a", tmp_path / "b").path)
    assert power_db(error - samples_of(tmp_path / "a.ci16")) < -7


def test_antennas_keep_their_places_and_phases_when_they_are_picked_or_joined(tmp_path):
    paths = [
        write_recording(
            tmp_path / f"rx{k}",
            noise(k, 1, 999),
            captures=[
                {
                    "core:sample_start": 0,
                    "spatial:element_geometry": [{"point": [k, 0, 0]}],
                    "spatial:phase_offset": 10 * k,
                }
            ],
            annotations=[LABEL],
        )
        for k in range(3)
    ]
    run("compress", *paths, "--out", tmp_path / "a")
    run("compress", tmp_path / "a", "--channels", "2,0", "--out", tmp_path / "b")
    document = json.loads(codec.decompress(tmp_path / "b", tmp_path / "c").path.read_text())
    result = open_recording(tmp_path / "c")
    assert read_positions(result).tolist() == [[2, 0], [0, 0]]
    assert np.degrees(read_phase_offsets(result)) == pytest.approx([20, 0])
    assert document["annotations"] == [LABEL]
    assert power_db(samples_of(tmp_path / "c")[0] - noise(2, 1, 999)) < -7  # compressed twice


def test_any_part_of_any_channel_is_read_in_place(packed, original, tmp_path):
    whole = samples_of(codec.decompress(packed, tmp_path / "out").path)
    recording = pickle.loads(pickle.dumps(open_recording(packed, ReadOptions(channels=(3, 1)))))
    assert recording.captures == open_recording(original).captures
    for start, count in [(0, COUNT), (CHUNK - 1, 2), (CHUNK, CHUNK), (7, 0), (COUNT - 1, 1)]:
        assert np.array_equal(recording.read(start, count), whole[[3, 1], start : start + count])


@pytest.mark.parametrize("name", ["a", "a.zst", "a.sigmf", "a.sigmf-data", "a.hdr", "a.cf32"])
def test_it_is_recognised_under_any_name(packed, name, tmp_path):
    shutil.copy(packed, tmp_path / name)
    (found,) = find_recordings([tmp_path])
    assert found.num_samples == open_recording(tmp_path / name).num_samples == COUNT


def test_detection_finds_the_same_signals_and_annotates(original, packed, tmp_path):
    before, after = detect(original), detect(packed, "--annotate", tmp_path / "out")
    assert len(before) >= 3
    for key, tolerance in (("sample_start", 2048), ("freq_lower_edge", 2000), ("snr_db", 1)):
        found = sorted(row[key] for row in after)
        assert found == pytest.approx(sorted(row[key] for row in before), abs=tolerance)
    assert np.array_equal(samples_of(tmp_path / "out"), samples_of(packed))


def overwritten(record, offset):
    return record[:offset] + b"\xff" * 8 + record[offset + 8 :]


DAMAGE = {  # to the list of records, and the chunk that it costs
    "frame": (lambda r: [*r[:2], overwritten(r[2], 5000), *r[3:]], 1),
    "size in a header": (lambda r: [*r[:2], overwritten(r[2], 12), *r[3:]], 1),
    "bytes missing": (lambda r: [*r[:3], r[3][:999] + r[3][70000:], *r[4:]], 2),
    "chunk missing": (lambda r: [*r[:2], *r[3:]], 1),
    "start missing": (lambda r: [r[1][999:], *r[2:]], 0),
    "chunks swapped": (lambda r: [r[0], r[1], r[3], r[2], *r[4:]], 1),
    "bytes added": (lambda r: [*r[:2], r[0][:50] * 9999, *r[2:]], None),
    "metadata": (lambda r: [overwritten(r[0], 99), *r[1:]], None),
    "joined to itself": (lambda r: r + r, None),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_intact_chunk_comes_back_in_its_place(packed, damage, tmp_path):
    spoil, lost = DAMAGE[damage]
    records = [record for _, record, _ in codec_format.records(packed.read_bytes())]
    (path := tmp_path / "a.arrayz").write_bytes(b"".join(spoil(records)))
    status = 0 if damage in ("bytes added", "metadata") else 3
    said = run("decompress", path, "--out", tmp_path / "out", status=status).stderr
    expected = samples_of(packed)
    document = json.loads((tmp_path / "out.sigmf-meta").read_text())
    if lost is not None:
        expected[:, lost * CHUNK : (lost + 1) * CHUNK] = 0
        assert f"samples {lost * CHUNK:,} to {(lost + 1) * CHUNK - 1:,} are lost" in said
        assert document["global"]["arraylearn:lost_samples"] == [[lost * CHUNK, CHUNK]]
    assert document["annotations"] == [LABEL]
    assert np.array_equal(samples_of(tmp_path / "out"), expected)
    assert np.array_equal(samples_of(path), expected)


def test_other_commands_name_what_is_lost_and_their_copies_keep_the_record(packed, tmp_path):
    (path := tmp_path / "a").write_bytes(overwritten(packed.read_bytes(), 5000)[:-50_000])
    said = run("detect", path, "--annotate", tmp_path / "labelled", status=3).stderr
    assert "samples 0 to 65,535 are lost" in said
    assert f"cut off; samples {3 * CHUNK:,} to {COUNT - 1:,} are lost" in said
    run("compress", path, "--out", tmp_path / "again", status=3)
    codec.decompress(tmp_path / "again", tmp_path / "restored")
    for name in ("labelled", "again", "restored"):
        copy = open_recording(tmp_path / name)
        assert copy.global_fields["arraylearn:lost_samples"] == [[0, CHUNK]]
        assert copy.global_fields["arraylearn:cut_off_samples"] == COUNT - 3 * CHUNK
        assert "samples 0 to 65,535 are lost" in copy.notes[0]


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ({"samples": 2**31}, "impossible number of samples"),
        ({"channels": 60000}, "impossible number of channels"),
        ({"frame_bytes": 2**32 - 1}, "impossible size"),
        ({"first_sample": 2**63}, "impossible position"),
        ({"first_sample": 2**50}, "past belief"),
        ({"version": 3}, "version 3 .* update"),
    ],
)
def test_absurd_or_newer_headers_are_refused(packed, claim, complaint, tmp_path):
    (_, metadata, _), (header, _, content), *_ = codec_format.records(packed.read_bytes())
    (tmp_path / "a").write_bytes(metadata + codec_format.forge(header, content, **claim))
    with pytest.raises(InputError, match=complaint):
        codec.decompress(tmp_path / "a", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_bad_input_gets_one_line_and_no_input_is_replaced(original, packed, tmp_path):
    data, out = original.with_suffix(".sigmf-data"), ("--out", tmp_path / "out")
    assert "part of the input" in refusal("compress", original, "--out", data, "--overwrite")
    assert "already exists" in refusal("compress", original, "--out", packed)
    assert "margin" in refusal("compress", original, *out, "--margin", "1e3")
    assert "no intact chunk" in refusal("decompress", data, *out)
    assert "is a folder" in refusal("decompress", packed, "--out", tmp_path)
    odd = shutil.copy(packed, tmp_path / "out.sigmf-data")
    assert "part of the input" in refusal("decompress", odd, *out, "--overwrite")


def test_the_first_version_of_the_format_opens():
    recording = open_recording(FORMATS / "compressed-1.arrayz")
    assert (recording.sample_rate, recording.captures[0].frequency) == (5e6, 915e6)
    np.testing.assert_allclose(recording.read(0, 256), samples_of(RECORDING), atol=2**-15)
    error = samples_of(FORMATS / "stream-1.arrayz") - scene(2, 3000)
    assert -25 < power_db(error, None) < -10


def test_the_second_version_of_the_format_opens():
    assert np.array_equal(samples_of(FORMATS / "compressed-2.arrayz"), samples_of(RECORDING))
    data = (FORMATS / "stream-2.arrayz").read_bytes()  # an exact chunk, then a lossy one
    chunks = [codec_format.decode_chunk(h, content) for h, _, content in codec_format.records(data)]
    np.testing.assert_allclose(codec.decode(data), np.hstack(chunks), atol=1e-5)
    assert np.array_equal(codec.decode(data)[:, :256], samples_of(RECORDING))
    index = open_recording(FORMATS / "stream-2.arrayz").source.streams[0].samples.index
    assert [at.gain_db for at in index.captures] == [20.7, -3]


def test_real_captures_keep_their_detections_and_phases(recordings, tmp_path):
    for name, found in rate_distortion.real_recordings(recordings).items():
        for recording in found[::13] if name == "ula9" else found:
            outcome = rate_distortion.judge_real(recording, "all", tmp_path)
            assert outcome.ratio > (3.3 if name == "ula9" else 1.2)
            assert outcome.clear_changes == 0
            assert outcome.phase_degrees < 1
