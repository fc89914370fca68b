"""SigMF reading, against the sigmf package and NumPy."""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile

import numpy as np
import pytest
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st

from arraylab.errors import InputError
from arraylab.recording import (
    Capture,
    ReadOptions,
    find_recordings,
    limits,
    open_recording,
    storage,
)

DATATYPES = [
    kind + component + order
    for kind in "cr"
    for component in ("f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8")
    for order in ([""] if component.endswith("8") else ["_le", "_be"])
]
LATE = {"core:sample_start": 10**9}
NOON = 1_715_947_200 * 10**9  # 2024-05-17T12:00:00Z


def core(**fields):
    return {f"core:{key}": value for key, value in fields.items()}


def ramp(count=1000, start=0):
    return (np.arange(start, start + count) * (1 - 2j)).astype(np.complex64)


def pair(base, data=None, captures=(), annotations=(), **fields):
    fields = {"datatype": "cf32_le", "version": "1.2.0", "sample_rate": 1e6} | fields
    document = {"global": core(**fields), "captures": captures, "annotations": annotations}
    base.parent.mkdir(exist_ok=True)
    base.with_name(base.name + ".sigmf-data").write_bytes(bytes(ramp() if data is None else data))
    meta = base.with_name(base.name + ".sigmf-meta")
    meta.write_text(json.dumps(document))
    return meta


def collection(folder, lengths=(1000, 1000, 1000)):
    label = core(sample_start=5, sample_count=10)
    names = [
        pair(folder / f"rx{index}", ramp(length, index), annotations=[label]).name
        for index, length in enumerate(lengths)
    ]
    sigmf.SigMFCollection(names, base_path=folder).tofile(folder / "array")
    return folder / "array.sigmf-collection"


def tar(path, folder, mode="w"):
    with tarfile.open(path, mode) as archive:
        archive.add(folder, folder.name)
    return path


def refusal(paths, **options):
    with pytest.raises(InputError) as caught:
        open_recording(paths, ReadOptions(**options))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("channels", [1, 2, 4, 9])
@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_datatype_equals_the_sigmf_package(tmp_path, datatype, channels):
    component = sigmf.sigmffile.dtype_info(datatype)["component_dtype"]
    size = 1500 * channels * (2 if datatype[0] == "c" else 1)
    rng = np.random.default_rng(1)
    floats = rng.normal(size=size).astype(component) if component.kind == "f" else None
    data = rng.bytes(size * component.itemsize) if floats is None else floats
    meta = pair(tmp_path / "a", data, datatype=datatype, num_channels=channels)
    expected = sigmf.fromfile(meta).read_samples().reshape(1500, channels).T
    recording = open_recording(meta)
    assert (recording.num_samples, recording.is_real) == (1500, datatype[0] == "r")
    np.testing.assert_allclose(recording.read(3, 1497), expected[:, 3:], rtol=0, atol=2e-7)


@pytest.mark.parametrize("channels", [(3, 0), (2,), (0, 1, 2, 3)])
def test_long_reads_of_picked_channels(tmp_path, channels):
    data = np.random.default_rng(2).integers(-(2**15), 2**15, (50_001, 4, 2), dtype="<i2")
    meta = pair(tmp_path / "a", data, datatype="ci16_le", num_channels=4)
    expected = ((data[..., 0] + 1j * data[..., 1]) / 2**15).T[list(channels)]
    recording = open_recording(meta, ReadOptions(channels=channels))
    np.testing.assert_array_equal(recording.read(0, 50_001), expected)
    assert recording.read(50_001, 0).shape == (len(channels), 0)


@pytest.mark.parametrize("suffix", ["", ".sigmf-meta", ".sigmf-data"])
def test_any_name_of_a_pair_opens_it(tmp_path, suffix):
    meta = pair(tmp_path / "915.2MHz")
    assert open_recording([f"{tmp_path}/915.2MHz{suffix}", meta]).num_channels == 1


def test_captures_merge_and_carry_time_across_gaps(tmp_path):
    captures = [
        core(sample_start=0, frequency=1e9, datetime="2024-05-17T12:00:00.000000001Z"),
        core(sample_start=100, frequency=1e9, datetime="2024-05-17T14:00:00.000100+02:00"),
        core(sample_start=200, frequency=1e9, global_index=700),
        core(sample_start=300, frequency=2e9, global_index=800),
        core(sample_start=400, datetime="2024-05-17T12:00:01.000900001Z"),
        core(sample_start=5000, frequency=3e9),
    ]
    assert open_recording(pair(tmp_path / "a", captures=captures)).captures == [
        Capture(0, 200, 1e9, NOON + 1, 0),
        Capture(200, 100, 1e9, NOON + 700_001, 500),
        Capture(300, 100, 2e9, NOON + 800_001, 0),
        Capture(400, 600, 2e9, NOON + 1_000_900_001, 1_000_000),
    ]


