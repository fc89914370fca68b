"""Times the path from a radio: alignment and recording, each beside its peer.

Run it on an idle machine: .venv/bin/python benchmarks/radio.py
"""

import argparse
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gnuradio import arraylearn, blocks, gr

from arraylab.simulation.airwaves import Airwaves

CHANNELS, RATE, PACKET = 4, 50e6, 1018
SOURCE = Path(__file__).with_name("native_sidekiq.cc")
BUILD = Path(__file__).parents[1] / "build" / "benchmarks"
SOURCE_BUFFER = 1 << 18  # what the aligner gives a radio; the peers' sources get as much

Case = Callable[[], float]


def native_receiver() -> Any:
    module = BUILD / "native_sidekiq.so"
    if not module.exists() or module.stat().st_mtime < SOURCE.stat().st_mtime:
        BUILD.mkdir(parents=True, exist_ok=True)
        query = ["pkg-config", "--cflags", "--libs", "gnuradio-runtime", "spdlog"]
        flags = subprocess.check_output(query, text=True).split()
        python = f"-I{sysconfig.get_path('include')}"
        options = ["-O2", "-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", python]
        subprocess.run(["c++", *options, str(SOURCE), "-o", str(module), *flags], check=True)
    sys.path.append(str(BUILD))
    return import_module("native_sidekiq").receiver


class Bench:
    """Each case builds a flowgraph, and returns the seconds that it ran for."""

    def __init__(self, packets: int, one_a_call: bool, folder: Path) -> None:
        self._packets, self._one_a_call, self._folder = packets, one_a_call, folder
        self._scene, _ = Airwaves(CHANNELS, 0).hear(915e6, RATE)
        self._receiver = native_receiver()

    def source_alone(self) -> float:
        return _run(self._radio(tagged=True), blocks.null_sink(gr.sizeof_gr_complex))

    def detect_untagged(self) -> float:
        return self._detect(self._radio(tagged=False))

    def detect_aligned(self) -> float:
        driver = SimpleNamespace(sidekiq_rx=lambda *_: self._radio(tagged=True))
        sys.modules["gnuradio.sidekiq"] = driver  # type: ignore[assignment]
        return self._detect(arraylearn.sidekiq_source())

    def record_stock(self) -> float:
        top, radio = gr.top_block(), self._radio(tagged=False)
        path, interleave = self._folder / "stock", blocks.interleave(2 * gr.sizeof_short)
        for port in range(CHANNELS):
            convert = blocks.complex_to_interleaved_short(True, 32768)
            top.connect((radio, port), convert, (interleave, port))
        top.connect(interleave, blocks.file_sink(2 * gr.sizeof_short, str(path)))
        return self._written(_time(top), path)

    def record_sigmf(self) -> float:
        path = self._folder / "ours.sigmf-data"
        sink = arraylearn.sigmf_sink(path, CHANNELS, "ci16_le", RATE, overwrite=True)
        return self._written(_run(self._radio(tagged=False), sink), path)

    def _radio(self, tagged: bool) -> Any:
        radio = self._receiver(self._scene, self._packets, tagged, self._one_a_call)
        radio.set_min_output_buffer(SOURCE_BUFFER)
        return radio

    def _detect(self, source: Any) -> float:
        detector = arraylearn.signal_detector(CHANNELS, RATE, when_busy="wait")
        detector.listen("signals", len)
        seconds = _run(source, detector)
        assert detector.stream.samples_done == self._packets * PACKET
        return seconds

    def _written(self, seconds: float, path: Path) -> float:
        assert path.stat().st_size >= 0.999 * self._packets * PACKET * CHANNELS * 4
        path.unlink()
        return seconds


def _run(source: Any, sink: Any) -> float:
    top = gr.top_block()
    for port in range(CHANNELS):
        top.connect((source, port), (sink, port))
    return _time(top)


def _time(top: gr.top_block) -> float:
    start = time.perf_counter()
    top.run()
    return time.perf_counter() - start


def compare(title: str, cases: dict[str, Case], samples: int, repeats: int) -> None:
    """The first case is the peer. Taking turns spreads any drift over all of them."""
    rounds = [[case() for case in cases.values()] for _ in range(repeats)]
    seconds = [statistics.median(taken) for taken in zip(*rounds, strict=True)]
    print(f"| {title} | MS/s | Ratio |\n|---|--:|--:|")
    for name, taken in zip(cases, seconds, strict=True):
        print(f"| {name} | 4 x {samples / taken / 1e6:.0f} | {seconds[0] / taken:.2f} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=60_000, help="on each channel")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--ram-disk", default="/dev/shm")
    arguments = parser.parse_args()
    gr.logging().set_default_level(gr.log_levels.err)
    size = arguments.packets * PACKET, arguments.repeats
    with tempfile.TemporaryDirectory(dir=arguments.ram_disk) as folder:
        for title, one_a_call in (("Many packets a call", False), ("One packet a call", True)):
            bench = Bench(arguments.packets, one_a_call, Path(folder))
            cases = {
                "No tags, no aligner → detector": bench.detect_untagged,
                "`sidekiq_source` → detector": bench.detect_aligned,
                "The tagged stand-in alone": bench.source_alone,
            }
            compare(title, cases, *size)
        bench = Bench(arguments.packets, False, Path(folder))
        cases = {"Stock blocks": bench.record_stock, "`sigmf_sink`": bench.record_sigmf}
        compare("Recording 16 bits", cases, *size)


if __name__ == "__main__":
    main()
