"""Runs the manual's examples and checks what they print; builds the site; runs the notebook.

Examples that are slow, or need a radio or the user's own files, are fenced as `console`.
"""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from jupyter_client import AsyncKernelManager

import arraylab
from command import run

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
NUMBER = r"-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"


def shows(shown, printed):
    """Whether the page's text is what was printed, but for numbers, spacing and each `...`."""

    def outline(text):
        return "".join(re.sub(NUMBER, "#", text).split())

    parts = map(re.escape, outline(shown).split("..."))
    return bool(re.fullmatch(".*".join(parts), outline(printed)))


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(NUMBER, text)]


def table(text):
    """The rows of `detect`, each as (lower, upper) in Hz and the azimuth, if it has one."""
    rows = [numbers(line) for line in text.splitlines() if re.match(rf"(\s+{NUMBER}){{9}}", line)]
    return [(row[3] * 1e6, row[4] * 1e6, *row[9:10]) for row in rows]


def assert_finds_the_clear_signals(rows, recording):
    """Against the simulator's labels, with room for a detector's misses."""
    labels = json.loads(recording.with_suffix(".sigmf-meta").read_text())["annotations"]

    def agree(row, label):
        lower, upper = label["core:freq_lower_edge"], label["core:freq_upper_edge"]
        same_band = abs(row[0] - lower) + abs(row[1] - upper) < (upper - lower) / 3
        errors = [(azimuth - label["spatial:signal_azimuth"] + 180) % 360 for azimuth in row[2:]]
        return same_band and all(abs(error - 180) < 5 for error in errors)

    clear = [label for label in labels if label["arraylearn:snr_db"] > 10]
    assert len(clear) >= 2
    assert np.mean([any(agree(row, label) for row in rows) for label in clear]) >= 0.6
    assert np.mean([any(agree(row, label) for label in labels) for row in rows]) >= 0.5


def first_figures(name, text):
    return [numbers(line)[0] for line in re.findall(rf"^{name}  .*", text.replace("F1", "F"), re.M)]


def check_autoencoder(printed, folder):
    assert numbers(printed("Decoder("))[0] == 440
    scores = printed("autoencoder evaluate").splitlines()
    shipped, trial = (
        next(numbers(line) for line in scores if line.startswith(name))
        for name in ("qpsk ", "runs/trial")
    )
    assert shipped[1] > max(trial[1], 10)  # the SNR to the clean burst


def check_bearings(printed, folder):
    assert_finds_the_clear_signals(table(printed("--azimuth")), folder / "ring/scene-0000")
    calibrated = table(printed("--calibration"))
    assert_finds_the_clear_signals(calibrated, folder / "field/scene-0000")
    azimuths = [numbers(line)[1] for line in printed("find_signals").splitlines()]
    assert azimuths[: len(calibrated)] == pytest.approx([row[2] for row in calibrated], abs=0.06)
    turns = numbers(printed("--update").splitlines()[1])
    assert turns == pytest.approx([0] * 4, abs=10)  # The simulated radio keeps its phases.


def check_compressing(printed, folder):
    scene = folder / "scenes/scene-0000.sigmf-data"
    for key, name in (("restored", "scene.arrayz"), ("--fill-noise", "signals.arrayz")):
        assert_finds_the_clear_signals(table(printed(key)), scene)
        (ratio,) = first_figures("Ratio", printed(key))
        assert ratio == pytest.approx(scene.stat().st_size / (folder / name).stat().st_size, 0.01)
    assert numbers(printed("codec.compress"))[0] == pytest.approx(ratio, 0.01)


def check_detecting(printed, folder):
    rows = table(printed("--plot signals.png").rpartition("confidence")[2])
    assert_finds_the_clear_signals(rows, folder / "demo/packets")
    assert table(printed("--zoom-time")) == rows
    assert first_figures("F", printed("evaluate"))[0] > 0.3


def check_extracting(printed, folder):
    lower, upper, count, _ = numbers(printed("--at").rpartition(":")[2])
    assert lower < 915 < upper < lower + 0.5
    assert (folder / "signal.sigmf-data").stat().st_size == 8 * count
    pairs = [arraylab.open_recording(path) for path in folder.glob("hops/*.sigmf-meta")]
    assert len(pairs) == numbers(printed("--all"))[-1]
    assert {pair.sample_rate for pair in pairs} == {4e6}


def check_first_flowgraph(printed, folder):
    rows = [json.loads(line) for line in printed("top.run()").splitlines()]
    edges = [(row["freq_lower_edge"], row["freq_upper_edge"]) for row in rows]
    assert_finds_the_clear_signals(edges, folder / "demo/simulated")
    called = [tuple(numbers(line)[:2]) for line in printed("find_signals").splitlines()]
    assert sorted(called) == sorted(edges)
    assert printed("detect_recording.py").count("freq_lower_edge") == len(rows)


def check_labelling(printed, folder):
    array, view = (arraylab.open_recording(folder / name) for name in ("scenes/scene-0000", "view"))
    assert (view.num_channels, len(view.annotations)) == (1, len(array.annotations))
    assert not any(numbers(printed("--import").replace("scene-0000", "")))  # Nothing was edited.


