"""Writing and annotating SigMF, judged by the sigmf package."""

import errno
import json

import numpy as np
import pytest
import sigmf

from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.recording import (
    ReadOptions,
    check_annotation_target,
    open_recording,
    write_annotated,
    write_sigmf,
)

SAMPLES = np.random.default_rng(5).uniform(-1, 1, (3, 1000)).astype("f4").view(np.complex64)
OLD = {"core:sample_start": 300, "core:sample_count": 5, "mine:mark": [1]}
NEW = {"core:sample_start": np.int64(7), "core:sample_count": 9, "arraylearn:snr_db": 3.5}
pytestmark = pytest.mark.filterwarnings("error:Found undeclared extensions")


def write(base, blocks=(SAMPLES,), **changes):
    arguments = {
        "datatype": "cf32_le",
        "sample_rate": 1e6,
        "captures": [{"core:sample_start": 0, "core:frequency": 1e9}],
        "annotations": [OLD],
        "global_fields": {"mine:site": "roof"},
    }
    return write_sigmf(base, blocks, **arguments | changes)


def validated(meta):
    sigmf.validate.validate(json.loads(meta.read_text()))
    return sigmf.fromfile(meta)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def annotate(paths, out, overwrite=False, **options):
    recording = open_recording(paths, ReadOptions(**options))
    return write_annotated(recording, [NEW], out, overwrite=overwrite)


@pytest.mark.parametrize(("datatype", "error"), [("cf32_le", 0), ("ci16_le", 2**-15)])
def test_written_pairs_are_valid(tmp_path, datatype, error):
    labels = []

    def blocks():
        yield SAMPLES[:, :123]
        yield SAMPLES[:, 123:]
        labels.extend([OLD, NEW])

    written = validated(write(tmp_path / "a.b", blocks(), datatype=datatype, annotations=labels))
    np.testing.assert_allclose(written.read_samples().T, SAMPLES, rtol=0, atol=error)
    assert written.get_annotations() == [NEW, OLD]


def test_integers_clip_and_do_not_wrap(tmp_path):
    meta = write(tmp_path / "a", [np.array([[2 - 2j]], np.complex64)], datatype="ci16_le")
    assert np.fromfile(meta.with_suffix(".sigmf-data"), "<i2").tolist() == [32767, -32768]


def test_a_failed_write_leaves_what_was_there(tmp_path):
    def blocks():
        yield SAMPLES[:1]
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path / "a")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        write(tmp_path / "a")
    with pytest.raises(InputError, match="No space"):
        write(tmp_path / "a", blocks(), overwrite=True)
    assert contents(tmp_path) == before


def test_new_file(tmp_path):
    path = tmp_path / "folder" / "a.npy"
    with new_file(path) as temporary:
        np.save(temporary, [1])
        assert not path.exists()
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    for unfit in (path.parent, path / "below"):
        with pytest.raises(InputError), new_file(unfit, overwrite=True):
            pass


def test_annotating_in_place_twice(tmp_path):
    meta = write(tmp_path / "a")
    meta.chmod(0o600)
    for out in (meta, tmp_path / "a"):
        assert annotate(meta, out) == meta
        written = validated(meta)
        assert written.get_annotations() == [NEW, OLD]
        assert written.get_global_field("mine:site") == "roof"
    np.testing.assert_array_equal(written.read_samples().T, SAMPLES)
    assert (len(contents(tmp_path)), meta.stat().st_mode & 0o777) == (2, 0o600)


def test_annotating_elsewhere_gives_an_independent_copy(tmp_path):
    source = write(tmp_path / "in" / "a")
    before = contents(source.parent)
    annotate(source, tmp_path / "b")
    with pytest.raises(InputError, match="already exists"):
        check_annotation_target(open_recording(source), tmp_path / "b", overwrite=False)
    written = validated(annotate(source, tmp_path / "b.sigmf-meta", overwrite=True))
    assert written.get_annotations() == [NEW, OLD]
    assert contents(source.parent) == before
    SAMPLES[::-1].tofile(source.with_suffix(".sigmf-data"))  # as a File Sink records over it
    np.testing.assert_array_equal(sigmf.fromfile(tmp_path / "b").read_samples().T, SAMPLES)


def test_annotating_an_archive(tmp_path):
    sigmf.fromfile(write(tmp_path / "in" / "a")).archive(tmp_path / "a.sigmf")
    written = validated(annotate(tmp_path / "a.sigmf", tmp_path / "a"))
    np.testing.assert_array_equal(written.read_samples().T, SAMPLES)


def test_annotating_a_raw_file_that_was_cut_off(tmp_path):
    (tmp_path / "a.dat").write_bytes(SAMPLES.T.tobytes() + bytes(11))
    options = {"num_channels": 3, "sample_rate": 2e6, "frequency": 1e9}
    written = validated(annotate(tmp_path / "a.dat", tmp_path / "a", **options))
    np.testing.assert_array_equal(written.read_samples().T, SAMPLES)
    assert (written.sample_rate, written.get_captures()[0]["core:frequency"]) == (2e6, 1e9)
    assert written.data_file.read_bytes() == SAMPLES.T.tobytes()


