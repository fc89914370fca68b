"""Find, locate, name, extract and compress the signals that reach an antenna array.

Nothing here needs GNU Radio.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arraylab.api import detect, embed, extract, locate, novelty, plot, search, survey, teach
    from arraylab.bearings.recorded import direction_finder
    from arraylab.codec import compress
    from arraylab.emitters.description import Emitter
    from arraylab.errors import InputError
    from arraylab.recording import Recording, open_recording
    from arraylab.signals import Signal

# Each is loaded when it is first used, since the command imports this package too.
_HOMES = {
    "Emitter": "emitters.description",
    "InputError": "errors",
    "Recording": "recording",
    "Signal": "signals",
    "compress": "codec",
    "direction_finder": "bearings.recorded",
    "open_recording": "recording",
}
__all__ = [
    "Emitter",
    "InputError",
    "Recording",
    "Signal",
    "compress",
    "detect",
    "direction_finder",
    "embed",
    "extract",
    "locate",
    "novelty",
    "open_recording",
    "plot",
    "search",
    "survey",
    "teach",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'arraylab' has no attribute {name!r}")
    return getattr(import_module(f"arraylab.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