@pytest.mark.parametrize("first", [0, 7000])
def test_headers_trailer_dataset_and_offset(tmp_path, first):
    (tmp_path / "x.dat").write_bytes(
        b"abc" + bytes(ramp(10)) + b"defgh" + bytes(ramp(5, 10)) + b"z"
    )
    meta = pair(
        tmp_path / "a",
        captures=[
            core(sample_start=first, header_bytes=3),
            core(sample_start=first + 10, header_bytes=5),
        ],
        annotations=[core(sample_start=first + 4)],
        dataset="x.dat",
        trailing_bytes=1,
        offset=7000,
    )
    recording = open_recording(meta)
    np.testing.assert_array_equal(recording.read(0, recording.num_samples)[0], ramp(15))
    assert [(a.sample_start, a.sample_count) for a in recording.annotations] == [(4, 6)]
    assert (len(recording.captures), recording.notes) == (1, [])
    assert len(find_recordings([tmp_path], ReadOptions(datatype="cf32"))) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_metadata_as_people_save_it(tmp_path, encoding):
    meta = pair(tmp_path / "a")
    labels = [core(sample_start=400.0, label="é"), core(sample_start=2, sample_count=3.0)]
    document = {"global": core(datatype="cf32", num_channels=2.0), "annotations": labels}
    text = json.dumps(document, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    meta.write_bytes(text.encode(encoding))
    recording = open_recording(meta)
    assert recording.captures == [Capture(0, 500, None, None, 0)]
    assert [(a.sample_start, a.sample_count) for a in recording.annotations] == [(2, 3), (400, 100)]
    assert recording.annotations[1].fields["core:label"] == "é"
    with pytest.raises(InputError, match="`sample_rate`"):
        recording.require_sample_rate()


def test_options_override_rate_and_frequency(tmp_path):
    meta = pair(tmp_path / "a", captures=[core(sample_start=0, frequency=1e9)], sample_rate=0)
    recording = open_recording(meta, ReadOptions("cf32", 5e6, 2e9, 1))
    assert (recording.sample_rate, recording.captures[0].frequency) == (5e6, 2e9)


@pytest.mark.parametrize("archived", [False, True])
def test_collections(tmp_path, archived):
    path = collection(tmp_path / "in", (1000, 900, 1000))
    if archived:
        path = tar(tmp_path / "all.sigmf", path.parent)
    recording = open_recording(path, ReadOptions(channels=(2, 1)))
    np.testing.assert_array_equal(recording.read(0, 900), [ramp(900, 2), ramp(900, 1)])
    assert (recording.num_samples, len(recording.annotations)) == (900, 1)
    assert "unequal length" in recording.notes[0]


@pytest.mark.parametrize("packing", [None, "gz", "xz", "zip"])
def test_archive_from_the_sigmf_package(tmp_path, monkeypatch, packing):
    written = sigmf.fromfile(pair(tmp_path / "in" / "a"))
    written.archive(tmp_path / ".".join(filter(None, ("a.sigmf", packing))), compression=packing)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    recording = open_recording(tmp_path / "a")
    assert recording.kind == "SigMF archive"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(recording)).read(0, 1000)[0], ramp())
    assert len(find_recordings([tmp_path])) == 2
    del recording
    storage.open_file.cache_clear()
    assert not list(scratch.iterdir())


def test_an_archive_too_large_to_unpack_is_refused_at_once(tmp_path):
    member = tarfile.TarInfo("a.sigmf-data")
    member.size = 2**60
    (tmp_path / "a.sigmf.gz").write_bytes(gzip.compress(member.tobuf() + bytes(2**16)))
    assert "free space" in refusal(tmp_path / "a.sigmf.gz")


def test_starts_that_are_missing_or_fractional(tmp_path):
    captures = [core(frequency=1e9, length=300), core(frequency=2e9)]
    label = core(sample_start=10.7, sample_count=20.2)
    recording = open_recording(pair(tmp_path / "a", captures=captures, annotations=[label]))
    assert [(c.sample_start, c.frequency) for c in recording.captures] == [(0, 1e9), (300, 2e9)]
    assert [(a.sample_start, a.sample_count) for a in recording.annotations] == [(11, 20)]
    assert "no core:sample_start" in refusal(pair(tmp_path / "a", captures=captures[::-1]))


