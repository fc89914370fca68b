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
SOFTENING = 1e-3  # Keeps roots and logs of near-zero differences clear of rounding noise.
LEVEL_SCALE = 0.25  # Levels are LEVEL_SCALE * log2(power).


def power_spectrum(features: Floats) -> Floats:
    """[..., 48, cells] -> [..., bins]: the power of the equalised antennas."""
    levels = np.swapaxes(features[..., :CELL_BINS, :], -1, -2)
    power: Floats = np.exp2(levels.reshape(*levels.shape[:-2], -1) / LEVEL_SCALE)
    return power


def mirrored(features: Floats) -> Floats:
    """The features of the same frame with its frequency axis reversed."""
    rows = np.arange(features.shape[-2])
    per_bin = MEASURES * CELL_BINS
    rows[:per_bin] = rows[:per_bin].reshape(MEASURES, CELL_BINS)[:, ::-1].ravel()
    return features[..., rows, ::-1]


def coarsened(features: Floats, bins: int) -> Floats:
    """[frames, 48, cells] -> about the features that an FFT of fewer `bins` would give."""
    frames, _, cells = features.shape
    per_bin = MEASURES * CELL_BINS

    def pool(rows: Floats, count: int) -> Floats:
        bounds = np.linspace(0, rows.shape[-1], count + 1).astype(int)
        return np.add.reduceat(rows, bounds[:-1], axis=-1) / np.diff(bounds).astype(np.float32)

    unfolded = features[:, :per_bin].reshape(frames, MEASURES, CELL_BINS, cells).swapaxes(2, 3)
    folded = pool(unfolded.reshape(frames, MEASURES, -1), bins).reshape(
        frames, MEASURES, -1, CELL_BINS
    )
    rest = pool(features[:, per_bin:], bins // CELL_BINS)
    rest[:, FEATURE_ROWS - 1 - per_bin] += np.log2(bins / (cells * CELL_BINS)) / 3  # the FFT size
    return np.concatenate([folded.swapaxes(2, 3).reshape(frames, per_bin, -1), rest], axis=1)


def coherence(features: Floats, smoothing_cells: int) -> Floats:
    """[48, cells] -> [cells]: about the mean squared correlation between two antennas."""
    row = MEASURES * (CELL_BINS + SMOOTHING_CELLS.index(smoothing_cells)) + 1
    return (features[row] / 2) ** 2 - SOFTENING
