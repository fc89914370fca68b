"""Embedding, teaching, naming and searching, through the command, the library and the blocks."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import arraylearn, gr
from scipy.signal import resample

import arraylab
from arraylab import InputError, Signal
from arraylab._core.embed import with_sidebands
from arraylab.embedding.encoder import SHIPPED_ENCODER
from command import detect, refusal, run, write_recording
from flowgraphs import feed, flat_signal, noise, run_detector
from named import CENTRE, bursts, kinds_of, labels_of, record

NAMES = {"BPSK": "télémétrie", "OFDM": "无线 $x^$ <b>", "GFSK": "pager\x1b[2J"}
FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(scope="module")
def taught(tmp_path_factory, without_gnuradio):
    """The classes' file, and what teaching printed. Neither torch nor GNU Radio can load."""
    folder = tmp_path_factory.mktemp("taught")
    (folder / "torch.py").write_text("raise ModuleNotFoundError(__name__, name=__name__)")
    paths = {"PYTHONPATH": f"{folder}:{without_gnuradio['PYTHONPATH']}"}
    meta, _ = record(folder / "a", 0, [*NAMES] * 5, 2, NAMES)
    result = run("teach", meta, "--out", folder / "kinds.json", env=without_gnuradio | paths)
    return folder / "kinds.json", result.stdout


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """From another array, and with a kind that was not taught."""
    return record(tmp_path_factory.mktemp("later") / "b", 1, [*NAMES] * 3 + ["chirp"], 4, NAMES)


def fields(signals):
    return [signal.to_fields() for signal in signals]


def test_five_examples_of_each_kind_name_the_rest(taught, later):
    rows = detect(later[0], "--classes", taught[0])
    found, expected = labels_of(later[1], rows), [*NAMES.values()] * 3
    assert sum(map(str.__eq__, found, expected)) >= 8
    assert set(found) <= {*expected, "unknown"}
    assert found[-1] == "unknown"
    assert all(0 <= row["label_confidence"] <= 1 for row in rows)
    unnamed = [{key: row[key] for key in row if "label" not in key} for row in rows]
    assert unnamed == detect(later[0])
    assert sorted(rows, key=str) == sorted(
        fields(arraylab.detect(later[0], classes=taught[0])), key=str
    )


def test_kinds_that_cannot_be_told_apart_get_a_low_confidence(later, tmp_path):
    samples, annotations = bursts(6, ["BPSK", "BPSK", "OFDM"] * 4, 1)
    for each in annotations[::3]:
        each["core:label"] = "a twin"
    lesson = arraylab.teach(write_recording(tmp_path / "a", samples, annotations=annotations))
    rows = arraylab.detect(later[0], classes=lesson.classes)
    twins = [row.label_confidence for row in rows if row.label in ("BPSK", "a twin")]
    assert np.median(twins) < 0.9 < max(r.label_confidence for r in rows if r.label == "OFDM")


def test_teaching_reports_a_confusion_matrix(taught):
    lines = taught[1].splitlines()
    matrix = np.array([line.replace(".", "0").split()[1:5] for line in lines[2:5]], int)
    assert matrix.sum(axis=1).tolist() == [5, 5, 5]
    assert matrix.trace() >= 13
    assert lines[5].startswith(f"{matrix.trace()} of 15 right")
    assert "pager\\x1b[2J" in lines[2]
    assert (arraylab.teach(taught[0].with_name("a.sigmf-meta")).confusion == matrix).all()


def test_names_stay_text_in_tables_plots_and_annotations(taught, later, tmp_path):
    outputs = "--plot", tmp_path / "p.png", "--annotate", tmp_path / "named"
    result = run("detect", later[0], "--classes", taught[0], *outputs)
    assert NAMES["OFDM"] in result.stdout
    assert "\x1b" not in result.stdout
    assert "Warning" not in result.stderr
    stored = json.loads((tmp_path / "named.sigmf-meta").read_text())["annotations"]
    named = {each["core:label"] for each in stored if "arraylearn:label_confidence" in each}
    assert named >= {*NAMES.values()}


def test_the_shipped_classes_name_modulation_families():
    samples, annotations = bursts(2, ["QPSK", "OFDM", "4-FSK", "FM", "chirp", "OOK"])
    rows = arraylab.detect(samples, sample_rate=1e6, frequency=CENTRE, classes="shipped")
    expected = ["psk", "ofdm", "fsk", "fm", "chirp", "ook"]
    assert sum(map(str.__eq__, labels_of(annotations, fields(rows)), expected)) >= 5
    assert SHIPPED_ENCODER.stat().st_size < 3e6


