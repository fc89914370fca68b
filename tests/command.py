"""Runs the real command."""

import json
import subprocess
import sys
from pathlib import Path

ARRAYLEARN = str(Path(sys.executable).with_name("arraylearn"))


def run(*arguments, status=0, **options):
    command = [ARRAYLEARN, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=110, **options)
    assert result.returncode == status, result.stderr
    return result


def detect(*arguments):
    return [json.loads(line) for line in run("detect", "--json", *arguments).stdout.splitlines()]


def refusal(*arguments, status=1):
    """The one line with which the command refuses."""
    result = run(*arguments, status=status)
    (line,) = result.stderr.splitlines()
    assert line.startswith("arraylearn: error: ")
    return line


def write_recording(base, samples, rate=1e6, captures=None, annotations=()):
    """Writes a SigMF pair without the project's own writer."""
    samples.T.astype("<c8").tofile(base.with_suffix(".sigmf-data"))
    fields = {
        "core:datatype": "cf32_le",
        "core:version": "1.2.0",
        "core:num_channels": len(samples),
    }
    document = {
        "global": fields | ({"core:sample_rate": rate} if rate else {}),
        "captures": captures or [{"core:sample_start": 0, "core:frequency": 100e6}],
        "annotations": list(annotations),
    }
    meta = base.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps(document))
    return meta
