"""Phrases that the library and the command share."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_dropped_frames(count: int) -> str:
    return f"{plural(count, 'frame')} held non-finite samples (NaN or infinity); skipped"
