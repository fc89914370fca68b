"""`arraylearn grc`"""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import click

from arraylab.errors import InputError
from arraylearn_cli.console import NEEDS_GNU_RADIO

BLOCKS, EXAMPLES = "grc/blocks", "examples/arraylearn"
A_BLOCK = "arraylearn_signal_detector.block.yml"


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="[FLOWGRAPH]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--compile", "headless", is_flag=True, help="Run grcc instead, with the arguments.")
def grc(arguments: tuple[str, ...], headless: bool) -> None:
    """Open GNU Radio Companion with our blocks, on a flowgraph or the live example.

    A FLOWGRAPH may also be the name of an example, such as live_detection.
    """
    if not (shared := shared_folder()):
        raise InputError(NEEDS_GNU_RADIO)
    name = "grcc" if headless else "gnuradio-companion"
    if not (program := shutil.which(name)):
        raise InputError(f"{name} is not on PATH; install GNU Radio Companion")
    if not headless:
        check_gtk()
        if not import_module("gi.repository.Gtk").init_check([])[0]:
            raise InputError("GRC cannot open a window here; set DISPLAY, or use --compile")
    examples = {path.stem: str(path) for path in (shared / EXAMPLES).rglob("*.grc")}
    if not (arguments or headless):
        arguments = ("live_detection",)
    named = [each if os.path.exists(each) else examples.get(each, each) for each in arguments]
    paths = filter(None, [str(shared / BLOCKS), os.getenv("GRC_BLOCKS_PATH")])
    # Its own first line names the distribution's Python, which cannot see into a venv.
    environment = os.environ | {"GRC_BLOCKS_PATH": os.pathsep.join(paths)}
    os.execve(sys.executable, [sys.executable, program, *named], environment)


def check_gtk() -> None:
    """Debian's GNU Radio package does not bring all that the editor needs."""
    try:
        import_module("gi").require_version("Gtk", "3.0")
    except (ImportError, ValueError) as error:
        raise InputError(f"GRC needs GTK 3 ({error}); on Debian, install gir1.2-gtk-3.0") from None


def shared_folder() -> Path | None:
    """`share/gnuradio` of the environment or prefix that this package was installed into."""
    folders = (parent / "share" / "gnuradio" for parent in Path(__file__).parents)
    return next((folder for folder in folders if (folder / BLOCKS / A_BLOCK).is_file()), None)