def test_sdrangel_s_rates(tmp_path):
    def at(*rates):
        own = [core(sample_start=n) | {"sdrangel:sample_rate": r} for n, r in enumerate(rates)]
        return pair(tmp_path / "a", captures=own)

    assert open_recording(at(2e6, 2e6)).sample_rate == 2e6
    assert "rate changes from 1000000 to 500000 at sample 1" in refusal(at(1e6, 5e5))


def test_bad_archives(tmp_path):
    folder = pair(tmp_path / "in" / "a").parent
    os.truncate(tar(tmp_path / "a.sigmf.gz", folder, "w:gz"), 1000)
    assert "not a whole" in refusal(tmp_path / "a.sigmf.gz")
    os.truncate(tar(tmp_path / "c.sigmf", folder), 4000)
    assert "not a whole" in refusal(tmp_path / "c.sigmf")
    pair(folder / "b")
    assert "2 separate" in refusal(tar(tmp_path / "d.sigmf", folder))
    assert len(find_recordings([tmp_path / "d.sigmf"])) == 2
    (folder / "b.sigmf-data").unlink()
    (folder / "b.sigmf-data").symlink_to(tmp_path / "d.sigmf")
    assert "missing from the archive" in refusal(tar(tmp_path / "e.sigmf", folder))


def test_names_stay_inside_their_folder(tmp_path):
    outside = pair(tmp_path / "outside")
    for name in ("../outside", str(tmp_path / "outside")):
        meta = pair(tmp_path / "in" / "a", dataset=f"{name}.sigmf-data")
        assert "in this folder" in refusal(meta)
        path = meta.with_suffix(".sigmf-collection")
        path.write_text(json.dumps({"collection": core(streams=[[name, "hash"]])}))
        assert "in this folder" in refusal(path)
    assert open_recording(outside)


@pytest.mark.parametrize("suffix", [".sigmf-meta", ".sigmf-data"])
def test_links_do_not_lead_a_collection_out_of_its_folder(tmp_path, suffix):
    outside, inside = pair(tmp_path / "outside"), pair(tmp_path / "in" / "a")
    path = tmp_path / "in" / "all.sigmf-collection"
    path.write_text(json.dumps({"collection": core(streams=[["a", "hash"]])}))
    (tmp_path / "shortcut").symlink_to(path.parent)
    assert open_recording(tmp_path / "shortcut" / path.name)
    inside.with_suffix(suffix).unlink()
    inside.with_suffix(suffix).symlink_to(outside.with_suffix(suffix))
    assert "link out of the folder" in refusal(path)
    assert "link out of the folder" in refusal(pair(path.parent / "b", dataset=f"a{suffix}"))


def test_antennas_that_disagree(tmp_path):
    def at(name, second, **fields):
        capture = core(sample_start=0, datetime=f"2024-05-17T12:00:0{second}Z")
        return pair(tmp_path / name, captures=[capture], **fields)

    assert "out of step" in open_recording([at("a", 0), at("b", 1)]).notes[0]
    assert "sample rate" in refusal([at("a", 0), at("b", 0, sample_rate=2e6)])
    assert "ci8" in refusal([at("a", 0), at("b", 0, datatype="ci8")])


