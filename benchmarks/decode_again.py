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

from arraylab.recording import open_recording

EXTRACT = [str(Path(sys.executable).with_name("arraylearn")), "extract", "--all"]


def messages(path: Path, datatype: str, rate: float) -> set[str]:
    """The distinct ones, from a file as it stands."""
    command = ["rtl_433", "-c", "0", "-F", "json", "-s", str(round(rate)), "-r", f"{datatype}:-"]
    lines = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True).stdout
    return {json.dumps(json.loads(line) | {"time": 0}) for line in lines.splitlines()}


def check(meta: Path, folder: Path) -> tuple[set[str], set[str], str]:
    """Its messages, those that its extracts give, and the cause of any loss."""
    recording = open_recording(meta)
    rate = recording.require_sample_rate()
    if not (wanted := messages(meta.with_suffix(".sigmf-data"), "cu8", rate)):
        return wanted, set(), ""
    arguments = [str(meta), f"--output-rate={rate}", f"--out={folder}"]
    subprocess.run([*EXTRACT, *arguments], capture_output=True, check=True)
    found, spans = set[str](), []
    for path in folder.glob("*.sigmf-meta"):
        found |= messages(data := path.with_suffix(".sigmf-data"), "cf32", rate)
        document = json.loads(path.read_text())
        if not document["annotations"][0]["arraylearn:line"]:
            start = document["captures"][0]["arraylearn:source_sample_start"]
            spans.append((start, start + data.stat().st_size // 8))
    if wanted <= found:
        return wanted, found, ""

    def uncut(start: int, end: int) -> set[str]:
        recording.read(start, end - start).tofile(folder / "uncut")
        return messages(folder / "uncut", "cf32", rate)

    if wanted <= found.union(*(uncut(*span) for span in spans)):
        return wanted, found, "it decodes from a row's span, but not once tuned and filtered"
    if spans and wanted <= found | uncut(min(spans)[0], max(end for _, end in spans)):
        return wanted, found, "the message, or the repeats that it needs, span several rows"
    if spans and wanted <= found | uncut(0, max(end for _, end in spans)):
        return wanted, found, "it needs more than the margin before the first row"
    return wanted, found, "the rows end before it does"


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
