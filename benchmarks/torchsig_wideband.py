"""Writes TorchSig's wideband scenes, clean and impaired, as labelled SigMF.

python benchmarks/torchsig_wideband.py FOLDER
.venv/bin/python benchmarks/accuracy.py --labelled FOLDER/clean FOLDER/impaired

It needs TorchSig 2.2 and nothing of ours, so it can have an environment of its own.
"""

import json
import sys
from pathlib import Path

import numpy as np
from torchsig.utils.defaults import default_dataset

SCENES, SEED, RATE = 100, 2027, 10e6
WIDEBAND = {  # where TorchSig's wideband configuration differs from its defaults
    "num_signals_min": 3,
    "num_signals_max": 5,
    "cochannel_overlap_probability": 0.1,
    "signal_duration_in_samples_min": 16_384,
    "signal_duration_in_samples_max": 32_768,
    "bandwidth_min": 62_500,
    "bandwidth_max": 1_000_000,
    "signal_center_freq_min": -4_000_000,
    "signal_center_freq_max": 4_000_000,
    "frequency_min": -5_000_000,
    "frequency_max": 4_999_999,
}


def write(folder: Path, impairment_level: int) -> None:
    folder.mkdir(parents=True)
    source = default_dataset(impairment_level, target_labels=None)
    for key, value in WIDEBAND.items():
        source[key] = value
    source.seed(SEED)
    for number in range(SCENES):
        scene = next(source)
        np.asarray(scene.data, np.complex64).tofile(folder / f"{number}.sigmf-data")
        annotations = [
            {
                "core:sample_start": int(each.start_in_samples),
                "core:sample_count": int(each.duration_in_samples),
                "core:freq_lower_edge": float(each.lower_freq),
                "core:freq_upper_edge": float(each.upper_freq),
                "core:label": str(each.class_name),
            }
            for each in sorted(scene.component_signals, key=lambda each: each.start_in_samples)
        ]
        document = {
            "global": {
                "core:datatype": "cf32_le",
                "core:version": "1.2.0",
                "core:sample_rate": RATE,
            },
            "captures": [{"core:sample_start": 0, "core:frequency": 0}],
            "annotations": annotations,
        }
        (folder / f"{number}.sigmf-meta").write_text(json.dumps(document))


if __name__ == "__main__":
    write(Path(sys.argv[1], "clean"), 0)
    write(Path(sys.argv[1], "impaired"), 2)
