"""Runs radios and stand-ins, and holds what comes out against what their samples say."""

import subprocess
import sys
import time
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
import pmt
from gnuradio import blocks, gr

COMMAND = "main()"


def connect(top, count, *chain):
    for port in range(count):
        top.connect(*((block, port) for block in chain))


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


@contextmanager
def running(top):
    top.start()
    try:
        yield
    finally:
        top.stop()
        top.wait()


class sender(gr.basic_block):
    """Sends messages to a block's port."""

    def __init__(self, top, block, port):
        super().__init__("sender", [], [])
        self.message_port_register_out(pmt.intern("out"))
        top.msg_connect(self, "out", block, port)

    def send(self, message):
        self.message_port_pub(pmt.intern("out"), message)


class Output:
    """Collects a block's outputs."""

    def __init__(self, block, count, top=None):
        self.top, self.block = top or gr.top_block(), block
        self.sinks = [blocks.vector_sink_c() for _ in range(count)]
        for port, sink in enumerate(self.sinks):
            self.top.connect((block, port), sink)

    def wait_for_more(self, count=1):
        goal = self.sinks[0].nitems_read(0) + count
        wait_until(lambda: self.sinks[0].nitems_read(0) >= goal)

    def samples(self):
        rows = [np.array(sink.data(), np.complex64) for sink in self.sinks]
        return np.array([row[: min(map(len, rows))] for row in rows])

    def tags(self, port=0):
        """{offset: {key: value}}"""
        found = {}
        for tag in self.sinks[port].tags():
            found.setdefault(tag.offset, {})[str(tag.key)] = pmt.to_python(tag.value)
        return found


def seconds(tags):
    return tags["rx_time"][0] + Fraction(tags["rx_time"][1])


def check_stamped(output, rate):
    """For stand-ins' samples: aligned, every gap counted, every time and frequency true.

    Returns the ticks delivered.
    """
    samples = output.samples()
    marks = {at: tags for at, tags in output.tags().items() if at < samples.shape[1]}
    ticks = samples[0].real.astype(int)
    assert (samples.real == ticks).all()

    jumps = np.diff(ticks) - 1
    gaps = {at: tags["gap"] for at, tags in marks.items() if "gap" in tags}
    assert gaps == {at + 1: jumps[at] for at in np.flatnonzero(jumps)}
    for (at, tags), end in zip(marks.items(), [*list(marks)[1:], None], strict=True):
        elapsed = (seconds(tags) - seconds(marks[0])) * int(rate)
        assert abs(elapsed - (ticks[at] - ticks[0])) < 1e-3
        assert tags["rx_rate"] == rate
        assert "rf_timestamp" not in tags
        labels = np.arange(len(samples))[:, None] + 16 * tags["rx_freq"] / 1e6
        assert (samples[:, at:end].imag == labels).all()
    for port in range(1, len(samples)):
        assert marks.items() <= output.tags(port).items()
    return ticks


def python_command(code, *arguments):
    """A command line that runs `code` with the stand-ins in place of the drivers."""
    steps = [
        f"import sys; sys.path.append({str(Path(__file__).parent)!r})",
        "from arraylearn_cli.main import main",  # It sets GNU Radio's logging up.
        "import stand_ins; stand_ins.install()",
    ]
    return [sys.executable, "-c", "\n".join([*steps, code]), *map(str, arguments)]


def run_python(code, *arguments, **options):
    command = python_command(code, *arguments)
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
