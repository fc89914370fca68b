"""Where labels are kept, and their trip through a one-antenna viewer."""

import json
import os

import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from arraylab import InputError, open_recording
from arraylab.recording import find_recordings, write_annotated
from arraylearn_cli.label import label as command
from command import refusal, run, write_recording
from labelling import BURSTS, CENTRE, User, annotation, box_of, drafts, scene, stored

pytestmark = pytest.mark.usefixtures("desktop")

TUNING = {"sample_rate": 1e6, "frequency": CENTRE}


def label(*arguments):
    command(list(map(str, arguments)), standalone_mode=False)


def add_a_box(*paths, name, **reading):
    user = User(*paths, detect=False, **reading)
    user.press("B")
    user.name(name)
    user.press("Ctrl+S", "Ctrl+Q")
    assert not user.window.isVisible()


def raw_files(folder, count):
    paths = [folder / f"rx{index}.cf32" for index in range(count)]
    for path, samples in zip(paths, scene(count), strict=True):
        samples.tofile(path)
    return paths


def interleaved(folder):
    scene().T.tofile(path := folder / "both.bin")
    return [path], {"datatype": "cf32_le", "num_channels": 2}


def wav(folder):
    wavfile.write(path := folder / "a.wav", 10**6, scene(1)[0].view("<f4").reshape(-1, 2))
    path.write_bytes(path.read_bytes() + b"LIST\x04\0\0\0INFO")
    return [path], {}


@pytest.mark.parametrize("make", [interleaved, wav, lambda folder: (raw_files(folder, 3), {})])
def test_other_files_get_a_sidecar_that_every_reader_finds(tmp_path, make):
    paths, reading = make(tmp_path)
    User(*paths, detect=False, **reading, **TUNING).press("Ctrl+Q")
    assert sorted(tmp_path.iterdir()) == paths
    samples = open_recording(paths, **reading).read(0, 1 << 17)
    add_a_box(*paths, name="first", **reading, **TUNING)
    add_a_box(*paths, name="second")
    (recording,) = find_recordings([tmp_path])
    assert [each.fields["core:label"] for each in recording.annotations] == ["first", "second"]
    assert (recording.num_samples, recording.captures[0].frequency) == (1 << 17, CENTRE)
    np.testing.assert_array_equal(recording.read(0, 1 << 17), samples)
    sigmf.sigmffile.fromfile(recording.name)  # It checks a collection's hashes.
    assert sum(path.stat().st_size for path in {*tmp_path.iterdir()} - {*paths}) < 10_000


def test_a_file_that_was_recorded_over_does_not_inherit_the_labels(tmp_path):
    (path,) = raw_files(tmp_path, 1)
    add_a_box(path, name="old", **TUNING)
    copy = write_annotated(find_recordings([tmp_path])[0], [], tmp_path / "copy", overwrite=False)
    scene(2)[1].tofile(path)
    with pytest.raises(InputError, match=r"is for an earlier rx0\.cf32"):
        find_recordings([tmp_path])
    assert len(open_recording(copy).annotations) == 1


def test_a_collection_s_annotations_stay_with_their_antennas(tmp_path):
    raw = open_recording(raw_files(tmp_path, 2), **TUNING)
    first = write_annotated(raw, drafts()[:1], tmp_path / "a", overwrite=False)
    second = tmp_path / "a-ch1.sigmf-meta"
    write_annotated(open_recording(second), drafts(), second, overwrite=False)
    user = User(tmp_path / "a.sigmf-collection")
    for name in ("both", "second"):
        user.press("N")
        user.name(name)
    user.press("Ctrl+S")
    names = [[each["core:label"] for each in stored(meta)] for meta in (first, second)]
    assert names == [["both"], ["both", "second"]]
    sigmf.sigmffile.fromfile(str(tmp_path / "a.sigmf-collection"))


