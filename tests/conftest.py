import os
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
    """An environment in which importing GNU Radio fails."""
    folder = tmp_path_factory.mktemp("without_gnuradio")
    for name in ("gnuradio", "pmt"):
        (folder / f"{name}.py").write_text("raise ModuleNotFoundError(__name__, name=__name__)")
    paths = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def qt_application():
    from PyQt5.QtWidgets import QApplication

    return QApplication(["test", "-platform", "offscreen"])


@pytest.fixture
def desktop(qt_application):
    """Ends the labelling windows that a test leaves open."""
    yield
    for window in qt_application.topLevelWidgets():
        if hasattr(window, "finish"):
            window.finish(keep_journal=True)
            window.hide()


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
