"""Unsaved edits, kept on disk as they are made, so that a crash loses none.

It is JSON Lines: a header, then for each edit the annotations that it removed and added.
"""

import fcntl
import io
import json
import os
from contextlib import suppress
from pathlib import Path

from arraylab.errors import InputError
from arraylab.files import reporting_os_errors
from arraylab.labelling.home import Home
from arraylab.labelling.sheet import Change, Entry
from arraylab.recording import limits
from arraylab.recording.metadata import identity

FORMAT_VERSION = 1


def journal_path(home: Home) -> Path:
    return home.metas[0].with_name(f".{home.metas[0].stem}.unsaved")


class Journal:
    """Its lock also keeps a second window off the recording."""

    def __init__(self, home: Home) -> None:
        self.path, self._home = journal_path(home), home
        self._header = {
            "format_version": FORMAT_VERSION,
            "fingerprint": home.fingerprint,
            "files": len(home.metas),
        }
        self._waiting = bytearray()  # what a full disk has not yet taken
        with reporting_os_errors(self.path, "write"):
            flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
            self._file = io.FileIO(os.open(self.path, flags, 0o666), "r+")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._file.close()
                raise InputError(f"{home.recording.name}: is open in another window") from None

    def recover(self) -> Change:
        """The net effect of what an earlier run left. A crash may have torn its last line."""
        with reporting_os_errors(self.path, "read"):
            *lines, _ = self._file.readall().split(b"\n")
            self._file.truncate(sum(len(line) + 1 for line in lines) if lines[1:] else 0)
        try:
            return self._net_change(lines) if lines[1:] else Change([], [])
        except (ValueError, TypeError, KeyError, RecursionError, InputError) as error:
            self._file.close()
            cause = error if isinstance(error, InputError) else "it is damaged"
            raise InputError(
                f"{self.path}: its unsaved labels cannot be restored, as {cause}; move it away"
            ) from None

    def append(self, change: Change) -> None:
        is_first = not (self._waiting or self._file.seek(0, os.SEEK_END))
        for line in [self._header] * is_first + [change._asdict()]:
            self._waiting += json.dumps(line).encode() + b"\n"
        with reporting_os_errors(self.path, "write"):
            while self._waiting:
                del self._waiting[: self._file.write(self._waiting)]
            os.fsync(self._file.fileno())

    def clear(self) -> None:
        self._waiting.clear()
        with reporting_os_errors(self.path, "write"):
            self._file.truncate(0)

    def close(self, keep: bool = False) -> None:
        if not (keep or self._file.closed):
            with suppress(OSError):
                self.path.unlink()
        self._file.close()

    def _net_change(self, lines: list[bytes]) -> Change:
        header = json.loads(lines[0])
        if header["format_version"] != FORMAT_VERSION:
            raise InputError("a newer gr-arraylearn wrote it")
        if header != self._header:
            raise InputError("they are for other samples, or another set of files")
        removed: dict[tuple[str, int], Entry] = {}
        added: dict[tuple[str, int], Entry] = {}
        for edit in map(json.loads, lines[1:]):
            for side, own, opposite in (("removed", removed, added), ("added", added, removed)):
                for entry in map(self._checked, edit[side]):
                    key = identity(entry.fields), entry.stream
                    # Whatever was removed stays listed: a save may have ended before a crash.
                    opposite.pop(key, None)
                    own[key] = entry
        return Change(list(removed.values()), list(added.values()))

    def _checked(self, pair: list[object]) -> Entry:
        fields, stream = pair
        if not isinstance(fields, dict):
            raise TypeError
        limits.whole_number(fields["core:sample_start"], "a start")
        limits.whole_number(fields.get("core:sample_count") or 0, "a count")
        for edge in ("lower", "upper"):
            limits.number(fields.get(f"core:freq_{edge}_edge") or 0, "an edge")
        return Entry(fields, limits.whole_number(stream, "a file", 0, len(self._home.metas) - 1))
