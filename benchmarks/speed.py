"""Times detection beside a stock flowgraph that only preprocesses, on cached files.

Run it on an idle machine: .venv/bin/python benchmarks/speed.py
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from arraylab.frame import FrameShape
from arraylab.recording import open_recording, write_sigmf
from arraylab.simulation.recordings import Simulation

ANTENNAS, RATE, SCENE_FRAMES = 4, 50e6, 128
FLOWGRAPHS = Path(__file__).with_name("timed_flowgraphs.py")
DETECT = [str(Path(sys.executable).with_name("arraylearn")), "detect", "--json"]


def write_inputs(folder: Path, frames: int) -> tuple[list[str], str]:
    """One cf32 file an antenna, and the same samples as 16-bit interleaved SigMF."""
    folder.mkdir()
    scene = open_recording(Simulation(frames=min(frames, SCENE_FRAMES)).write(folder / "s", (7,)))
    blocks = [scene.read(0, scene.num_samples)] * max(frames // SCENE_FRAMES, 1)
    files = [folder / f"{antenna}.cf32" for antenna in range(ANTENNAS)]
    for antenna, path in enumerate(files):
        with path.open("wb") as file:
            file.writelines(block[antenna].data for block in blocks)
    interleaved = write_sigmf(
        folder / "interleaved",
        blocks,
        datatype="ci16_le",
        sample_rate=RATE,
        captures=[],
        annotations=[],
        global_fields={},
    )
    os.sync()  # Writing back would otherwise compete with the runs.
    return list(map(str, files)), str(interleaved)


def run(command: list[str]) -> tuple[float, float]:
    """The process's seconds from start to exit, and its peak megabytes."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "--format=%M", *command]
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024


def compare(folder: Path, frames: int, repeats: int) -> str:
    files, interleaved = write_inputs(folder, frames)
    flowgraph = [sys.executable, str(FLOWGRAPHS)]
    commands = {
        "Stock preprocessing": [*flowgraph, "stock", *files],
        "`detect`, four cf32 files": [*DETECT, *files, "--rate", str(RATE)],
        "`detect`, 16-bit interleaved SigMF": [*DETECT, interleaved],
        "File Sources → `signal_detector` → messages": [*flowgraph, "detector", *files],
    }
    # Taking turns spreads any drift in the machine over all of them.
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in commands}
    samples = frames * FrameShape().samples
    rows = [
        f"| {name} | {taken:.2f} | 4 x {samples / taken / 1e6:.0f} | "
        f"{seconds['Stock preprocessing'] / taken:.2f} | {max(r[name][1] for r in rounds):.0f} |"
        for name, taken in seconds.items()
    ]
    header = (
        f"| {frames} frames | Seconds | MS/s | Against stock | Peak MB |\n|---|--:|--:|--:|--:|"
    )
    return "\n".join([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, nargs="+", default=[1, 384, 3840])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for frames in arguments.frames:
        if frames > SCENE_FRAMES and frames % SCENE_FRAMES:
            parser.error(f"more than {SCENE_FRAMES} frames must be a multiple of that")
        with tempfile.TemporaryDirectory() as folder:
            print(
                compare(Path(folder) / "inputs", frames, arguments.repeats), end="\n\n", flush=True
            )


if __name__ == "__main__":
    main()
