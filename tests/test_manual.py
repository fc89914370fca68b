"""Runs each page's `sh` and `python` examples in order, and checks that the manual is whole.

Examples that are slow, or need a radio or the user's own files, are fenced as `console`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from command import run

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_a_page_s_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in EXAMPLE.findall(page.read_text()):
        result = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert result.returncode == 0, code + result.stderr


def test_every_subcommand_and_block_is_listed():
    commands, blocks = ((ROOT / "docs" / name).read_text() for name in ("command.md", "blocks.md"))
    helped = re.findall(r"^  ([a-z][\w-]+) ", run("--help").stdout.partition("Commands:")[2], re.M)
    assert "detect" in helped
    assert [name for name in helped if f"| `{name}" not in commands] == []
    names = [path.name.split(".")[0].removeprefix("arraylearn_") for path in ROOT.glob("grc/*.yml")]
    assert [name for name in names if f"`{name}`" not in blocks] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
