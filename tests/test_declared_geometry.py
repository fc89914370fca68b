"""The positions and phase offsets that a recording declares reach every interface."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import arraylearn

from command import detect, run
from plane_waves import CENTRE, FRAME, RATE, Array, Qpsk, circle, noise, write

AZIMUTH, DEGREES = 150, [0, 40, -100, 170]
# Runs the example's own main(), and ends it at the first bearing.
WATCHER = """
import json, os
import bearings_and_beam as example

class watched(example.bearings_and_beam):
    def start(self):
        self.detector.listen("detections", self.tell)
        super().start()

    def tell(self, rows):
        print(json.dumps([rows[0].azimuth_deg, self.samp_rate]), flush=True)
        os._exit(0)

example.main(watched)
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Its antennas are not in the order of the example's ring, and its rate is another."""
    rng, positions = np.random.default_rng(0), circle().positions[[2, 0, 3, 1]]
    array = Array(positions, np.diag(np.exp(1j * np.radians(DEGREES))))
    samples = noise(rng, 4, FRAME) + Qpsk(rng, FRAME, 0.1, 16, 20).arriving(array, AZIMUTH)
    capture = {"core:sample_start": 0, "core:frequency": CENTRE}
    capture["arraylearn:phase_offsets"] = DEGREES
    return write(tmp_path_factory.mktemp("geometry") / "r", samples, positions, captures=[capture])


def test_find_signals_gives_the_command_s_bearing(recording):
    (row,) = detect(recording, "--azimuth")
    assert row["azimuth_deg"] == pytest.approx(AZIMUTH, abs=0.5)
    positions = circle().positions[[2, 0, 3, 1]]
    for settings in ({"azimuth": True}, {"positions": positions}):
        (signal,) = arraylearn.find_signals(recording, **settings)
        assert signal.bearing.azimuth_deg == row["azimuth_deg"]


def test_the_bearings_example_follows_its_recording(recording, tmp_path):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    options = {"cwd": tmp_path, "env": environment}
    run("grc", "--compile", "--output", ".", "bearings_and_beam", **options)
    command = [sys.executable, "-c", WATCHER, "--recording", recording]
    output = subprocess.check_output(command, timeout=60, **options)
    azimuth, rate = json.loads(output.splitlines()[-1])
    assert azimuth == pytest.approx(AZIMUTH, abs=0.5)
    assert rate == RATE