def test_several_files_become_a_collection_whose_hashes_stay_true(tmp_path):
    paths = [tmp_path / f"rx{index}.cf32" for index in range(3)]
    for path, samples in zip(paths, SAMPLES, strict=True):
        samples.tofile(path)
    meta = annotate(paths, tmp_path / "out", sample_rate=1e6)
    assert validated(meta).get_annotations() == [NEW]
    for start, opened in enumerate((tmp_path / "out", meta)):
        write_annotated(
            open_recording(opened), [{"core:sample_start": start}], meta, overwrite=False
        )
        assert len(sigmf.fromfile(tmp_path / "out.sigmf-collection")) == 3
    recording = open_recording(tmp_path / "out")
    np.testing.assert_array_equal(recording.read(0, 500), SAMPLES)
    assert [label.sample_start for label in recording.annotations] == [0, 1, 7]


def test_input_samples_are_never_written_over(tmp_path):
    paths = [tmp_path / "a.cf32", tmp_path / "out.sigmf-data"]
    for path in paths:
        SAMPLES.tofile(path)
    with pytest.raises(InputError, match="part of the input"):
        annotate(paths, tmp_path / "out", overwrite=True, datatype="cf32")


def test_new_annotations_count_from_the_offset(tmp_path):
    fields = {"core:offset": 200}
    meta = write(tmp_path / "a", captures=[{"core:sample_start": 200}], global_fields=fields)
    labels = validated(annotate(meta, meta)).get_annotations()
    assert [label["core:sample_start"] for label in labels] == [207, 300]
    assert [label.sample_start for label in open_recording(meta).annotations] == [7, 100]


def antenna_files(folder, count):
    folder.mkdir(exist_ok=True)
    for index in range(count):
        SAMPLES[index % 3].tofile(folder / f"rx{index}.cf32")
    return sorted(folder.glob("rx*"))[:count]


def test_a_replaced_recording_leaves_none_of_its_files(tmp_path):
    out = tmp_path / "new" / "out"
    for count, files in ((4, 9), (2, 5), (1, 2), (3, 7)):
        annotate(antenna_files(tmp_path, count), out, overwrite=True)
        assert (open_recording(out).num_channels, len(contents(out.parent))) == (count, files)
    with pytest.raises(InputError, match="is one antenna of"):
        write(out.with_name("out-ch1"), overwrite=True)
    with pytest.raises(InputError, match="part of the input"):
        annotate(out.with_name("out-ch1"), out, overwrite=True)
    write(out, overwrite=True)
    assert sorted(contents(out.parent)) == ["out.sigmf-data", "out.sigmf-meta"]


def test_a_collection_replaces_no_pair_that_was_not_named(tmp_path):
    paths = antenna_files(tmp_path, 2)
    write(tmp_path / "out-ch1")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is in the way"):
        annotate(paths, tmp_path / "out", overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("option", ["frequency", "sample_rate"])
def test_annotating_in_place_fills_in_but_never_replaces_the_tuning(tmp_path, option):
    meta = write(tmp_path / "a")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"`{option}` would replace its own"):
        annotate(meta, meta, overwrite=True, **{option: 5e6})
    assert contents(tmp_path) == before
    meta = write(tmp_path / "b", captures=[], sample_rate=None)
    filled = open_recording(annotate(meta, meta, **{option: 5e6}))
    assert 5e6 in (filled.sample_rate, filled.captures[0].frequency)


def test_annotating_in_place_keeps_what_was_written_meanwhile(tmp_path):
    meta = write(tmp_path / "a")
    opened = open_recording(meta)
    annotate(meta, meta)
    write_annotated(opened, [{"core:sample_start": 1}], meta, overwrite=False)
    assert [label.sample_start for label in open_recording(meta).annotations] == [1, 7, 300]
    with meta.with_suffix(".sigmf-data").open("ab") as file:
        file.write(bytes(24))
    with pytest.raises(InputError, match="still growing"):
        write_annotated(opened, [], meta, overwrite=False)


def test_a_bare_data_file_gains_metadata(tmp_path):
    SAMPLES[0].tofile(data := tmp_path / "a.sigmf-data")
    written = validated(annotate(data, tmp_path / "a", datatype="cf32"))
    np.testing.assert_array_equal(written.read_samples(), SAMPLES[0])


def test_a_copy_keeps_a_sparse_file_s_holes(tmp_path):
    with (source := tmp_path / "a.cf32").open("wb") as file:
        for start in (0, 2**25):
            file.seek(start)
            file.write(SAMPLES[0].tobytes())
        file.truncate(2**26)
    copy = annotate(source, tmp_path / "b").with_suffix(".sigmf-data")
    assert copy.read_bytes() == source.read_bytes()
    assert copy.stat().st_blocks <= 2 * source.stat().st_blocks
