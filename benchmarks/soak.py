"""Detects live from the simulator for a long time: losses, memory and latency.

.venv/bin/python benchmarks/soak.py --seconds 600 --rate 5e6
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pmt
from gnuradio import arraylearn, blocks, filter, gr
from gnuradio.arraylearn.messages import read_signal
from gnuradio.arraylearn.scheduler import message_sink

from arraylab.signals import Signal
from arraylab.spectral.frame import FrameShape

CHANNELS, CENTRE = 4, 915e6


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def add_beam(top: gr.top_block, source: gr.hier_block2, rate: float) -> None:
    """On a twenty-fifth of the band."""
    beam = arraylearn.beamformer(CHANNELS, CENTRE + 0.08 * rate, CENTRE + 0.12 * rate)
    for port in range(CHANNELS):
        top.connect((source, port), (beam, port))
    taps = filter.firdes.low_pass(1, 1, 0.032, 0.012)
    tuner = filter.freq_xlating_fir_filter_ccf(12, taps, 0.1, 1)
    top.connect(beam, tuner, blocks.null_sink(gr.sizeof_gr_complex))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=5e6)
    parser.add_argument("--beam", action="store_true", help="add bearings, and one tuned beam")
    arguments = parser.parse_args()
    frame = FrameShape().samples

    # When each frame's last message arrived. It is filled now, so that it is not a leak.
    arrivals = np.full(round((arguments.seconds + 60) * arguments.rate / frame), np.nan)

    def receive(signal: Signal) -> None:
        arrivals[signal.sample_start // frame] = time.time()

    top, source = gr.top_block(), arraylearn.simulated_source(CHANNELS, arguments.rate, CENTRE)
    positions = [(0.1, 0), (0, 0.1), (-0.1, 0), (0, -0.1)] * arguments.beam
    detector = arraylearn.signal_detector(CHANNELS, positions=positions)
    if arguments.beam:
        add_beam(top, source, arguments.rate)
    for port in range(CHANNELS):
        top.connect((source, port), (detector, port))
    top.msg_connect(detector, "detections", message_sink("in", read_signal, receive), "in")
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
    taken = began + np.arange(1, frames + 1) * frame / arguments.rate
    latency = 1e3 * (arrivals[:frames] - taken)
    print(f"{frames:,} frames at 4 x {arguments.rate / 1e6:g} MS/s")
    print(f"Gaps {source.gaps()}, frames skipped {detector.frames_skipped()}")
    print(f"Frames with no message: {np.isnan(latency).sum()}")
    print("Resident MB, at each tenth:", *(f"{size:.1f}" for size in memory))
    print("Last sample to last message, ms (median, 99%, 99.9%, most):", end=" ")
    print(*(f"{each:.1f}" for each in np.nanpercentile(latency, [50, 99, 99.9, 100])))


if __name__ == "__main__":
    main()
