"""Odd scenes through the C++ core, for the sanitizers: `make fuzz`, or `fuzz_detector.py SECONDS`.

Each scene comes from its seed alone. A second argument gives the first seed.
"""

import sys
import time
import warnings
from itertools import count

import numpy as np

import arraylab
from arraylab.detection.detector import Detector
from arraylab.detection.offline import scan, stream_for
from arraylab.errors import InputError
from arraylab.recording import ReadOptions, open_recording
from flowgraphs import flat_signal, noise

RATE, CENTRE = 1e6, 1e9


def scene(rng, antennas, length):
    samples = noise(rng.integers(1 << 30), antennas, length) * rng.choice([1, 1, 1, 1e-4, 0])
    for _ in range(rng.choice([0, 1, 3, 12])):
        width = np.exp(rng.uniform(np.log(min(8 / length, 1)), 0))
        lower = rng.choice([-0.5, 0.5 - width, -width / 2, rng.uniform(-0.5, 0.5 - width)])
        start = rng.choice([0, rng.integers(length)])
        end = rng.choice([length, start + int((length - start) ** rng.random())])
        band, snr_db = (lower, lower + width), rng.uniform(-5, 70)
        samples += flat_signal(rng.integers(1 << 30), antennas, length, *band, snr_db, start, end)
    for _ in range(rng.choice([0, 0, 1, 4])):
        start, which = rng.integers(length), rng.choice([slice(None), rng.integers(antennas)])
        stretch = samples[which, start : start + int(length ** rng.random())]
        stretch *= rng.choice([0, np.nan, np.inf, 1e12, 1e-6, 30])
        stretch += rng.choice([0, 0, 100])
    return (samples * rng.choice([1, 1, 1e-3, 1e-18, 1e15])).astype(np.complex64)


def try_one(seed):
    rng = np.random.default_rng(seed)
    antennas = int(rng.choice([1, 1, 2, 3, 4, 4, 5, 9, 16]))
    shape = (
        int(rng.choice([64, 192, 256, 1024, 2048, 2048, 8192])),
        int(rng.choice([1, 3, 32, 32, 70])),
    )
    length = int(np.clip(np.prod(shape) * rng.uniform(0, 5), 16, 2**20 // antennas))
    samples = scene(rng, antennas, length)
    recording = open_recording(samples, ReadOptions(sample_rate=RATE, frequency=CENTRE))
    settings = {"classes": "shipped"} if rng.random() < 0.3 else {}
    if antennas > 1 and rng.random() < 0.5:
        positions = rng.uniform(-0.2, 0.2, (antennas, 2)).tolist()
        settings |= {"positions": positions, "in_step": True}
    detector = Detector("", *shape)
    alone, shared = (
        [h.signal for report in scan(recording, stream) for h in report.ended]
        for stream in (stream_for(recording, detector, threads=n, **settings) for n in (1, 2))
    )
    assert alone == shared
    for row in alone:
        assert np.isfinite([value for value in row if isinstance(value, float)]).all(), row
        assert 0 <= row.sample_start < row.sample_end <= length, row
        assert CENTRE - RATE / 2 <= row.freq_lower_edge <= row.freq_upper_edge <= CENTRE + RATE / 2
    for row in alone[:2]:
        assert np.isfinite(arraylab.extract(recording, row).samples).all()
    return len(alone)


def main(seconds, first_seed=0):
    warnings.simplefilter("ignore")
    deadline, rows = time.monotonic() + seconds, 0
    for seed in count(first_seed):
        try:
            rows += try_one(seed)
        except Exception as error:
            if not (isinstance(error, InputError) and "no frame is finite" in str(error)):
                raise AssertionError(f"with seed {seed}") from error
        if time.monotonic() > deadline:
            return print(f"{seed + 1 - first_seed} scenes, {rows} rows, no finding")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