def test_an_embedding_ignores_level_tuning_rate_array_and_errors_in_the_edges():
    samples, annotations = bursts(3, ["QPSK", "GFSK", "chirp"])
    boxes = np.array([list(each.values())[:4] for each in annotations]) - [0, 0, CENTRE, CENTRE]

    def embed(samples, boxes):
        signals = [Signal(int(start), int(count), *edges, 1, 0) for start, count, *edges in boxes]
        return arraylab.embed(samples.astype(np.complex64), signals=signals, sample_rate=1e6)

    usual = embed(samples, boxes)
    assert usual.shape == (3, 128)
    np.testing.assert_allclose(np.linalg.norm(usual, axis=1), 1, atol=1e-5)
    assert (usual @ usual.T)[np.triu_indices(3, 1)].max() < 0.5
    np.testing.assert_allclose(embed(samples * 1e-4, boxes), usual, atol=0.01)
    shifted = samples * np.exp(2j * np.pi * 0.0371 * np.arange(samples.shape[1]))
    widths = np.diff(boxes[:, 2:])
    for other in (
        embed(shifted, boxes + np.array([0, 0, 37.1e3, 37.1e3])),
        embed(samples[[2, 0, 1]] * np.array([[1j], [-0.8], [1]]), boxes),
        embed(resample(samples, 2 * samples.shape[1], axis=1), boxes * [2, 2, 0.5, 0.5]),
        embed(samples, boxes + np.array([-500, 1000, 0, 0]) + widths * [0, 0, -0.12, -0.03]),
    ):
        assert (usual * other).sum(axis=1).min() > 0.85


def test_a_box_round_only_the_carrier_takes_in_the_sidebands_and_no_neighbour():
    count = 16384
    carrier = 2 * np.exp(2j * np.pi * 0.2 * np.arange(count))
    sound = flat_signal(1, 1, count, -0.05, 0.05, 6).real
    around = noise(0, 2, count) + flat_signal(2, 2, count, 0.27, 0.33, 10)
    found = with_sidebands(around + carrier * (1 + sound), 0.199, 0.201)
    assert found == pytest.approx((0.15, 0.25), abs=0.005)
    assert with_sidebands(around + carrier, 0.199, 0.201) == (0.199, 0.201)
    assert with_sidebands(np.zeros((2, count), complex), 0.199, 0.201) == (0.199, 0.201)


@pytest.mark.parametrize("chunk", [None, 5000])
def test_the_block_names_and_embeds_as_the_command_does(taught, later, chunk):
    samples = arraylab.open_recording(later[0]).read(0, 300_000)
    block = arraylearn.signal_detector(4, 1e6, CENTRE, classes=taught[0], embeddings=True)
    on_air, ended = run_detector(samples, block, chunk=chunk)
    ended.sort(key=lambda row: (row["line"], row["sample_start"], row["freq_lower_edge"]))
    rows = arraylab.detect(samples, sample_rate=1e6, frequency=CENTRE, classes=taught[0])
    assert [row["label"] for row in ended] == [row.label for row in rows]
    assert {row["label"] for row in on_air} >= {*NAMES.values()}
    expected = arraylab.embed(samples, signals=rows, sample_rate=1e6, frequency=CENTRE)
    np.testing.assert_allclose([row["embedding"] for row in ended], expected, atol=1e-4)


