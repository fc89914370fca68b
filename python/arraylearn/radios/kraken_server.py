"""A client of KrakenSDR's server, heimdall_daq_fw, which has a data port and a control port."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.kraken_format import HEADER_BYTES, FrameHeader, parse_header

DATA_PORT = 5000  # The control port is the next.
MESSAGE_BYTES = 128
MAX_FRAME_SAMPLES = 1 << 23  # the server's own limit
POLL_SECONDS = 0.25


class Download(NamedTuple):
    header: FrameHeader
    samples: Complexes  # [channels, count]
    connection: int  # counts them, since a server that has started again has lost its tuning


class Server:
    """Downloads each frame while the last is played, and connects again if the link breaks.

    Once it has been `timeout` seconds without a frame, it gives up with an OSError.
    """

    def __init__(self, address: str, timeout: float) -> None:
        self._host, self._port = _parse_address(address)
        self._timeout = timeout
        self._downloads: Queue[Download | Exception] = Queue(1)
        self._closed = Event()
        frames = self._frames()
        first = next(frames)
        self.first_header = first.header
        Thread(target=self._download, args=[chain([first], frames)], daemon=True).start()

    def next_frame(self) -> Download | None:
        with suppress(Empty):
            if isinstance(download := self._downloads.get(timeout=POLL_SECONDS), Exception):
                raise download
            return download
        return None

    def command(self, name: bytes, layout: str, *values: int) -> None:
        """The server answers once it has acted."""
        message = name + struct.pack(layout, *values)
        try:
            with socket.create_connection((self._host, self._port + 1), self._timeout) as link:
                link.sendall(message.ljust(MESSAGE_BYTES, b"\0"))
                if _receive(link, MESSAGE_BYTES)[:4].tobytes() != b"FNSD":
                    raise ConnectionError("the command was not acknowledged")
        except OSError as error:
            raise OSError(f"control port {self._port + 1}: {error.strerror or error}") from None

    def close(self) -> None:
        self._closed.set()

    def _download(self, frames: Iterator[Download]) -> None:
        try:
            for frame in frames:
                self._offer(frame)
        except (OSError, InputError) as error:
            self._offer(error)

    def _offer(self, download: Download | Exception) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._downloads.put(download, timeout=POLL_SECONDS)

    def _frames(self) -> Iterator[Download]:
        connection, deadline = 0, time.monotonic() + self._timeout
        while not self._closed.is_set():
            try:
                patience = max(deadline - time.monotonic(), POLL_SECONDS)
                with socket.create_connection((self._host, self._port), patience) as link:
                    link.sendall(b"streaming")
                    while not self._closed.is_set():
                        yield Download(*_read_frame(link), connection)
                        deadline = time.monotonic() + self._timeout
                        link.settimeout(self._timeout)
                        link.sendall(b"IQDownload")
            except OSError as error:
                if time.monotonic() >= deadline:
                    raise OSError(f"data port {self._port}: {error.strerror or error}") from None
                connection += 1
                time.sleep(POLL_SECONDS)


def _parse_address(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address.strip()}")
        if parts.hostname and not parts.path and parts.port != 65535:
            return parts.hostname, parts.port or DATA_PORT
    raise InputError(f"a KrakenSDR's `device` is its server's HOST or HOST:PORT, not {address!r}")


def _read_frame(link: socket.socket) -> tuple[FrameHeader, Complexes]:
    name = "what the server sent"
    header = parse_header(_receive(link, HEADER_BYTES).tobytes(), name)
    limits.check_count(header.num_samples, MAX_FRAME_SAMPLES, "samples in a frame", name)
    samples = np.frombuffer(_receive(link, header.payload_bytes), "<c8")
    return header, samples.reshape(header.num_channels, header.num_samples)


def _receive(link: socket.socket, count: int) -> memoryview:
    whole = rest = np.empty(count, np.uint8).data
    while rest:
        if not (received := link.recv_into(rest)):
            raise ConnectionError("the server closed the connection")
        rest = rest[received:]
    return whole
