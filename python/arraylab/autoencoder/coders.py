"""Runs the halves of a trained autoencoder over a continuous stream."""

import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from arraylab.arrays import Complexes, Floats
from arraylab.autoencoder.modulations import CONSTELLATIONS
from arraylab.errors import InputError
from arraylab.model import CPU, Runner
from arraylab.model_card import DECODE, ENCODE, CodeCard

SHIPPED = Path(__file__).with_name("models")
BATCH_SAMPLES = 3 << 14  # Larger batches only spill out of the cache.
USUAL_THREADS, MAX_THREADS = 2, 16

Bytes = NDArray[np.uint8]


def planes(windows: Complexes) -> Floats:
    """[batch, samples] -> [batch, I and Q, samples]"""
    return np.stack([windows.real, windows.imag], axis=1).astype(np.float32, copy=False)


def model_file(model: str | Path, half: str) -> Path:
    """`model` is a run folder, the ONNX file itself or, failing those, a shipped model's name."""
    if model in CONSTELLATIONS and not Path(model, f"{half}.onnx").exists():
        return SHIPPED / model / f"{half}.onnx"
    if not Path(model).exists():
        raise InputError(
            f"{model}: no such run folder or model; those shipped are {', '.join(CONSTELLATIONS)}"
        )
    return Path(model) / f"{half}.onnx" if Path(model).is_dir() else Path(model)


class _Half:
    """A packet is the fewest frames whose bits are a whole number of bytes."""

    def __init__(self, path: Path, task: str, provider: str) -> None:
        self.runner = Runner(path, provider)
        self.card = card = CodeCard.from_metadata(self.runner.metadata, str(path), task)
        code, taken, made = [card.bits], [2, card.window], [2, card.hop + card.overlap]
        expected = [taken, code] if task == ENCODE else [code, made]
        lengths_fit = min(card.bits, card.context + 1) > 0 and 0 <= card.overlap < card.hop
        if not lengths_fit or self.runner.declared_shapes() != expected:
            raise InputError(f"{path}: its tensors are not those that its metadata describes")
        self.packet_frames = 8 // math.gcd(8, card.bits)
        self.packet_bytes = self.packet_frames * card.bits // 8
        self.packet_samples = self.packet_frames * card.hop
        self.batch_samples = max(BATCH_SAMPLES // self.packet_samples, 1) * self.packet_samples


class Encoder(_Half):
    def __init__(
        self, model: str | Path, provider: str = CPU, threads: int = USUAL_THREADS
    ) -> None:
        """Its threads take a batch each, so they work only when there are several."""
        if not 1 <= threads <= MAX_THREADS:
            raise InputError(f"an encoder takes 1 to {MAX_THREADS} threads, not {threads}")
        super().__init__(model_file(model, "encoder"), ENCODE, provider)
        self._waiting = self._lead_in = np.zeros(self.card.context, np.complex64)
        self._pool = ThreadPoolExecutor(threads)

    def encode(self, samples: Complexes, ending: bool = False) -> Bytes:
        """The packets that these samples complete. The rest wait, unless the stream is ending."""
        card, size, batch = self.card, self.packet_samples, self.batch_samples
        ahead, left = card.window - card.hop, len(self._waiting) - card.context + len(samples)
        silence = np.zeros(ending * (-left % size + ahead - card.context), np.complex64)
        stream = self._waiting, samples, silence
        done = max(sum(map(len, stream)) - ahead, 0) // size * size

        def code(start: int) -> Bytes:
            part = _joined(stream, start, min(start + batch, done) + ahead)
            (bits,) = self.runner.run(planes(sliding_window_view(part, card.window)[:: card.hop]))
            return np.packbits(bits > 0)

        codes = list((self._pool.map if done > batch else map)(code, range(0, done, batch)))
        self._waiting = self._lead_in if ending else _joined(stream, done, sys.maxsize)
        return np.concatenate(codes) if codes else np.zeros(0, np.uint8)


def _joined(pieces: Sequence[Complexes], start: int, stop: int) -> Complexes:
    """A slice of the pieces laid end to end, which copies no more than itself."""
    firsts = accumulate(map(len, pieces), initial=0)
    parts = [
        p[max(start - first, 0) : max(stop - first, 0)]
        for p, first in zip(pieces, firsts, strict=False)
    ]
    return np.concatenate(parts, dtype=np.complex64)


class Decoder(_Half):
    def __init__(self, model: str | Path, provider: str = CPU) -> None:
        super().__init__(model_file(model, "decoder"), DECODE, provider)
        self.restart()

    def restart(self) -> None:
        self._tail = np.zeros((2, self.card.overlap), np.float32)

    def decode(self, packets: Bytes) -> Complexes:
        """Whole packets to samples, which line up with those that the encoder was given."""
        card, batch = self.card, self.batch_samples // self.card.hop
        if len(packets) % self.packet_bytes:
            raise InputError(f"{len(packets)} bytes are not whole packets of {self.packet_bytes}")
        bits = np.unpackbits(packets).reshape(-1, card.bits)
        samples = np.empty((len(bits), card.hop), np.complex64)
        for start in range(0, len(bits), batch):
            (frames,) = self.runner.run(bits[start : start + batch].astype(np.float32))
            frames[0, :, : card.overlap] += self._tail
            frames[1:, :, : card.overlap] += frames[:-1, :, card.hop :]
            self._tail = frames[-1, :, card.hop :]
            part = samples[start : start + batch]
            part.real, part.imag = frames[:, 0, : card.hop], frames[:, 1, : card.hop]
        return samples.ravel()


class Autoencoder:
    """Both halves of one run."""

    def __init__(self, run: str | Path) -> None:
        if Path(run).name in ("encoder.onnx", "decoder.onnx"):
            run = Path(run).absolute().parent
        self.encoder, self.decoder = Encoder(run), Decoder(run)
        self.card = self.encoder.card
        require_pair(self.card.pair, self.decoder)

    def __call__(self, samples: Complexes) -> Complexes:
        """What is left of one stream after a trip through the bytes."""
        self.decoder.restart()
        packets = self.encoder.encode(samples, ending=True)
        return self.decoder.decode(packets)[: len(samples)]


def require_pair(pair: int, decoder: Decoder) -> None:
    if pair != decoder.card.pair:
        raise InputError(
            f"{decoder.runner.name}: from another training run ({decoder.card.pair:08x}) than the "
            f"encoder ({pair:08x}); use the two halves of one run"
        )
