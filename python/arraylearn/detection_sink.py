"""Writes detections as JSON Lines."""

import errno
import json
import os
from functools import partial
from pathlib import Path

import pmt
from gnuradio import gr

from arraylab.errors import InputError
from arraylab.files import GrowingOutput, reporting_os_errors

from .messages import read_fields
from .scheduler import lifetimes, message_sink

STANDARD_OUTPUT = "-"


class detection_sink(message_sink):
    """One line for each message on `signals`, with all of its fields.

    Each line is written whole and at once, so the file can be followed as it grows. With
    `overwrite`, an earlier file is replaced once the flowgraph stops without a failure.
    """

    def __init__(self, path: str | Path = STANDARD_OUTPUT, overwrite: bool = False) -> None:
        self._output = None
        if str(path) != STANDARD_OUTPUT:
            self._output = GrowingOutput(Path(path), overwrite)
        self._run_failed = lifetimes.watch_for_failure()
        super().__init__(
            "signals", _line, partial(_append, self._output) if self._output else _print
        )

    def start(self) -> bool:
        if self._output:
            self.failure.attempt(self._output.open)
        return super().start()

    def _drain(self) -> None:
        super()._drain()
        if self._output:
            try:
                self._output.finish(not self._run_failed(), gr.logger(self.alias()).warn)
            except InputError as error:
                self.fail(error)


def _append(output: GrowingOutput, line: str) -> None:
    file = output.open()
    with reporting_os_errors(output.place, "write"):
        end = file.tell()
        if file.write(line.encode()) < len(line):
            file.truncate(end)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _print(line: str) -> None:
    with reporting_os_errors(Path("standard output"), "write"):
        print(line, end="", flush=True)


def _line(message: pmt.pmt_base) -> str:
    fields = read_fields(message)
    if "embedding" in fields:
        fields["embedding"] = fields["embedding"].astype(float).round(6).tolist()
    return json.dumps(fields) + "\n"
