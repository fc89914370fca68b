"""What an install gives C++ programs, type checkers, and machines with no GNU Radio."""

import json
import os
import subprocess
import sys
from importlib import metadata
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml
from gnuradio import arraylearn

import arraylab
from arraylab import frontend
from command import run
from flowgraphs import noise

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def cpp_flowgraph():
    """Every C++ block, between a file and a file."""
    frame = {"num_antennas": 1, "fft_size": 64, "slices": 4}
    blocks = {
        "source": ("blocks_file_source", {"file": '"in.cf32"', "type": "complex", "repeat": False}),
        "aligner": ("arraylearn_channel_aligner", {"num_channels": 1, "offsets": [0]}),
        "beam": ("arraylearn_beamformer", frame),
        "covariance": (
            "arraylearn_spatial_covariance",
            frame | {"sample_rate": 0, "outputs": "covariance"},
        ),
        "sink": ("blocks_file_sink", {"file": '"out.f32"', "type": "float", "vlen": 64}),
        "compressor": ("arraylearn_array_compressor", {"num_channels": 1}),
        "decompressor": ("arraylearn_array_decompressor", {"num_channels": 1}),
        "stft": ("arraylearn_multichannel_stft", frame | {"sample_rate": 0}),
        "masker": ("arraylearn_channel_masker", frame),
        "masked": ("blocks_file_sink", {"file": '"masked.f32"', "type": "float", "vlen": 512}),
    }
    names, state = list(blocks), {"states": {"coordinate": [8, 8], "rotation": 0, "state": True}}
    wires = [*pairwise(names[:5]), *pairwise(["source", *names[5:]])]
    options = {"id": "outside", "output_language": "cpp", "generate_options": "no_gui"}
    return {
        "options": {"parameters": options | {"run_options": "run", "gen_cmake": "On"}} | state,
        "blocks": [
            {"name": name, "id": key, "parameters": {k: str(v) for k, v in given.items()}} | state
            for name, (key, given) in blocks.items()
        ],
        "connections": [[first, "0", second, "0"] for first, second in wires],
        "metadata": {"file_format": 1},
    }


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="it would need the sanitizers too")
def test_grc_s_cpp_builds_against_the_installed_package_and_runs(tmp_path):
    (tmp_path / "outside.grc").write_text(yaml.safe_dump(cpp_flowgraph()))
    run(
        "grc",
        "--compile",
        "-o",
        tmp_path,
        tmp_path / "outside.grc",
        env=os.environ | {"HOME": str(tmp_path)},
    )
    project, (prefix,) = tmp_path / "outside", arraylearn.__path__
    call("cmake", "-S", project, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    samples = noise(0, 1, 5 * 256)
    samples.tofile(tmp_path / "in.cf32")
    call(tmp_path / "build" / "outside", cwd=tmp_path)
    expected = [frontend.fast_frame(frame, 64).covariance for frame in np.split(samples, 5, 1)]
    np.testing.assert_allclose(np.fromfile(tmp_path / "out.f32", "f4"), np.ravel(expected), 1e-3)
    assert np.array_equal(np.fromfile(tmp_path / "masked.f32", "f4"), np.zeros(5 * 512))


def test_where_there_is_no_gnu_radio_pip_builds_the_library_alone(tmp_path):
    """Only as far as configuring, since the library is the same one that the other tests use."""
    (query := tmp_path / ".cmake/api/v1/query").mkdir(parents=True)
    (query / "codemodel-v2").touch()
    as_pip_does = ("-DSKBUILD=2", f"-DPython_EXECUTABLE={sys.executable}")
    call(
        "cmake",
        "-S",
        ROOT,
        "-B",
        tmp_path,
        *as_pip_does,
        "-DCMAKE_DISABLE_FIND_PACKAGE_Gnuradio=ON",
    )
    (model,) = query.with_name("reply").glob("codemodel-*.json")
    targets = {
        each["name"] for each in json.loads(model.read_text())["configurations"][0]["targets"]
    }
    assert "_core" in targets
    assert not targets & {"gnuradio-arraylearn", "arraylearn_python"}


def test_a_command_that_needs_gnu_radio_says_so(without_gnuradio, tmp_path):
    result = run(
        "record", "--radio", "simulator", "--out", tmp_path, env=without_gnuradio, status=1
    )
    (line,) = result.stderr.splitlines()
    assert "this needs GNU Radio" in line


def test_the_library_is_typed_and_has_the_changelog_s_version():
    package = Path(arraylab.__file__).parent
    stubs = {path.name for path in (ROOT / "python/arraylab/_core").glob("*.pyi")}
    assert {path.name for path in (package / "_core").iterdir()} == stubs != set()
    assert (package / "py.typed").exists()
    newest = (ROOT / "CHANGELOG.md").read_text().split("## ")[1].split()[0]
    assert metadata.version("gr-arraylearn") == newest
