"""Input past each stated limit is refused by a command that has little memory to refuse it with."""

import json
import os
import resource
import tarfile

import numpy as np
import pytest

from arraylab.recording import limits
from command import detect, run, write_recording
from flowgraphs import noise

CAP_BYTES = 600 << 20


def with_fields(meta, section, value):
    document = json.loads(meta.read_text())
    document[section] = document[section] | value if section == "global" else value
    meta.write_text(json.dumps(document))
    return [meta]


def huge(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def crowded_archive(meta):
    path = meta.with_suffix(".sigmf")
    path.write_bytes(tarfile.TarInfo("a").tobuf() * (limits.MAX_ARCHIVE_MEMBERS + 1))
    return [path]


TOO_MUCH = {
    "pick up to 16": lambda meta: with_fields(meta, "global", {"core:num_channels": 17}),
    "from 1 to 1024": lambda meta: with_fields(meta, "global", {"core:num_channels": 10**9}),
    "up to 65536": lambda meta: [meta, "--fft-size", 1 << 40],
    "1 to 1024 slices": lambda meta: [meta, "--slices", 10**9],
    "may hold 2097152 samples": lambda meta: [meta, "--fft-size", 65536, "--slices", 1024],
    "metadata bytes": lambda meta: [huge(meta, 1 << 36)],
    "500,000 annotations": lambda meta: with_fields(
        meta, "annotations", [{"core:sample_start": 0}] * (limits.MAX_ENTRIES + 1)
    ),
    "archive members": crowded_archive,
    "limit on models": lambda meta: [meta, "--model", huge(meta.with_suffix(".onnx"), 1 << 36)],
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_a_limit_is_named(cause, tmp_path):
    meta = write_recording(tmp_path / "a", noise(0, 2, 4096))
    result = run("detect", *TOO_MUCH[cause](meta), status=1, preexec_fn=cap_memory)
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_thousands_of_captures_in_one_frame_are_each_a_frame(tmp_path):
    time = np.arange(2000 * 64)
    samples = noise(0, 1, len(time)) + 30 * np.exp(0.5j * np.pi * time)
    captures = [{"core:sample_start": 64 * n, "core:frequency": 1e9 + 1e6 * n} for n in range(2000)]
    rows = detect(write_recording(tmp_path / "a", samples, captures=captures), "--fft-size", 64)
    tones = {round((row["freq_lower_edge"] - 1.00025e9) / 1e6) for row in rows}
    assert len(tones & set(range(2000))) > 1900
