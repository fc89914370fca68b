"""A stand-in for KrakenSDR's server, on two loopback ports of its own."""

import socket
import struct
import time
from collections import deque
from contextlib import ExitStack, suppress
from threading import Thread

import numpy as np

from stand_ins import stamped_samples

RATE, START_MS = 2_400_000, 1_700_000_000_000
DATA, DUMMY, CALIBRATION = 0, 1, 3


class KrakenServer:
    """Sends frames in real time. Unless `samples` are given, they are stamped as stand-ins' are.

    `events` says what befalls the next frames: "unaligned", "dummy", "calibration", "lost",
    "stale" (still at the old tuning), "cut" (the link breaks mid-frame), "restart" or "die".
    """

    def __init__(self, samples=None, length=24_000, events=(), obeys=True):
        self.samples, self.length = samples, length if samples is None else samples.shape[1]
        self.events, self.obeys, self.commands = deque(events), obeys, []
        self.frequency, self.old_frequency, self.gain = 700_000_000, 700_000_000, 0
        self.index = self.tick = 0
        self._sockets = ExitStack()

    def __enter__(self):
        while True:
            data = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
            port = data.getsockname()[1]
            with suppress(OSError, OverflowError):
                control = self._sockets.enter_context(socket.create_server(("127.0.0.1", port + 1)))
                break
        self.address, self.is_alive = f"127.0.0.1:{port}", True
        for listener, serve in ((data, self._stream), (control, self._obey)):
            self._sockets.callback(listener.shutdown, socket.SHUT_RDWR)
            Thread(target=self._accept, args=(listener, serve), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_alive = False
        self._sockets.close()

    def _accept(self, listener, serve):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as link, suppress(ConnectionError):
                    if self.is_alive:
                        serve(link)

    def _obey(self, link):
        while message := link.recv(128, socket.MSG_WAITALL):
            values = struct.unpack_from("<Q" if message.startswith(b"FREQ") else "<5I", message, 4)
            self.commands.append((message[:4], *values))
            if message.startswith(b"GAIN"):
                self.gain = values[0]
            elif self.obeys:
                self.old_frequency, self.frequency = self.frequency, values[0]
                self.events.extendleft(["calibration", "unaligned", "dummy", "stale"])
            link.sendall(b"FNSD" + bytes(124))

    def _stream(self, link):
        expected = b"streaming"
        while link.recv(1024) == expected and self.is_alive:
            expected = b"IQDownload"
            while (event := self.events.popleft() if self.events else "") == "lost":
                self._frame(event)
            frame = self._frame(event)
            if event == "restart":
                self.frequency, self.gain, self.index = 700_000_000, 0, 0
            if event in ("cut", "restart", "die"):
                self.is_alive = event != "die"
                return link.sendall(frame[:5000])
            link.sendall(frame)

    def _frame(self, event):
        kind = {"dummy": DUMMY, "calibration": CALIBRATION}.get(event, DATA)
        span = self.length if kind == DATA else 2400  # whole milliseconds
        frequency = self.old_frequency if event == "stale" else self.frequency
        heard = None if event in ("unaligned", "calibration") else frequency
        rows = [
            stamped_samples(self.tick, span * (kind != DUMMY), port, heard) for port in range(5)
        ]
        payload = np.array(rows if self.samples is None or kind != DATA else self.samples, "<c8")
        time.sleep(span / RATE)
        self.tick, self.index = self.tick + span, self.index + 1
        header = bytearray(1024)
        struct.pack_into("<II16sII", header, 0, 0x2BF7B95A, kind, b"kraken5", 0, 5)
        struct.pack_into("<QQQI", header, 40, frequency, RATE, RATE, payload.shape[1])
        struct.pack_into("<QII", header, 72, START_MS + self.tick * 1000 // RATE, 0, self.index)
        struct.pack_into("<II5I", header, 100, 32, 0, *[self.gain] * 5)
        struct.pack_into("<4I", header, 236, 1, event != "unaligned", 6, kind == CALIBRATION)
        return bytes(header) + payload.tobytes()
