"""`arraylearn doctor` and `arraylearn grc`, on a sound install and on broken ones."""

import os
import re

import pytest

from command import run

NUMPY_2 = "import sys; print('compiled using NumPy 1.x', file=sys.stderr); raise ImportError('no')"
NO_GTK = "def require_version(*_): raise ValueError('Namespace Gtk not available')"
FAULTS = {
    "numpy.py": ("raise ImportError('damaged')", "NumPy", "--force-reinstall numpy"),
    "onnxruntime.py": (
        "raise ModuleNotFoundError(\"No module named 'onnxruntime'\")",
        "ONNX Runtime",
        "pip install onnxruntime",
    ),
    "pmt.py": (NUMPY_2, "GNU Radio", "numpy<2"),
    "gnuradio.py": ("import os; os.abort()", "GNU Radio", "reinstall GNU Radio"),
    "gnuradio/gr.py": (
        "raise ImportError(\"cannot import name 'gr' from 'gnuradio'\")",
        "GNU Radio",
        "--system-site-packages",
    ),
    "gnuradio/arraylearn.py": (
        "raise ImportError('referenced unknown base type \"gr::block\"')",
        "Our blocks",
        "another pybind11",
    ),
}


def test_a_sound_install_passes_with_notes_for_what_is_optional(tmp_path):
    (tmp_path / "gi.py").write_text(NO_GTK)
    report = run("doctor", "--antennas", 2, env=os.environ | {"PYTHONPATH": str(tmp_path)}).stdout
    assert re.search(r"^note +GRC's window +GRC needs GTK 3", report, re.M)
    assert float(re.search(r"^ok +Detection +holds 2 x (\d+) MS/s", report, re.M)[1]) > 0
    assert re.search(r"^note +Sidekiq .*\n +Fix: .*gr-sidekiq", report, re.M)
    assert "FAULT" not in report


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_fix(name, tmp_path):
    source, part, fix = FAULTS[name]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(source)
    if "/" in name:  # GNU Radio's package comes from the system, with this folder searched first.
        patch = f"import gnuradio; gnuradio.__path__.insert(0, {str(tmp_path / 'gnuradio')!r})"
        (tmp_path / "sitecustomize.py").write_text(patch)
    result = run("doctor", status=1, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert re.search(rf"^FAULT {part} .*\n +Fix: .*{re.escape(fix)}", result.stdout, re.M)
    assert not result.stderr


def test_an_editor_without_gtk_is_refused_in_one_line(tmp_path):
    (tmp_path / "gi.py").write_text(NO_GTK)
    result = run("grc", status=1, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert re.fullmatch(r"arraylearn: error: GRC needs GTK 3 .* gir1.2-gtk-3.0\n", result.stderr)


def test_an_editor_without_a_display_is_refused_in_one_line():
    result = run("grc", status=1, env=os.environ | {"DISPLAY": "", "GDK_BACKEND": "x11"})
    assert re.fullmatch(r"arraylearn: error: GRC cannot open a window .*\n", result.stderr)


def test_grc_compiles_an_installed_example_from_anywhere(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "GRC_BLOCKS_PATH": ""}
    run("grc", "--compile", "-o", tmp_path, "detect_recording", cwd=tmp_path, env=environment)
    assert "arraylearn.signal_detector(" in (tmp_path / "detect_recording.py").read_text()
