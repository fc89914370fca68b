"""Whether rtl_433 decodes from what `extract --all` writes all that it decodes from a capture.

.venv/bin/python benchmarks/decode_again.py FOLDER, where FOLDER holds RTL-SDR captures as SigMF.
It needs Debian's rtl-433.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arraylab.arrays import Complexes
from arraylab.recording import open_recording

EXTRACT = [str(Path(sys.executable).with_name("arraylearn")), "extract", "--all"]
SILENCE_SECONDS = 0.1  # rtl_433 needs a pause to find its levels, and one to end a message.


def messages(path: Path, rate: float) -> set[str]:
    """The distinct ones."""
    command = ["rtl_433", "-c", "0", "-F", "json", "-s", str(round(rate)), "-r", path.name]
    lines = subprocess.run(command, cwd=path.parent, capture_output=True, check=True).stdout
    return {json.dumps(json.loads(line) | {"time": 0}) for line in lines.splitlines()}


def decode(samples: Complexes, rate: float, folder: Path) -> set[str]:
    """Between two silences, as an RTL-SDR would give it."""
    silence = np.zeros(round(SILENCE_SECONDS * rate), np.complex64)
    parts = np.concatenate([silence, samples, silence]).view(np.float32)
    np.rint(127.5 + 127.5 * parts).clip(0, 255).astype(np.uint8).tofile(path := folder / "a.cu8")
    return messages(path, rate)


def check(meta: Path, folder: Path) -> tuple[set[str], set[str], str]:
    """Its messages, those that its extracts give, and the cause of any loss."""
    recording = open_recording(meta)
    rate = recording.require_sample_rate()
    (original := folder / "original.cu8").symlink_to(meta.with_suffix(".sigmf-data").absolute())
    if not (wanted := messages(original, rate)):
        return wanted, set(), ""
    arguments = [str(meta), f"--output-rate={rate}", f"--out={folder / 'rows'}"]
    subprocess.run([*EXTRACT, *arguments], capture_output=True, check=True)
    (whole,) = recording.read(0, recording.num_samples)
    found, uncut, joined = set[str](), set[str](), np.zeros_like(whole)
    for row in map(open_recording, sorted(folder.glob("rows/*.sigmf-meta"))):
        (capture,) = json.loads(row.source.path.read_text())["captures"]
        start = capture["arraylearn:source_sample_start"]
        span = slice(start, start + row.num_samples)
        found |= decode(row.read(0, row.num_samples)[0], rate, folder)
        if not wanted <= found and not row.annotations[0].fields["arraylearn:line"]:
            uncut |= decode(whole[span], rate, folder)
            joined[span] = whole[span]
    if wanted <= found:
        return wanted, found, ""
    if not wanted <= decode(whole, rate, folder):
        return wanted, found, "rtl_433 also loses it from the whole capture, between silences"
    if wanted <= found | uncut:
        return wanted, found, "it decodes from a row's span, but not once that is tuned and filtered"
    if wanted <= found | uncut | decode(joined, rate, folder):
        return wanted, found, "the message, or the repeats that it needs, span several rows"
    return wanted, found, "the rows miss some of it"


def main(captures: Path) -> None:
    counts = Counter[str]()
    for meta in sorted(captures.glob("*.sigmf-meta")):
        with TemporaryDirectory() as folder:
            wanted, found, cause = check(meta, Path(folder))
        again = len(wanted & found)
        counts.update(
            captures=bool(wanted),
            some=bool(again),
            all=bool(wanted) and not cause,
            messages=len(wanted),
            again=again,
        )
        if cause:
            print(f"{meta.stem}: {again} of {len(wanted)} messages; {cause}", flush=True)
    print(
        "Of {captures} captures that rtl_433 decodes, {some} decode again, and {all} give every "
        "message. Of {messages} distinct messages, {again} come back.".format_map(counts)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
