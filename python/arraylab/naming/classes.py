"""Kinds of signal, each a mixture of prototypes, and the JSON file that keeps them."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arraylab.arrays import Floats, Integers
from arraylab.embedding.encoder import SHIPPED_ENCODER, Described, SignalEncoder, open_encoder
from arraylab.errors import InputError
from arraylab.files import new_file, reporting_os_errors
from arraylab.naming.kernels import PART_STARTS, POINT_SIZE, likeness, points_of
from arraylab.recording import limits
from arraylab.recording.storage import whole_file
from arraylab.signals import UNKNOWN

FORMAT, FORMAT_VERSION = "gr-arraylearn classes", 1
SHIPPED, SHIPPED_CLASSES = "shipped", SHIPPED_ENCODER.with_name("modulations.json")
MAX_BYTES, MAX_KINDS, MAX_NAME_LENGTH = 64 << 20, 256, 200
BATCH_PAIRS = 1 << 20  # of a signal and a prototype


class Prototypes(NamedTuple):
    kinds: Integers  # ascending, from 0, with none missing
    centres: Floats  # [prototypes, POINT_SIZE]
    spreads: Floats  # [prototypes, parts]
    shares: Floats  # of its own kind
    say: Floats  # [parts]

    def scores(self, points: Floats) -> Floats:
        """[points, kinds]: log likelihood ratios, against being unrelated to the kind."""
        firsts = np.flatnonzero(np.diff(self.kinds, prepend=-1))
        scores = np.empty((len(points), len(firsts)))
        for first in range(0, len(points), step := BATCH_PAIRS // len(self.kinds) + 1):
            each = likeness(points[first : first + step], self.centres, self.spreads, self.say)
            each += np.log(self.shares)
            peaks = np.maximum.reduceat(each, firsts, axis=1)
            totals = np.add.reduceat(np.exp(each - peaks[:, self.kinds]), firsts, axis=1)
            scores[first : first + step] = peaks + np.log(totals)
        return scores


class Verdict(NamedTuple):
    """From scores to kinds and probabilities."""

    threshold: float  # Under this score, a signal is unknown.
    temperature: float

    def __call__(self, scores: Floats) -> tuple[Integers, Floats]:
        """Each row's column, where one past the last means unknown, and its probability."""
        scores = np.column_stack([scores, np.full(len(scores), self.threshold)])
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / self.temperature)
        return scores.argmax(axis=1), 1 / odds.sum(axis=1)


@dataclass(frozen=True)
class Classes:
    """What `teach` learned. Pass it, or the file that `save` writes, as `classes`."""

    names: tuple[str, ...]
    prototypes: Prototypes
    verdict: Verdict
    encoder: SignalEncoder

    def name(self, signals: Described) -> list[tuple[str, float]]:
        """Each signal's label and its confidence."""
        kinds, chances = self.verdict(self.prototypes.scores(points_of(signals)))
        kinds[signals.is_silent], chances[signals.is_silent] = len(self.names), 0
        names = (*self.names, UNKNOWN)
        pairs = zip(kinds.tolist(), chances.round(3).tolist(), strict=True)
        return [(names[kind], chance) for kind, chance in pairs]

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """The file carries its encoder, unless that is the shipped one."""
        text = self.to_json(self.encoder.contents != SHIPPED_ENCODER.read_bytes())
        limits.check_count(len(text), MAX_BYTES, "bytes", path)
        with new_file(path, overwrite=overwrite) as partial:
            partial.write_bytes(text)

    def to_json(self, with_encoder: bool) -> bytes:
        document = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "names": self.names,
            "encoder_sha256": self.encoder.sha256,
            **self.verdict._asdict(),
            **{key: array.round(6).tolist() for key, array in self.prototypes._asdict().items()},
        }
        if with_encoder:
            document["encoder"] = base64.b64encode(self.encoder.contents).decode()
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def open_classes(
    source: Classes | str | Path, encoder: SignalEncoder | str | Path | None = None
) -> Classes:
    """From a file, or "shipped". An `encoder` must be the one that they were taught on."""
    if isinstance(source, Classes):
        if encoder:
            _require(source.encoder.sha256, open_encoder(encoder), "the classes")
        return source
    path = SHIPPED_CLASSES if str(source) == SHIPPED else Path(source)
    limits.check_count(whole_file(path).size, MAX_BYTES, "bytes", path)
    with reporting_os_errors(path, "read"):
        text = path.read_bytes()
    try:
        document = _document(text)
        names, prototypes, verdict = _parse(document)
        carried = base64.b64decode(document.get("encoder", ""), validate=True)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (ValueError, TypeError):
        raise InputError(f'{source}: its "encoder" is damaged') from None
    if carried and not encoder:
        encoder = SignalEncoder(f"the encoder in {source}", carried)
    encoder = open_encoder(encoder)
    _require(document.get("encoder_sha256"), encoder, source)
    return Classes(names, prototypes, verdict, encoder)


def _require(sha256: object, encoder: SignalEncoder, source: object) -> None:
    if sha256 != encoder.sha256:
        name = "the shipped one" if encoder.name == str(SHIPPED_ENCODER) else encoder.name
        raise InputError(f"{source}: made for another encoder than {name}; teach the kinds again")


def _document(text: bytes) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("is not a file of classes, or is cut off; `arraylearn teach` makes one")
    version = limits.whole_number(document.get("format_version"), "its format version", 1)
    if version > FORMAT_VERSION:
        raise InputError(
            f"its format version is {version}, and this release reads up to {FORMAT_VERSION}; "
            "update gr-arraylearn"
        )
    return document


def _parse(document: dict[str, Any]) -> tuple[tuple[str, ...], Prototypes, Verdict]:
    def numbers(key: str, shape: tuple[int, ...], low: float = -1e4) -> Floats:
        try:
            values = np.array(document[key], float)
            if values.shape == shape and ((values >= low) & (values <= 1e4)).all():
                return values
        except (KeyError, ValueError, TypeError, OverflowError):
            pass
        raise InputError(f'its "{key}" is missing or damaged')

    names, kinds, parts = document.get("names"), document.get("kinds"), len(PART_STARTS)
    if not (isinstance(names, list) and 0 < len(names) <= MAX_KINDS and all(map(is_name, names))):
        raise InputError('its "names" is missing or damaged')
    count = len(kinds) if isinstance(kinds, list) else 0
    kinds = numbers("kinds", (count,))
    if not np.array_equal(np.unique(kinds), range(len(names))) or (np.diff(kinds) < 0).any():
        raise InputError('its "kinds" do not match its "names"')
    prototypes = Prototypes(
        kinds.astype(int),
        numbers("centres", (count, POINT_SIZE)),
        numbers("spreads", (count, parts), 1e-6),
        numbers("shares", (count,), 1e-6),
        numbers("say", (parts,), 0),
    )
    verdict = Verdict(float(numbers("threshold", ())), float(numbers("temperature", (), 1e-3)))
    return tuple(names), prototypes, verdict


def is_name(name: object) -> bool:
    """JSON can hold half of a surrogate pair, which no message or terminal could."""
    return (
        isinstance(name, str)
        and 0 < len(name) <= MAX_NAME_LENGTH
        and not any("\ud800" <= character <= "\udfff" for character in name)
    )
