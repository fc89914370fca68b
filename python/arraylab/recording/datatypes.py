"""SigMF's sample types, and WAV's 24-bit integers."""

import re
import reprlib
from dataclasses import dataclass

from arraylab.errors import InputError

_NAME = re.compile(r"([cr])(f32|f64|[iu](?:8|16|24|32))(?:_(le|be))?")


@dataclass(frozen=True)
class Datatype:
    name: str
    component: str  # such as "i16"
    is_complex: bool
    sample_bytes: int


def parse_datatype(name: object, what: str) -> Datatype:
    """Parse a type name; without a byte order it is little-endian."""
    match = _NAME.fullmatch(name.lower()) if isinstance(name, str) else None
    if not match:
        raise InputError(
            f"{what}: unknown datatype {reprlib.repr(name)}; "
            "use a SigMF name such as cf32_le, ci16_le, ci8 or cu8"
        )
    kind, component, order = match.groups("le")
    size = int(component[1:]) // 8
    return Datatype(
        name=f"{kind}{component}_{order}" if size > 1 else kind + component,
        component=component,
        is_complex=kind == "c",
        sample_bytes=2 * size if kind == "c" else size,
    )
