"""On a machine with many cores, the detector shares a batch among threads."""

import numpy as np

from arraylab import detector
from arraylab.frontend import fast_frame
from flowgraphs import flat_signal, noise


def test_each_frame_keeps_its_own_signal(monkeypatch):
    monkeypatch.setattr(detector, "WORKERS", 3)
    lowers = np.linspace(-0.35, 0.25, 7)
    scenes = [noise(0, 4, 16384) + flat_signal(1, 4, 16384, at, at + 0.1, 20) for at in lowers]
    features = np.stack([fast_frame(scene, 512).features for scene in scenes])
    bands, floors = detector.Detector(fft_size=512).find(features)
    assert floors.shape == (7, 32)
    np.testing.assert_allclose([rows[0, 0] / 512 - 0.5 for rows in bands], lowers, atol=0.01)
