"""The radio autoencoder's two halves: samples to packed bytes, and back."""

import struct
from pathlib import Path

import numpy as np
from gnuradio import gr

from arraylab.arrays import Complexes
from arraylab.autoencoder.coders import USUAL_THREADS, Bytes, Decoder, Encoder, require_pair
from arraylab.errors import InputError
from arraylab.model import CPU

from .scheduler import Items, guarded_block, items_left

HEADER = struct.Struct(">3sBI")  # the magic, the version and the training run; padded to a packet
MAGIC, FORMAT_VERSION = b"ALC", 1
BUFFERED_BATCHES = 4


class radio_encoder(guarded_block):
    """`model` is a shipped model's name, a run folder or its encoder.onnx.

    With `header`, the first packet names the training run, and the decoder refuses another's.
    """

    def __init__(
        self,
        model: str | Path = "qpsk",
        header: bool = True,
        provider: str = CPU,
        threads: int = USUAL_THREADS,
    ) -> None:
        self._coder = coder = Encoder(model, provider, threads)
        self._most_samples = BUFFERED_BATCHES * threads * coder.batch_samples
        super().__init__([np.complex64], [np.uint8])
        self._header_due = header
        self._last: Bytes = np.zeros(0, np.uint8)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_output_multiple(coder.packet_bytes)
        # The scheduler sizes the buffer upstream by this. The usual one holds too few frames to
        # be worth a call of the model.
        self.set_relative_rate(coder.packet_bytes / self._most_samples)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # One sample stays unread until the stream ends, which earns a call in which to finish it.
        return [1 if items_left(self.gateway) == 1 else 2]

    def general_work(self, input_items: Items, output_items: Items) -> int:
        (samples,), (out,), coder = input_items, output_items, self._coder
        if self._header_due:
            self._header_due = False
            header = HEADER.pack(MAGIC, FORMAT_VERSION, coder.card.pair)
            packets = np.frombuffer(header.ljust(coder.packet_bytes, b"\0"), np.uint8)
        elif len(samples) > 1:
            room = len(out) // coder.packet_bytes * coder.packet_samples
            count = min(len(samples) - 1, room, self._most_samples)
            packets = coder.encode(samples[:count])
            self.consume_each(count)
        else:
            packets = self._next_of_last_packets(samples, len(out))
        out[: len(packets)] = packets
        return len(packets)

    def _next_of_last_packets(self, last_sample: Complexes, room: int) -> Bytes:
        if not len(self._last):
            self._last = self._coder.encode(last_sample, ending=True)
        packets, self._last = self._last[:room], self._last[room:]
        self.consume_each(0 if len(self._last) else 1)
        return packets


class radio_decoder(guarded_block):
    """`model` is a shipped model's name, a run folder or its decoder.onnx."""

    def __init__(
        self, model: str | Path = "qpsk", header: bool = True, provider: str = CPU
    ) -> None:
        self._coder = coder = Decoder(model, provider)
        super().__init__([np.uint8], [np.complex64])
        self._header_due = header
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_output_multiple(coder.packet_samples)
        self.set_min_output_buffer(0, BUFFERED_BATCHES * coder.batch_samples)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._coder.packet_bytes]

    def general_work(self, input_items: Items, output_items: Items) -> int:
        (given,), (out,), coder = input_items, output_items, self._coder
        if self._header_due:
            self._check_header(given[: HEADER.size].tobytes())
            self._header_due = False
            self.consume_each(coder.packet_bytes)
            return 0
        room = min(len(out), coder.batch_samples) // coder.packet_samples
        count = min(len(given) // coder.packet_bytes, room) * coder.packet_bytes
        samples = coder.decode(given[:count])
        out[: len(samples)] = samples
        self.consume_each(count)
        return len(samples)

    def _check_header(self, header: bytes) -> None:
        magic, version, pair = HEADER.unpack(header)
        if magic != MAGIC:
            raise InputError(
                "the bytes do not start with a Radio Encoder's header; "
                "to join a stream partway, turn the header off in both blocks"
            )
        if version > FORMAT_VERSION:
            raise InputError("the bytes were made by a newer release; upgrade gr-arraylearn")
        require_pair(pair, self._coder)
