"""The error that the command reports without a traceback."""


class InputError(Exception):
    """Bad user input: one line naming the file, the cause and, where there is one, the fix."""

    def __str__(self) -> str:
        # File names and quoted metadata may hold line breaks.
        return " ".join(super().__str__().splitlines())