def check_naming(printed, folder):
    rows = printed("arraylearn teach").partition("label (confidence)")[2].strip().splitlines()
    wide = [row for row in rows if 15e3 < numbers(row)[5] < 18e3]  # kHz
    assert len(wide) > 5
    assert np.mean(["wlan_packet" in row for row in wide]) > 0.8
    assert "wlan_packet" in printed("arraylab.teach")
    best, second = map(numbers, printed("arraylearn search").splitlines()[1:3])
    assert 0.5 < second[9] <= best[9] <= 1  # their similarities
    assert second[5] == pytest.approx(best[5], rel=0.5)  # Each kind here has its own width.


def check_python(printed, folder):
    labels = json.loads((folder / "ring/scene-0000.sigmf-meta").read_text())["annotations"]
    loudest = max(labels, key=lambda label: label["arraylearn:snr_db"])
    centre = (loudest["core:freq_lower_edge"] + loudest["core:freq_upper_edge"]) / 2e6
    truth = centre, loudest["arraylearn:snr_db"], loudest["spatial:signal_azimuth"]
    assert pytest.approx(truth, abs=2) in map(numbers, printed("locate").splitlines())
    assert numbers(printed("open_recording"))[0] >= 2


def check_radio(printed, folder):
    counts = [numbers(line)[-1] for line in printed("record").splitlines()]
    assert counts == [500_000, 2_500_000]


def check_recordings(printed, folder):
    assert numbers(printed("open_recording")) == [2, 100_000, 2, 65536]


def check_surveying(printed, folder):
    emitters, signals, *_ = numbers(re.search(r"\d+ emitters.*", printed("survey monday "))[0])
    tables = (folder / "monday-survey" / f"{name}.csv" for name in ("emitters", "signals"))
    rows = [len(path.read_text().splitlines()) - 1 for path in tables]
    assert 3 <= emitters <= rows[0] < signals == rows[1]


def check_training(printed, folder):
    # The held-out labels are the shipped model's own rows.
    assert first_figures("F", printed("finetune"))[2] == pytest.approx(1, abs=0.05)
    assert "confidence" in printed("detect captures/0002")
    assert numbers(printed("head.onnx")) == [4, 27776, 4, 3, 4, 128]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_a_page_s_examples_print_what_they_should(page, tmp_path):
    path, outputs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", {}
    for language, code, shown in EXAMPLE.findall(page.read_text()):
        result = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert result.returncode == 0, code + result.stderr
        assert "Traceback" not in result.stderr
        assert not shown or shows(shown, result.stdout), code + result.stdout
        outputs[code] = result.stdout

    def printed(key):
        (output,) = (output for code, output in outputs.items() if key in code)
        return output

    if check := globals().get(f"check_{page.stem.replace('-', '_')}"):
        check(printed, tmp_path)


def test_shown_output_may_differ_only_in_its_numbers():
    assert shows("Wrote 1,000 rows\n...\n  -1.5 dB", "Wrote 7 rows\nand more\n2e-3 dB\n")
    assert not shows("Wrote 4 rows", "Wrote 4 rows\nand more")
    assert not shows("1 2 3\n...", "1 2\n")


def test_the_notebook_runs_and_shows_its_plots(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    kernel = AsyncKernelManager(transport="ipc", connection_file=str(tmp_path / "kernel.json"))
    client = nbclient.NotebookClient(notebook, kernel)
    client.execute(cwd=tmp_path, cleanup_kc=True)
    shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    frame, *plots, summary = shown
    azimuths = numbers(frame.data["text/html"].partition("<tbody>")[2])
    assert all(pytest.approx(truth, abs=1) in azimuths for truth in (40, -110))
    assert ["image/png" in plot.data for plot in plots] == [True, True]
    ratio, after, before = numbers(summary.text)
    assert ratio > 5
    assert (before, after) == pytest.approx((4, 4), abs=1)


def test_the_site_has_no_broken_link_and_loads_nothing_from_a_network(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for page in tmp_path.glob("*.html"):
        assert not re.findall(r'(?:src|<link [^>]*href)="(?:https?:)?//[^"]*', page.read_text())
    assert not list(tmp_path.rglob("*.woff*"))
    reference = (tmp_path / "api.html").read_text()
    assert [name for name in arraylab.__all__ if f'id="arraylab.{name}"' not in reference] == []


def test_every_public_call_documents_its_parameters():
    calls = [getattr(arraylab, name) for name in arraylab.__all__]
    for call in filter(inspect.isfunction, calls):
        text = call.__doc__ + arraylab.detect.__doc__ * ("`arraylab.detect`" in call.__doc__)
        described = re.findall(r"^ +\**(\w+):", text, re.M)
        assert set(inspect.signature(call).parameters) <= set(described), call.__name__


def test_every_subcommand_and_block_is_listed():
    commands, blocks = ((ROOT / "docs" / name).read_text() for name in ("command.md", "blocks.md"))
    helped = re.findall(r"^  ([a-z][\w-]+) ", run("--help").stdout.partition("Commands:")[2], re.M)
    assert "detect" in helped
    assert [name for name in helped if f"| `{name}" not in commands] == []
    names = [path.name.split(".")[0].removeprefix("arraylearn_") for path in ROOT.glob("grc/*.yml")]
    assert [name for name in names if f"`{name}`" not in blocks] == []


def test_the_readme_s_links_lead_somewhere():
    readme = ROOT / "README.md"
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", readme.read_text()):
        target = ROOT / name if name else readme
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
