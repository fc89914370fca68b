"""The error that the command reports without a traceback."""

import re
from collections.abc import Mapping


class InputError(Exception):
    """Bad user input: one line naming the file, the cause and, where there is one, the fix.

    Errors and notes name a parameter in backticks, as in "pass `sample_rate`".
    """

    def __str__(self) -> str:
        # File names and quoted metadata may hold line breaks.
        return " ".join(super().__str__().splitlines())


def with_flags(message: str, flags: Mapping[str, str]) -> str:
    """Reword a message for a command, given the flag that sets each parameter."""
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)
