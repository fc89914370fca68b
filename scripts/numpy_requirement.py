"""Adds a dependency at build time: the major version of NumPy that GNU Radio has.

Its bindings work with no other, and pip would otherwise install the newest over it.
"""

import subprocess
import sys
from typing import Any

QUESTION = "import gnuradio, numpy; print(numpy.__version__.partition('.')[0])"


def dynamic_metadata(settings: Any, project: Any) -> dict[str, list[str]]:
    # The build runs in an empty environment, so ask the Python that this was made from.
    python = getattr(sys, "_base_executable", sys.executable)
    answer = subprocess.run([python, "-I", "-c", QUESTION], capture_output=True, text=True)
    return {"dependencies": ["numpy" if answer.returncode else f"numpy=={answer.stdout.strip()}.*"]}


def dynamic_wheel(settings: Any) -> dict[str, bool]:
    return {"dependencies": True}