def test_a_signal_that_outlasts_the_history_is_named():
    count = 1 << 22
    bits = np.random.default_rng(0).choice([-1.0, 1.0], count // 8).repeat(8)
    phase = np.cumsum(np.convolve(bits, np.hanning(15) / 7, "same") * np.pi / 16 + 1)
    samples = noise(0, 1, count) + 4 * np.exp(1j * phase).astype(np.complex64)
    rows = arraylab.detect(samples, sample_rate=1e6, classes="shipped")
    assert max(rows, key=lambda row: row.energy).label == "fsk"


def test_the_sinks_store_what_embed_stores(later, tmp_path):
    run("embed", later[0], "--out", tmp_path / "a.npy", "--plot", tmp_path / "a.png")
    recording, top = arraylab.open_recording(later[0]), gr.top_block()
    block = arraylearn.signal_detector(4, 1e6, CENTRE, classes="shipped", embeddings=True)
    feed(top, recording.read(0, recording.num_samples), block)
    sinks = (
        arraylearn.signal_embedding_sink(tmp_path / "b.npy"),
        arraylearn.detection_sink(tmp_path / "b.jsonl"),
    )
    for sink in sinks:
        top.msg_connect(block, "signals", sink, "signals")
    top.run()
    stored, index = np.load(tmp_path / "a.npy"), (tmp_path / "a.index.csv").read_text()
    np.testing.assert_allclose(np.load(tmp_path / "b.npy"), stored, atol=1e-5)
    assert (tmp_path / "b.index.csv").read_text() == index
    lines = [json.loads(line) for line in (tmp_path / "b.jsonl").read_text().splitlines()]
    np.testing.assert_allclose([line["embedding"] for line in lines], stored, atol=1e-5)
    assert "psk" in {line["label"] for line in lines}
    starts = [int(row["sample_start"]) for row in csv.DictReader(index.splitlines())]
    assert starts == [line["sample_start"] for line in lines]
    assert index.split()[0] == (FORMATS / "signals-1.index.csv").read_text().split()[0]


def test_search_finds_the_like_and_novelty_the_new(taught, later, tmp_path):
    example, _ = record(tmp_path / "example", 4, ["BPSK"], 1)
    sheet = "--json", "--plot", tmp_path / "sheet.png", "--overwrite"
    found = run("search", later[0], "--like", example, "--top", 3, *sheet).stdout
    rows = list(map(json.loads, found.splitlines()))
    assert kinds_of(rows, later[1]) == [NAMES["BPSK"]] * 3
    assert rows[0]["similarity"] >= rows[2]["similarity"]
    assert (tmp_path / "sheet.png").stat().st_size > 20_000
    earlier = taught[0].with_name("a.sigmf-meta")
    table = run("novelty", later[0], "--baseline", earlier, "--top", 1).stdout.splitlines()
    (match,) = arraylab.novelty(later[0], earlier, top=1)
    assert table[1].split()[1] == f"{match.signal.sample_start / 1e3:.3f}"
    assert kinds_of(fields([match.signal]), later[1]) == ["chirp"]


def test_search_and_novelty_go_on_past_an_unreadable_recording(later, tmp_path):
    (tmp_path / "broken.sigmf-meta").write_text("{")
    for command, option in (("search", "--like"), ("novelty", "--baseline")):
        result = run(command, tmp_path, later[0], option, later[0], "--top", 2, "--json", status=3)
        assert len(result.stdout.splitlines()) == 2
        assert "broken.sigmf-meta: is not valid JSON" in result.stderr


def test_search_needs_a_signal_for_its_example(later, tmp_path):
    empty = write_recording(tmp_path / "empty", noise(1, 1, 65536))
    assert refusal("search", later[0], "--like", empty).endswith("so there is no example")


def test_a_limit_on_labels_must_name_a_kind(later, tmp_path):
    limit = "--classes", "shipped", "--label", "FSK", "--label", "unknown", "--label", "wifi"
    line = refusal("extract", later[0], "--all", "--out", tmp_path / "rows", *limit)
    assert "no kind is named 'wifi'; the classes have 'am', " in line
    with pytest.raises(InputError, match="no kind is named 'wifi'"):
        arraylearn.burst_extractor(1, 1e6, labels=["wifi"], classes="shipped")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([{"core:label": "signal"}, {"core:label": "unknown"}], "no annotation names a kind"),
        ([{"core:label": "wifi"}, {"core:label": "wifi"}], "only one kind is named, 'wifi'"),
        ([{"core:label": "wifi"}, {"core:label": "Wi Fi"}], "differ only in case, spaces"),
        ([{}, {"core:label": "x" * 201}], "up to 200 characters"),
        ([{}, {"core:freq_lower_edge": 1, "core:freq_upper_edge": 2}], "'FM' has no .* outside"),
        ([{}, {"core:sample_start": 0, "core:sample_count": 900}], "'FM' has no .* no signal"),
        ([{}, {"core:freq_lower_edge": None, "core:freq_upper_edge": None}], "no frequency edges"),
    ],
)
def test_labels_that_cannot_teach_are_refused(tmp_path, changes, cause):
    samples, annotations = bursts(5, ["BPSK", "FM"], 1)
    samples[:, :1000] = 0
    edited = [old | new for old, new in zip(annotations, changes, strict=True)]
    with pytest.raises(InputError, match=cause):
        arraylab.teach(write_recording(tmp_path / "a", samples, annotations=edited))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoder_sha256": "0" * 64}, "made for another encoder"),
        ({"format_version": 2}, "update gr-arraylearn"),
        ({"format": "other"}, "not a file of classes"),
        ({"centres": [[float("nan")]]}, '"centres" is missing or damaged'),
        ({"names": ["a"]}, "do not match"),
        ({"names": ["a", "b", "\ud800"]}, '"names" is missing or damaged'),
        ({"encoder": "AAAA"}, "not a usable ONNX model"),
    ],
)
def test_classes_that_cannot_be_used_are_refused(taught, tmp_path, changes, cause):
    (path := tmp_path / "c.json").write_text(
        json.dumps(json.loads(taught[0].read_text()) | changes)
    )
    with pytest.raises(InputError, match=cause):
        arraylearn.signal_detector(1, 1e6, classes=path)


def test_teach_overwrites_nothing_unasked(taught, later):
    assert "already exists" in refusal("teach", later[0], "--out", taught[0])


def test_stored_classes_still_name_signals(later):
    """They carry a small encoder of their own."""
    rows = fields(arraylab.detect(later[0], classes=FORMATS / "classes-1.json"))
    expected = ["BPSK", "OFDM", "GFSK"] * 3
    assert sum(map(str.__eq__, labels_of(later[1], rows), expected)) >= 7
