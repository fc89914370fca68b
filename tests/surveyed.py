"""Small scenes with known emitters, made without the project's simulator, and survey's files."""

from dataclasses import replace

import numpy as np
import pandas as pd

import stations
from plane_waves import circle
from stations import Ray, Station, periodic

RATE, SECONDS, PERIOD, LENGTH = 2e6, 0.1, 8e-3, 2e-3
HOPS = (100e3, 250e3, 400e3, 550e3, 700e3)
SHARED = -400e3  # the channel of the first three


def _station(azimuth, timetable, width=200e3):
    return Station("noise", width, timetable, 20, [Ray(azimuth)])


CAST = [
    *(
        _station(azimuth, periodic(PERIOD, LENGTH, [SHARED], 0.2e-3 + slot * 2.6e-3))
        for slot, azimuth in enumerate((-120, 10, 100))
    ),
    _station(-50, periodic(3e-3, 1.5e-3, HOPS, 0.3e-3), 100e3),
]
NEWCOMER = _station(150, periodic(10e-3, 4e-3, [-700e3], 1e-3), 100e3)


def moved(station, azimuth):
    return replace(station, rays=[Ray(azimuth)])


def write_scene(base, cast=CAST, seed=0, array=None, seconds=SECONDS, **options):
    base.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    return stations.write_scene(base, rng, array or circle(), cast, RATE, seconds, **options)


def sure_emitters(folder):
    emitters = pd.read_csv(folder / "emitters.csv")
    return emitters[~emitters.doubtful]