def test_what_cannot_hold_labels_is_copied_only_when_asked(tmp_path):
    meta = write_recording(tmp_path / "a", scene(), annotations=drafts())
    sigmf.sigmffile.fromfile(str(meta)).archive(str(archive := tmp_path / "packed.sigmf"))
    assert "pass --out to label a SigMF copy" in refusal(
        "label", archive, "--export", tmp_path / "v"
    )
    label(archive, "--out", tmp_path / "copy", "--export", tmp_path / "v")
    assert stored(tmp_path / "copy.sigmf-meta") == drafts()
    meta.chmod(0o444)
    with pytest.raises(InputError, match="is read-only; pass `out`"):
        User(meta)


def test_no_display_gets_one_line(tmp_path):
    meta = write_recording(tmp_path / "a", scene())
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    result = run("label", meta, status=1, env=environment | {"QT_QPA_PLATFORM": "xcb"})
    (line,) = result.stderr.splitlines()
    assert "cannot open a window" in line and len(list(tmp_path.iterdir())) == 2


@pytest.fixture
def exported(tmp_path):
    """The array is retuned to 200 MHz between its second box and its third."""
    captures = [{"core:sample_start": s, "core:frequency": f} for s, f in ((0, 1e8), (80_000, 2e8))]
    later = [annotation(s, s + 5000, 0, 1e5, centre=2e8, x_own=s) for s in (90_000, 110_000)]
    meta = write_recording(tmp_path / "a", scene(), captures=captures, annotations=drafts() + later)
    label(meta, "--channels", 1, "--export", tmp_path / "view")
    return meta, tmp_path / "view.sigmf-meta"


def edit(view, change):
    document = json.loads(view.read_text())
    change(document["annotations"])
    view.write_text(json.dumps(document))


def test_the_export_is_one_antenna_at_one_tuning(exported):
    view = sigmf.sigmffile.fromfile(str(exported[1]))
    view.validate()
    np.testing.assert_array_equal(view.read_samples(), scene()[1])
    assert [capture["core:frequency"] for capture in view.get_captures()] == [CENTRE]
    assert [box_of(each) for each in view.get_annotations()][1:3] == [
        BURSTS[1],
        (90_000, 95_000, 0, 1e5),
    ]


def test_a_viewer_s_edits_come_back_to_the_array(exported, capsys):
    meta, view = exported
    before = stored(meta)

    def as_iqengine(annotations):
        annotations[:] = [{k: v for k, v in each.items() if "core:" in k} for each in annotations]
        annotations[1]["core:label"] = "радар"
        annotations[2]["core:sample_start"] += 1000.25
        annotations[3] = annotation(120_000.5, 125_000.5, -2e5, -1e5, core_description="new")

    edit(view, as_iqengine)
    add_a_box(meta, name="meanwhile")
    for counts in ("1 added, 2 changed and 1 deleted", "0 added, 0 changed and 0 deleted"):
        label(meta, "--import", view)
        assert counts in capsys.readouterr().err
    untouched, renamed, meanwhile, moved, new = stored(meta)
    assert untouched == before[0] and meanwhile["core:label"] == "meanwhile"
    assert (renamed["core:label"], renamed["arraylearn:confidence"]) == ("радар", 0.9)
    assert "model" not in renamed["core:generator"]
    assert (box_of(moved, 2e8), moved["x:own"]) == ((91_000, 96_000, 0, 1e5), 90_000)
    assert (box_of(new, 2e8), new["core:label"]) == ((120_000, 125_000, -2e5, -1e5), "new")

    edit(view, lambda annotations: annotations[1].update({"core:label": "second thoughts"}))
    label(meta, "--import", view)
    assert [each.get("core:label") for each in stored(meta)][1:3] == [
        "second thoughts",
        "meanwhile",
    ]


def test_edits_that_do_not_fit_the_array_are_refused(exported, tmp_path):
    meta, view = exported
    before, other = meta.read_bytes(), write_recording(tmp_path / "other", 2 * scene())
    edit(view, lambda annotations: annotations.append(annotation(10**6, 10**7, 0, 1e5)))
    for recording, edited, cause in (
        (other, view, "exported from another recording"),
        (meta, other, "was not written by"),
        (meta, view, "sample 1000000 lies outside the recording"),
    ):
        with pytest.raises(InputError, match=cause):
            label(recording, "--import", edited)
    with pytest.raises(InputError, match="is part of the input"):
        label(meta, "--export", meta, "--overwrite")
    assert meta.read_bytes() == before
