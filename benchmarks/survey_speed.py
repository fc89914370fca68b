"""`survey` and `extract --all` beside `detect`, and how a survey's time grows.

.venv/bin/python benchmarks/survey_speed.py [commands] [rows]

`commands` times whole processes on cached recordings of the `packets` preset. `rows` times all that
follows the scan, on copies of one scene's rows that are jittered, with 3% of them made random.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from arraylab.emitters.bursts import Columns
from arraylab.recording import open_recording
from arraylab.simulation.presets import Preset
from arraylab.simulation.recordings import Simulation
from arraylab.surveying.findings import assemble
from arraylab.surveying.pieces import Piece, Settings, scan_piece
from arraylab.surveying.running import write_survey
from plane_waves import noise

ARRAYLEARN = str(Path(sys.executable).with_name("arraylearn"))
FRAMES, REPEATS = 64, 12  # A recording is one scene so many times: a second.


def write_recording(folder: Path) -> Path:
    simulation = Simulation(Preset.PACKETS, 4, FRAMES, FRAMES, datatype="ci16_le")
    meta = simulation.write(folder / "scene", (0, 0))
    data = meta.with_suffix(".sigmf-data")
    scene = data.read_bytes()
    with data.open("ab") as file:
        file.writelines([scene] * (REPEATS - 1))
    return meta


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and processor seconds."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([ARRAYLEARN, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def commands(meta: Path, counts: list[int]) -> None:
    print("| Recordings | Command | Seconds | Processor seconds | Speed, against detect |")
    for count in counts:
        data, out = meta.parent / str(count), meta.parent / "out"
        for copy in (data / str(number) for number in range(count)):
            copy.mkdir(parents=True)
            shutil.copy(meta, copy)
            os.link(meta.with_suffix(".sigmf-data"), copy / "scene.sigmf-data")
        times = {"detect": timed("detect", data, "--json")}
        times["survey"] = timed("survey", data, "--out", out)
        if count == 1:
            times["extract --all"] = timed("extract", meta, "--all", "--out", out / "rows")
        shutil.rmtree(out)
        for name, (seconds, used) in times.items():
            share = times["detect"][0] / seconds
            print(f"| {count} | {name} | {seconds:.1f} | {used:.1f} | {share:.0%} |", flush=True)


def jittered(rng: Generator, rows: Columns) -> Columns:
    count, widths = len(rows["line"]), rows["freq_upper_edge"] - rows["freq_lower_edge"]
    junk = rng.random(count) < 0.03
    shifts = np.where(junk, rng.uniform(-2e6, 2e6, count), 0.02 * widths * rng.normal(size=count))
    errors = np.sqrt(rows["variance"] + junk)[:, None] * noise(rng, *rows["vector"].shape)
    vectors = rows["vector"] + errors
    return rows | {
        "freq_lower_edge": np.round(rows["freq_lower_edge"] + shifts, 3),
        "freq_upper_edge": np.round(rows["freq_upper_edge"] + shifts, 3),
        "power_dbfs": np.round(rows["power_dbfs"] + rng.normal(0, 0.2 + 6 * junk), 2),
        "vector": (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.complex64),
    }


def rows(meta: Path, totals: list[int]) -> None:
    recording, rng = open_recording(meta), np.random.default_rng(0)
    start = time.process_time()
    scanned = scan_piece(Piece(recording, 0, recording.num_samples, 0), Settings({}, {})).rows
    each = (time.process_time() - start) / len(scanned["line"])
    print(f"The scan takes {each * 1e6:.0f} microseconds of processor time a row")
    print("| Rows | Grouping, s | Writing, s | Microseconds a row | Emitters | Doubtful |")
    for total in totals:
        tables = [jittered(rng, scanned) for _ in range(-(-total // len(scanned["line"])))]
        start = time.process_time()
        found = assemble([recording] * len(tables), tables, [[]] * len(tables))
        grouping = time.process_time() - start
        write_survey(found, meta.parent / "rows", overwrite=True, baseline=None)
        seconds, count = time.process_time() - start, len(found.signals["emitter"])
        doubtful = sum(emitter.doubtful for emitter in found.emitters)
        print(
            f"| {count:,} | {grouping:.1f} | {seconds - grouping:.1f} "
            f"| {seconds / count * 1e6:.0f} | {len(found.emitters) - doubtful} | {doubtful} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["commands", "rows"])
    parser.add_argument("--recordings", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--rows", type=int, nargs="+", default=[10**4, 10**5, 10**6])
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        meta = write_recording(Path(folder))
        if "commands" in given.parts:
            commands(meta, given.recordings)
        if "rows" in given.parts:
            rows(meta, given.rows)


if __name__ == "__main__":
    main()
