"""The layout of the fast front end's feature tensor, [48, cells].

A cell is four bins. Six measures (level, coherence, level outside the strongest direction,
change of direction, burstiness, change of timing) come first for each bin of the cell, then
smoothed over 1, 3 and 9 cells. Six rows of context follow.
"""

import numpy as np

from arraylab.arrays import Floats

CELL_BINS = 4
FLOOR_BINS = 16  # A model gives the noise floor once for this many bins.
MEASURES = 6
SMOOTHING_CELLS = (1, 3, 9)
MEASURED_ROWS = MEASURES * (CELL_BINS + len(SMOOTHING_CELLS))
FEATURE_ROWS = MEASURED_ROWS + 6
LEVEL_SCALE = 0.25  # Levels are LEVEL_SCALE * log2(power).


def power_spectrum(features: Floats) -> Floats:
    """[..., 48, cells] -> [..., bins]: the power of the equalised antennas."""
    levels = np.swapaxes(features[..., :CELL_BINS, :], -1, -2)
    power: Floats = np.exp2(levels.reshape(*levels.shape[:-2], -1) / LEVEL_SCALE)
    return power


def mirrored(features: Floats) -> Floats:
    """The features of the same frame with its frequency axis reversed."""
    rows = np.arange(FEATURE_ROWS)
    per_bin = MEASURES * CELL_BINS
    rows[:per_bin] = rows[:per_bin].reshape(MEASURES, CELL_BINS)[:, ::-1].ravel()
    return features[..., rows, ::-1]