@pytest.mark.parametrize(
    ("fields", "options", "cause"),
    [
        ({"datatype": "cf16_le"}, {}, "unknown datatype"),
        ({"sample_rate": float("nan")}, {}, "sample_rate"),
        ({"sample_rate": -1}, {}, "sample_rate"),
        ({"sample_rate": "fast"}, {}, "sample_rate"),
        ({"num_channels": 0}, {}, "num_channels"),
        ({"num_channels": 10**9}, {}, "num_channels"),
        ({"captures": {}}, {}, "captures"),
        ({"captures": [core(sample_start=0, datetime="2024-13-01T00:00:00Z")]}, {}, "datetime"),
        ({"annotations": [{}]}, {}, "sample_start"),
        ({"data": b""}, {}, "empty"),
        ({"data": b"abc"}, {}, "no whole sample"),
        ({"dataset": "gone.dat"}, {}, "No such file"),
        ({"metadata_only": True}, {}, "no samples"),
        ({}, {"num_channels": 2}, "`num_channels`"),
        ({}, {"channels": (1,)}, "`channels`"),
        ({}, {"channels": (-1,)}, "`channels`"),
        ({}, {"channels": (0, 0)}, "`channels`"),
        ({}, {"channels": ()}, "`channels`"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, fields, options, cause):
    message = refusal(pair(tmp_path / "a", **fields), **options)
    assert message.startswith(str(tmp_path))
    assert cause in message.removeprefix(str(tmp_path))


@pytest.mark.parametrize("text", [b"{", b"[]", b"\xff\xfe\xfa", b"[" * 10**5, b'{"global": 1}'])
def test_broken_json(tmp_path, text):
    meta = pair(tmp_path / "a")
    meta.write_bytes(text)
    assert str(meta) in refusal(meta)


def test_labels_past_the_end_are_counted_in_a_note(tmp_path):
    meta = pair(tmp_path / "a")
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": [LATE, LATE]}))
    (note,) = open_recording(meta).notes
    assert "ends before 2 of its annotations" in note


def test_limits(tmp_path):
    meta = pair(tmp_path / "a")
    meta.write_bytes(b"{}," * (limits.MAX_JSON_CONTAINERS + 1))
    assert "limit" in refusal(meta)
    os.truncate(meta, limits.MAX_METADATA_BYTES + 1)
    assert "limit" in refusal(meta)


def test_any_field_values_open_or_are_refused(tmp_path):
    odd = [None, True, "", ".", "\0", "\ud800", [], [1], {}, 0, 1, 7, 2**63 - 1, 10**400, 1e-6]
    values = st.sampled_from([*odd, "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:60Z"])
    values |= st.floats()

    def some(names):
        return st.dictionaries(st.sampled_from(names.split()), values, max_size=2)

    def entries(names):
        return st.lists(some(names).map(lambda e: core(**{"sample_start": 3} | e)), max_size=3)

    @settings(max_examples=150, deadline=None, derandomize=True, database=None)
    @given(
        some("datatype sample_rate num_channels offset dataset trailing_bytes extensions"),
        entries("sample_start frequency datetime global_index header_bytes"),
        entries("sample_start sample_count freq_lower_edge freq_upper_edge"),
    )
    def check(fields, captures, annotations):
        try:
            recording = open_recording(pair(tmp_path / "a", None, captures, annotations, **fields))
        except InputError:
            return
        assert sum(run.sample_count for run in recording.captures) == recording.num_samples
        recording.read(0, recording.num_samples)

    check()


def test_folders_list_each_recording_once(tmp_path):
    array = collection(tmp_path / "a")
    single = pair(tmp_path / "b" / "single")
    for name in ("c.cf32", "d.bin", "notes.txt", ".hidden.cf32"):
        ramp().tofile(tmp_path / name)
    found = find_recordings([tmp_path, single.with_suffix(".sigmf-data")])
    assert [r.name for r in found] == [str(array), str(single), str(tmp_path / "c.cf32")]
    assert len(find_recordings([tmp_path], ReadOptions(datatype="cf32"))) == 4
    assert "folder" in refusal(tmp_path)
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="no recordings"):
        find_recordings([tmp_path / "none"])


def test_many_recordings_pickle_and_hold_few_descriptors(tmp_path):
    for index in range(200):
        pair(tmp_path / f"{index:03}", ramp(4, index))
    before = len(os.listdir("/dev/fd"))
    found = find_recordings([tmp_path])
    assert [r.read(0, 1)[0, 0].real for r in found] == list(range(200))
    assert len(os.listdir("/dev/fd")) - before <= 64
    assert pickle.loads(pickle.dumps(found[-1])).read(0, 1)[0, 0].real == 199


def test_opening_loads_no_slow_package(tmp_path):
    script = (
        "import sys; from arraylab.recording import open_recording; open_recording(sys.argv[1]);"
        "assert not {'sigmf', 'jsonschema', 'gnuradio', 'pmt', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, pair(tmp_path / "a")], check=True)


def test_real_captures_equal_the_sigmf_package(recordings):
    for folder in ("nbiot", "sigmf-logo", "ula9-desync"):
        for recording in find_recordings([recordings / folder]):
            reference = sigmf.fromfile(recording.name, skip_checksum=True)
            expected = reference.read_samples().reshape(recording.num_samples, -1).T
            np.testing.assert_array_equal(recording.read(0, recording.num_samples), expected)
            assert [a.fields for a in recording.annotations] == reference.get_annotations()
