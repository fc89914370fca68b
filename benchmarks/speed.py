"""Times every feature through its block, its command and its library call, beside stock tools.

Run it on an idle machine: .venv/bin/python benchmarks/speed.py [FEATURE...]

A feature is a file in features/. Each interface is timed as a whole process, on cached files:

    AXES                        the fields of a Workload that matter to it
    prepare(work)               optional and untimed; it may leave files in work.folder
    stock, block, library       take a Workload and do the job, so they import what they need
    stock_command, command      take a Workload and return a command line
"""

import argparse
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import workload_files
from workload import Workload

HERE = Path(__file__).parent
INTERFACES = ("stock", "stock_command", "block", "command", "library")
CASES: dict[str, dict[str, Any]] = {
    "usual": {},
    "tiny": {"length": "tiny"},
    "tenfold": {"length": "tenfold"},
    **{f"antennas-{count}": {"antennas": count} for count in (1, 9, 16)},
    **{f"fft-{size}": {"fft_size": size} for size in (256, 16384)},
    "8-bit": {"datatype": "ci8"},
    "16-bit": {"datatype": "ci16_le"},
    "16-bit-interleaved": {"datatype": "ci16_le", "interleaved": True},
    "empty": {"band": "empty"},
    **{band: {"band": band} for band in ("crowded", "crowded-mid-frame")},
    **{band: {"band": band, "length": "tenfold"} for band in ("steady", "packets")},
}
COMPANIONS = {  # These have baselines of another kind, and tables of their own.
    "radio": "radio.py",
    "training": "learning_speed.py",
    "budget": "frame_budget.py",
}
MUCH_BYTES = 300e6
CALL = "import pickle, sys; interface, work = pickle.load(sys.stdin.buffer); interface(work)"
HEADER = (
    "| Case | Stock, s | Block | Command | Library | Command, MS/s | Command, peak MB |\n"
    "|---|--:|--:|--:|--:|--:|--:|"
)


def run(feature: ModuleType, interface: str, work: Workload) -> tuple[float, float]:
    """One that writes much runs twice, since a virtual machine is slow to find fresh memory."""
    result = run_once(feature, interface, work)
    written = sum(path.stat().st_size for path in work.out.iterdir())
    return run_once(feature, interface, work) if written > MUCH_BYTES else result


def run_once(feature: ModuleType, interface: str, work: Workload) -> tuple[float, float]:
    """The process's seconds from start to exit, and its peak megabytes."""
    shutil.rmtree(work.out, ignore_errors=True)
    work.out.mkdir()
    function = getattr(feature, interface)
    command = function(work) if interface.endswith("command") else [sys.executable, "-c", CALL]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    start = time.perf_counter()
    result = subprocess.run(
        ["time", "--format=%M", *command],
        input=pickle.dumps((function, work)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"PATH": path, "PYTHONPATH": str(HERE), "OPENBLAS_NUM_THREADS": "1"},
    )
    if result.returncode:
        sys.exit(f"{feature.__name__}.{interface} failed:\n{result.stderr.decode()}")
    return time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024


def compare(feature: ModuleType, work: Workload, repeats: int) -> str:
    """A row's cells. Each interface's figure is how many times faster than stock it is."""
    if hasattr(feature, "prepare"):
        feature.prepare(work)
    interfaces = [interface for interface in INTERFACES if hasattr(feature, interface)]
    # Taking turns, in a changing order, spreads any drift in the machine over all of them.
    orders = (
        interfaces[turn % len(interfaces) :] + interfaces[: turn % len(interfaces)]
        for turn in range(repeats)
    )
    rounds = [{interface: run(feature, interface, work) for interface in order} for order in orders]
    seconds = {
        interface: statistics.median(each[interface][0] for each in rounds)
        for interface in interfaces
    }
    stock = seconds[interfaces[0]]
    ratios = [
        f"{stock / seconds[interface]:.2f}" if interface in interfaces else ""
        for interface in INTERFACES[2:]
    ]
    if "command" not in interfaces:
        return " | ".join([f"{stock:.2f}", *ratios, "", ""])
    rate = f"{work.antennas} x {work.samples / seconds['command'] / 1e6:.3g}"
    peak = max(each["command"][1] for each in rounds)
    return " | ".join([f"{stock:.2f}", *ratios, rate, f"{peak:.0f}"])


def hide_avx512() -> None:
    (library := HERE.parent / "build" / "hide_avx512.so").parent.mkdir(exist_ok=True)
    subprocess.run(["c++", "-shared", "-fPIC", HERE / "hide_avx512.cc", "-o", library], check=True)
    os.environ["LD_PRELOAD"] = str(library.resolve())
    os.environ["GLIBC_TUNABLES"] = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL"


def main() -> None:
    known = [*sorted(path.stem for path in HERE.glob("features/[a-z]*.py")), *COMPANIONS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("features", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512 from all that is timed")
    arguments = parser.parse_args()
    if arguments.avx2:
        hide_avx512()
    if unknown := set(arguments.features) - set(known):
        parser.error(f"{', '.join(unknown)}: not among {', '.join(known)}")
    features = {
        name: import_module(f"features.{name}")
        for name in arguments.features
        if name not in COMPANIONS
    }
    tables = defaultdict(list)
    for case in arguments.cases:
        axes = CASES[case].keys() - {"interleaved"}
        if timed := {name: each for name, each in features.items() if axes <= set(each.AXES)}:
            with tempfile.TemporaryDirectory() as folder:
                workload_files.write(work := Workload(Path(folder), **CASES[case]))
                for name, feature in timed.items():
                    tables[name].append(f"| {case} | {compare(feature, work, arguments.repeats)} |")
                    print(name, tables[name][-1], file=sys.stderr)
    for name, rows in tables.items():
        print(f"\n{name}: {features[name].__doc__}\n\n{HEADER}", *rows, sep="\n")
    for name in filter(COMPANIONS.__contains__, arguments.features):
        print(f"\n{name}:\n", flush=True)
        subprocess.run([sys.executable, HERE / COMPANIONS[name]], check=True)


if __name__ == "__main__":
    main()
