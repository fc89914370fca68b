"""Shows where a frame's CPU time goes in `arraylearn detect`, and how the rate grows with cores.

Run it on an idle machine that has perf: .venv/bin/python benchmarks/frame_budget.py
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import workload_files
from features import detect
from workload import SLICES, Workload

REPEATS = 3
STAGES = {  # The first pattern that matches a sample's "library symbol" takes it.
    "Reading the files": r"copy_to_iter|filemap|rep_movs",
    "FFTs": r"stockham|libfftw|split|pack\b",
    "Covariances": r"add_tile",
    "The band network's features": r"feature_extractor|frame_surveyor|find_ridges",
    "The three networks": r"onnxruntime",
    "Timing, judging and joining bursts": r"_core\.cpython",
    "Python, memory, start-up and exit": r"",
}


def microseconds(command: list[str], folder: Path) -> Counter[str]:
    data = str(folder / "perf.data")
    record = ["perf", "record", "--quiet", "--event=cpu-clock", "--count=200000", "-o", data]
    subprocess.run([*record, *command], stdout=subprocess.DEVNULL, check=True)
    fields = "--fields=period,dso,sym"
    report = ["perf", "report", "--quiet", "--stdio", "--sort=dso,sym", fields, "-i", data]
    spent: Counter[str] = Counter()
    for line in filter(str.strip, subprocess.check_output(report, text=True).splitlines()):
        nanoseconds, place = line.split(maxsplit=1)
        stage = next(name for name, pattern in STAGES.items() if re.search(pattern, place))
        spent[stage] += int(nanoseconds) // 1000
    return spent


def seconds(command: list[str], cores: list[int]) -> float:
    start = time.perf_counter()
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    subprocess.run(pinned, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload_files.write(work := Workload(Path(folder), length="tenfold"))
        name, *arguments = detect.command(work)
        command = [str(Path(sys.executable).with_name(name)), *arguments]
        cores = sorted(os.sched_getaffinity(0))
        print("| Cores | MS/s |\n|--:|--:|")
        for count in (count for count in (1, 2, 4, 8, 16) if count <= len(cores)):
            taken = statistics.median(seconds(command, cores[:count]) for _ in range(REPEATS))
            print(f"| {count} | 4 x {work.samples / taken / 1e6:.0f} |")
        spent = microseconds(command, work.folder)
    frames = work.samples / (SLICES * work.fft_size)
    print("\n| Stage | CPU µs a frame |\n|---|--:|")
    for stage, total in {**{name: spent[name] for name in STAGES}, "All": spent.total()}.items():
        print(f"| {stage} | {total / frames:.0f} |")


if __name__ == "__main__":
    main()
