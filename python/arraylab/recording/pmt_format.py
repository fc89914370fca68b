"""GNU Radio's PMT serialisation, read without GNU Radio."""

import struct
from typing import Any

_CONSTANTS = {0x00: True, 0x01: False, 0x06: None}
_NUMBERS = {
    0x03: struct.Struct(">i"),
    0x04: struct.Struct(">d"),
    0x0B: struct.Struct(">Q"),
    0x0D: struct.Struct(">q"),
}
_SYMBOL, _COMPLEX, _UNIFORM_VECTOR = 0x02, 0x05, 0x0A
_PAIRS = (0x07, 0x09)  # a dictionary is a list of pairs; newer versions mark its links 0x09
_SEQUENCES = (0x08, 0x0C)
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def parse_dict(data: bytes, position: int = 0) -> tuple[dict[Any, Any], int]:
    """Return the dictionary at `position` and its end. Raises ValueError if it is broken."""
    entries = {}
    try:
        while data[position] in _PAIRS:
            (key, value), position = _parse(data, position + 1)
            entries[key] = value
        tail, position = _parse(data, position)
    except (IndexError, TypeError, RecursionError, struct.error) as error:
        raise ValueError("broken PMT") from error
    if tail is not None:
        raise ValueError("not a PMT dictionary")
    return entries, position


def _parse(data: bytes, position: int) -> tuple[Any, int]:
    tag = data[position]
    position += 1
    if tag in _CONSTANTS:
        return _CONSTANTS[tag], position
    if tag in _NUMBERS:
        return _NUMBERS[tag].unpack_from(data, position)[0], position + _NUMBERS[tag].size
    if tag == _SYMBOL:
        end = position + 2 + struct.unpack_from(">H", data, position)[0]
        return data[position + 2 : end].decode(errors="replace"), end
    if tag == _COMPLEX:
        return complex(*struct.unpack_from(">dd", data, position)), position + 16
    if tag == _UNIFORM_VECTOR:  # no header field that we use is one, so it stays as bytes
        element, count, padding = struct.unpack_from(">BIB", data, position)
        start = position + 6 + padding
        end = start + count * _ELEMENT_BYTES[element & 0x7F]
        return data[start:end], end
    if tag in _PAIRS:
        count = 2
    elif tag in _SEQUENCES:
        (count,) = struct.unpack_from(">I", data, position)
        position += 4
    else:
        raise ValueError(f"unknown PMT tag {tag}")
    items = []
    for _ in range(count):
        item, position = _parse(data, position)
        items.append(item)
    return tuple(items), position
