"""A run folder belongs to one set of settings: it is resumed or refused, never overwritten."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arraylab.errors import InputError
from arraylab.files import new_file
from arraylab.spectral.frame import FrameShape
from arraylab.training.recipe import Design

FORMAT_VERSION = 1


def claim_run_folder(run: Path, settings: Mapping[str, Any]) -> None:
    record = run / "settings.json"
    text = json.dumps({"format_version": FORMAT_VERSION, **settings}, indent=2) + "\n"
    if record.exists():
        if record.read_bytes() != text.encode():
            raise InputError(
                f"{run}: holds a run with other settings or data (see {record.name}); "
                "repeat those to resume it, or choose another folder"
            )
    elif run.exists() and (not run.is_dir() or any(run.iterdir())):
        raise InputError(f"{run}: exists and is not a run folder; choose another")
    else:
        with new_file(record) as partial:
            partial.write_text(text)


def read_design(run: Path) -> Design:
    """What an earlier run trained."""
    record = run / "settings.json"
    if not record.is_file():
        raise InputError(f"{run}: not a run folder: it has no {record.name}")
    try:
        settings = json.loads(record.read_bytes())
        if settings["format_version"] != FORMAT_VERSION:
            raise InputError(f"{record}: made by a newer release; upgrade gr-arraylearn")
        if "objective" in settings or "transmitters" in settings:
            raise InputError(f"{run}: holds an encoder of single signals, for `arraylearn teach`")
        design = settings["design"]
        return Design(**{**design, "shape": FrameShape(**design["shape"])})
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{record}: broken settings: {error!r}") from error
