"""Writes TorchSig's protocols, which the shipped encoder never saw, as labelled SigMF.

python benchmarks/torchsig_scenes.py FOLDER

It needs TorchSig 2.2, and nothing of ours. FOLDER/pool and FOLDER/test share no signal.
"""

import json
import sys
from pathlib import Path

import numpy as np
from torchsig.utils.defaults import default_dataset

KINDS = (
    *("adsb-long", "btle", "gsm", "dvbs2", "dmr", "p25"),
    *("lora", "80211a", "zigbee", "lfm-data", "lfm-radar", "chirpss"),
)
SAMPLES, ROUNDS = 32768, {"pool": 150, "test": 50}
SETTINGS = {
    "num_iq_samples_dataset": SAMPLES,
    "signal_duration_in_samples_min": 0.3 * SAMPLES,
    "signal_duration_in_samples_max": 0.9 * SAMPLES,
    "bandwidth_min": 500_000,
    "bandwidth_max": 2_500_000,
    "snr_db_min": 8,
    "snr_db_max": 30,
}


def main() -> None:
    sources = [default_dataset(2, target_labels=None, signal_generators=[kind]) for kind in KINDS]
    for seed, source in enumerate(sources):
        for key, value in SETTINGS.items():
            source[key] = value
        source.seed(seed)
    for name, rounds in ROUNDS.items():
        base, annotations = Path(sys.argv[1], name), []
        base.parent.mkdir(parents=True, exist_ok=True)
        starts = range(0, rounds * len(KINDS) * SAMPLES, SAMPLES)
        with base.with_suffix(".sigmf-data").open("wb") as data:
            for start, source in zip(starts, sources * rounds, strict=True):
                parts = np.asarray((scene := next(source)).data, np.complex64).view(np.float32)
                (parts * (30_000 / np.abs(parts).max())).round().astype("<i2").tofile(data)
                annotations += [
                    {
                        "core:sample_start": start + int(each.start_in_samples),
                        "core:sample_count": int(each.duration_in_samples),
                        "core:freq_lower_edge": float(each.lower_freq),
                        "core:freq_upper_edge": float(each.upper_freq),
                        "core:label": str(each.class_name),
                    }
                    for each in scene.component_signals
                ]
        fields = {"core:datatype": "ci16_le", "core:version": "1.2.0", "core:sample_rate": 1e7}
        # A gap lies between the scenes, so that no signal runs on into the next.
        captures = [{"core:sample_start": at, "core:global_index": 2 * at} for at in starts]
        document = {"global": fields, "captures": captures, "annotations": annotations}
        base.with_suffix(".sigmf-meta").write_text(json.dumps(document))


if __name__ == "__main__":
    main()
