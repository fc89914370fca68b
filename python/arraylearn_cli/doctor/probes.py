"""Each tries one part of the install and describes it, or exits with what is wrong."""

import io
import shutil
import sys
import tempfile
import time
from contextlib import redirect_stdout
from importlib import import_module, metadata
from inspect import signature
from pathlib import Path

from arraylearn_cli.grc import A_BLOCK, check_gtk

WARM_UP_SECONDS, TIMED_SECONDS, SCENE_FRAMES = 0.3, 1.5, 16


def gnuradio() -> str:
    from gnuradio import gr

    if not gr.version().lstrip("v").startswith("3.10"):
        sys.exit(f"it is {gr.version()}, not 3.10")
    return f"{gr.version()}, in {gr.prefix()}, with Python {sys.version.split()[0]}"


def numpy() -> str:
    return str(import_module("numpy").__version__)


def onnx_runtime() -> str:
    from arraylab.detection.detector import Detector

    Detector()
    runtime = sys.modules["onnxruntime"]
    return f"{runtime.__version__}, with {', '.join(runtime.get_available_providers())}"


def bindings() -> str:
    return str(import_module("gnuradio.arraylearn").__path__[0])


def detection() -> str:
    from arraylearn_cli.demo import NBIOT
    from arraylearn_cli.main import app

    with redirect_stdout(io.StringIO()) as rows:
        app(["detect", "--json", str(NBIOT)], standalone_mode=False)
    if not (count := rows.getvalue().count("\n")):
        sys.exit("it found no signal")
    return f"finds {count} signals in the demo's recording"


def detection_rate(antennas: int) -> str:
    from gnuradio import arraylearn, blocks, gr

    from arraylab.simulation.recordings import Simulation

    with tempfile.TemporaryDirectory() as folder:
        scene = Simulation(antennas=antennas, frames=SCENE_FRAMES).write(Path(folder) / "s", (0,))
        top, source = gr.top_block(), arraylearn.recording_source(scene, repeat=True)
        detector, found = arraylearn.signal_detector(antennas), blocks.message_debug()
        for port in range(antennas):
            top.connect((source, port), (detector, port))
        top.msg_connect(detector, "signals", found, "store")
        top.start()
        time.sleep(WARM_UP_SECONDS)
        start, before = time.perf_counter(), source.samples_read
        time.sleep(TIMED_SECONDS)
        rate = (source.samples_read - before) / (time.perf_counter() - start)
        top.stop()
        top.wait()
    if (
        error := source.error
        or detector.error
        or (not found.num_messages() and "it found no signal")
    ):
        sys.exit(str(error))
    return f"holds {antennas} x {rate / 1e6:.0f} MS/s of a simulated scene, before a driver's share"


def grc() -> str:
    from gnuradio import gr
    from gnuradio.grc.core.Config import Config

    if not (program := shutil.which("gnuradio-companion")):
        sys.exit("gnuradio-companion is not on PATH; install it")
    # Later releases of 3.10 take the prefix as well.
    settings = {"version": gr.version(), "prefs": gr.prefs(), "install_prefix": gr.prefix()}
    config = Config(**{name: settings.get(name) for name in signature(Config).parameters})
    if not any(next(Path(path).rglob(A_BLOCK), None) for path in config.block_paths):
        sys.exit(f"by itself, it looks for blocks only in {', '.join(config.block_paths)}")
    if sys.prefix != sys.base_prefix:
        sys.exit(f"by itself, {program} does not run in this virtual environment")
    return f"{program} finds our blocks"


def editor() -> str:
    check_gtk()
    return "GTK 3 is installed"


def cuda() -> str:
    from arraylab.detection.detector import Detector
    from arraylab.errors import InputError

    try:
        Detector(provider="CUDAExecutionProvider")
    except InputError as error:
        sys.exit(str(error))
    return "the shipped model runs on CUDAExecutionProvider"


def plots() -> str:
    return _versions("matplotlib.figure", "scipy.fft", "rich")


def live_view() -> str:
    import_module("gnuradio.qtgui")
    return _versions("pyqtgraph")


def training() -> str:
    from arraylearn_cli.training_options import TRAINING_PACKAGES

    # They are not imported, which would take seconds.
    return ", ".join(f"{name} {metadata.version(name)}" for name in TRAINING_PACKAGES)


def sidekiq() -> str:
    return _driver("sidekiq")


def uhd() -> str:
    return _driver("uhd")


def soapy() -> str:
    return _driver("soapy")


def _driver(name: str) -> str:
    import_module(f"gnuradio.{name}")
    return f"gr-{name} loads; no radio was looked for"


def _versions(*modules: str) -> str:
    packages = [import_module(name).__name__.partition(".")[0] for name in modules]
    return ", ".join(f"{name} {metadata.version(name)}" for name in packages)
