"""Detects live from the simulator for a long time: losses, memory and latency.

.venv/bin/python benchmarks/soak.py --seconds 600 --rate 50e6 --traffic packets --bearings --pdus
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import arraylearn, blocks, gr
from gnuradio.arraylearn.messages import read_signal
from gnuradio.arraylearn.scheduler import message_sink

from arraylab.signals import Signal
from arraylab.spectral.frame import FrameShape

CHANNELS, CENTRE, HOP_WIDTHS = 4, 915e6, (0.6e6, 1.5e6)
CIRCLE = [(0.1, 0), (0, 0.1), (-0.1, 0), (0, -0.1)]


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=5e6)
    parser.add_argument("--traffic", default="", help="a preset, in place of steady signals")
    parser.add_argument("--bearings", action="store_true")
    parser.add_argument("--classes", default="", help="name every row")
    parser.add_argument("--pdus", action="store_true", help="send every hop as a PDU")
    arguments = parser.parse_args()
    frame = FrameShape().samples

    # When each frame's last row arrived, and where it ended. Filled now, to be no leak.
    arrivals = np.full((round((arguments.seconds + 60) * arguments.rate / frame), 2), np.nan)
    counts = Counter[str]()

    def receive(signal: Signal) -> None:
        counts["rows"] += 1
        if not signal.line:
            arrivals[signal.sample_end // frame] = time.time(), signal.sample_end

    top = gr.top_block()
    source = arraylearn.simulated_source(
        CHANNELS, arguments.rate, CENTRE, traffic=arguments.traffic
    )
    settings: dict[str, Any] = {"positions": CIRCLE * arguments.bearings}
    if arguments.classes:
        settings["classes"] = arguments.classes
    if arguments.pdus:
        detector = arraylearn.burst_extractor(CHANNELS, width=HOP_WIDTHS, **settings)
        top.msg_connect(
            detector, "pdus", message_sink("in", lambda _: ["PDUs"], counts.update), "in"
        )
    else:
        detector = arraylearn.signal_detector(CHANNELS, **settings)
    for port in range(CHANNELS):
        top.connect((source, port), (detector, port))
    top.msg_connect(detector, "signals", message_sink("in", read_signal, receive), "in")
    clock = blocks.tag_debug(gr.sizeof_gr_complex, "", "rx_time")
    clock.set_display(False)
    clock.set_save_all(True)
    top.connect(source, clock)

    top.start()
    memory = []
    for _ in range(10):
        time.sleep(arguments.seconds / 10)
        memory.append(resident_megabytes())
    top.stop()
    top.wait()

    frames = detector.stream.samples_done // frame
    began = sum(pmt.to_python(clock.current_tags()[0].value))
    latency = 1e3 * (arrivals[:, 0] - began - arrivals[:, 1] / arguments.rate)
    print(f"{frames:,} frames at 4 x {arguments.rate / 1e6:g} MS/s")
    print(f"Gaps {source.gaps()}, frames skipped {detector.frames_skipped()}")
    print(*(f"{count:,} {name}" for name, count in counts.items()), sep=", ")
    if arguments.pdus:
        print(f"PDUs dropped {detector.pdus_dropped()}")
    print("Resident MB, at each tenth:", *(f"{size:.1f}" for size in memory))
    print("A burst's end to its row, ms (median, 99%, 99.9%, most):", end=" ")
    print(*(f"{each:.1f}" for each in np.nanpercentile(latency, [50, 99, 99.9, 100])))


if __name__ == "__main__":
    main()
