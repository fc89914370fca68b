"""Recordings of a few kinds of burst, from a simulator that the encoder was not trained on."""

import numpy as np

import other_simulator
from command import write_recording

CENTRE = 100e6


def bursts(seed, kinds, antennas=4):
    """Samples with one burst of each kind in turn, and their annotations."""
    rng, parts, annotations, start = np.random.default_rng(seed), [], [], 0
    for kind in kinds:
        _, samples, truth = other_simulator.scene(rng, kind, antennas)
        while truth.snr_db < 12 or truth.bandwidth < 80e3:
            _, samples, truth = other_simulator.scene(rng, kind, antennas)
        annotations.append(
            {
                "core:sample_start": start + truth.sample_start,
                "core:sample_count": truth.sample_count,
                "core:freq_lower_edge": CENTRE + truth.freq_lower_edge,
                "core:freq_upper_edge": CENTRE + truth.freq_upper_edge,
                "core:label": kind,
            }
        )
        parts.append(samples)
        start += samples.shape[1]
    return np.hstack(parts), annotations


def record(base, seed, kinds, antennas=4, names={}):  # noqa: B006
    samples, annotations = bursts(seed, kinds, antennas)
    for each in annotations:
        each["core:label"] = names.get(each["core:label"], each["core:label"])
    return write_recording(base, samples, annotations=annotations), annotations


def overlap(annotation, row):
    start = annotation["core:sample_start"]
    spans = (
        (start, start + annotation["core:sample_count"]),
        (row["sample_start"], row["sample_start"] + row["sample_count"]),
        (annotation["core:freq_lower_edge"], annotation["core:freq_upper_edge"]),
        (row["freq_lower_edge"], row["freq_upper_edge"]),
    )
    shared = [
        max(min(a[1], b[1]) - max(a[0], b[0]), 0) / (max(a[1], b[1]) - min(a[0], b[0]))
        for a, b in (spans[:2], spans[2:])
    ]
    return shared[0] * shared[1]


def labels_of(annotations, rows):
    return [max(rows, key=lambda row: overlap(each, row))["label"] for each in annotations]


def kinds_of(rows, annotations):
    return [max(annotations, key=lambda each: overlap(each, row))["core:label"] for row in rows]
