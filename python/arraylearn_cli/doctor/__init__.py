"""`arraylearn doctor`"""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import click

from arraylab.spectral.frame import MAX_ANTENNAS
from arraylearn_cli.console import printable
from arraylearn_cli.doctor import probes
from arraylearn_cli.grc import shared_folder

PATIENCE_SECONDS = 120
REINSTALL = "reinstall gr-arraylearn (in the checkout: `make clean install`)"
BUILD_BLOCKS = f"install GNU Radio 3.10 with its headers, then {REINSTALL}"
RIGHT_PYTHON = (
    "install GNU Radio 3.10, and use the Python that it was installed for; "
    "a venv needs --system-site-packages"
)
GNU_RADIO_FIXES = {  # by a part of the error output
    "NumPy 1.x": "it was built for NumPy 1: pip install 'numpy<2'",
    "No module named": RIGHT_PYTHON,
    "cannot import name 'gr'": RIGHT_PYTHON,  # Only our own part of its package is there.
    "": "reinstall GNU Radio, and check that LD_LIBRARY_PATH leads to no other copy",
}
BINDING_FIXES = {
    "unknown base type": "built with another pybind11 or compiler than GNU Radio: "
    f"install those that it came with, then {REINSTALL}",
    "undefined symbol": f"built against another GNU Radio; {REINSTALL}",
    "cannot open shared object": f"built against another GNU Radio, or moved; {REINSTALL}",
    "": f"they are not installed for this Python: add their prefix to PYTHONPATH, or {REINSTALL}",
}
RUNTIME_FIXES = {"'onnxruntime'": "pip install onnxruntime", "": REINSTALL}
OPTIONAL: list[tuple[str, Callable[[], str], str]] = [
    ("CUDA", probes.cuda, "for a GPU, swap onnxruntime for onnxruntime-gpu"),
    ("Plots", probes.plots, "pip install matplotlib scipy rich"),
    ("Training", probes.training, "in the checkout: `make train`, or `pip install '.[train]'`"),
]
WITH_BLOCKS: list[tuple[str, Callable[[], str], str]] = [
    ("GRC's window", probes.editor, "install GTK 3 and PyGObject, from where GNU Radio came"),
    ("GRC", probes.grc, "start it with `arraylearn grc`"),
    ("Live view", probes.live_view, "install gr-qtgui and pyqtgraph, from where GNU Radio came"),
    ("Sidekiq", probes.sidekiq, "for a Sidekiq, build libsidekiq and gr-sidekiq (docs/radio.md)"),
    ("UHD", probes.uhd, "for a USRP, install GNU Radio's gr-uhd"),
    ("Soapy", probes.soapy, "for a SoapySDR radio, install GNU Radio's gr-soapy"),
]


@click.command()
@click.option(
    "--antennas", type=click.IntRange(1, MAX_ANTENNAS), default=4, help="To time. [default: 4]"
)
def doctor(antennas: int) -> None:
    """Check the install, and measure the sample rate that this machine can hold.

    It fails only if detection cannot run.
    """
    has_blocks = shared_folder() is not None
    if not (
        _check("NumPy", probes.numpy, {"": "pip install --force-reinstall numpy"})
        and _check("ONNX Runtime", probes.onnx_runtime, RUNTIME_FIXES)
        and (_check_blocks(antennas) if has_blocks else _check_library())
    ):
        print("\nDetection cannot run. Mend this, then ask again.")
        raise SystemExit(1)
    for title, probe, fix in OPTIONAL + (WITH_BLOCKS if has_blocks else []):
        _check(title, probe, {"": fix}, verdict="note")


def _check_blocks(antennas: int) -> bool:
    return (
        _check("GNU Radio", probes.gnuradio, GNU_RADIO_FIXES)
        and _check("Our blocks", probes.bindings, BINDING_FIXES)
        and _check("Detection", probes.detection_rate, {"": REINSTALL}, antennas)
    )


def _check_library() -> bool:
    _report("note", "Our blocks", "not built, so there are no flowgraphs or radios", BUILD_BLOCKS)
    return _check("Detection", probes.detection, {"": REINSTALL})


def _report(verdict: str, title: str, problem: str, fix: str) -> None:
    print(f"{verdict:6}{title:14}{printable(problem)}\n{'':20}Fix: {fix}", flush=True)


def _check(
    title: str,
    probe: Callable[..., str],
    fixes: dict[str, str],
    *arguments: int,
    verdict: str = "FAULT",
) -> bool:
    """Runs the probe in a process of its own, because a bad install can crash."""
    call = f"import {probe.__module__} as probes; print(probes.{probe.__name__}(*{arguments}))"
    try:
        result = subprocess.run(
            [sys.executable, "-c", call],
            cwd=Path(__file__).parent,  # Python would import from the user's folder.
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        result = subprocess.CompletedProcess(call, 1, "", f"no answer in {PATIENCE_SECONDS} s")
    if result.returncode == 0:
        print(f"{'ok':6}{title:14}{printable(result.stdout.splitlines()[-1])}", flush=True)
        return True
    error = (result.stderr.strip() or f"crashed with status {result.returncode}").splitlines()[-1]
    error = re.sub(r"^[\w.]*(Input|ModuleNotFound|PackageNotFound)Error: ", "", error)
    fix = next(fix for symptom, fix in fixes.items() if symptom in result.stderr)
    _report(verdict, title, error, fix)
    return False
