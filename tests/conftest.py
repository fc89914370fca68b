import os
import subprocess
import sys
from pathlib import Path

import pytest

from command import run


@pytest.fixture(scope="session")
def recordings():
    """The folder of real captures, which cannot be shipped."""
    folder = os.environ.get("ARRAYLEARN_RECORDINGS")
    if not folder:
        pytest.skip("set ARRAYLEARN_RECORDINGS to the folder of real captures")
    return Path(folder)


@pytest.fixture(scope="session")
def without_gnuradio(tmp_path_factory):
    """The environment of the training-only install, in which importing GNU Radio fails."""
    if "ASAN_OPTIONS" in os.environ:
        pytest.skip("it is another build than the one with the sanitizers")
    folder, checkout = tmp_path_factory.mktemp("training_only"), Path(__file__).parents[1]
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--target",
        folder,
        checkout,
    ]
    subprocess.run(install, check=True, env=os.environ | {"ARRAYLEARN_TRAINING_ONLY": "1"})
    assert not (folder / "gnuradio").exists()
    for name in ("gnuradio", "pmt"):
        (folder / f"{name}.py").write_text("raise ModuleNotFoundError(__name__, name=__name__)")
    return os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def runs(tmp_path_factory, without_gnuradio):
    """Small data, and each architecture pretrained and then fine-tuned on it for a few steps."""
    folder = tmp_path_factory.mktemp("runs")
    frame = ("--fft-size", 256, "--slices", 8)
    run("simulate", "--out", folder / "data", "--recordings", 5, "--frames", 6, *frame)
    for arch in ("fast", "paper"):
        common = (folder / "data", "--max-steps", 6, "--steps-per-epoch", 3)
        encoder, model = folder / f"{arch}-encoder", folder / f"{arch}-model"
        run("pretrain", *common, *frame, "--arch", arch, "--out", encoder, env=without_gnuradio)
        run(
            "finetune",
            *common,
            "--encoder",
            encoder,
            "--freeze",
            "--out",
            model,
            env=without_gnuradio,
        )
    return folder
