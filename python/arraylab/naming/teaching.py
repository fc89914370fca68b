"""Learns the kinds that recordings' annotations name."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from arraylab.embedding.encoder import Described, SignalEncoder
from arraylab.embedding.recorded import box_of, describe_rows, unusable
from arraylab.errors import InputError
from arraylab.naming.classes import MAX_KINDS, MAX_NAME_LENGTH, is_name
from arraylab.naming.fitting import Lesson, learn
from arraylab.recording import Annotation, Recording
from arraylab.signals import GENERATOR, UNKNOWN, UNNAMED, label_key
from arraylab.wording import plural

MAX_EXAMPLES = 1000  # of a kind. More are thinned evenly.

Named = dict[str, list[tuple[int, Annotation]]]  # each with its recording's number


def teach(
    recordings: Sequence[Recording], encoder: SignalEncoder, note: Callable[[str], object]
) -> Lesson:
    named = _named(recordings)
    names = sorted(named, key=label_key)
    wanted: list[list[tuple[int, Annotation]]] = [[] for _ in recordings]
    for kind, name in enumerate(names):
        if (step := -(-len(named[name]) // MAX_EXAMPLES)) > 1:
            note(f"{name!r} has {len(named[name]):,} examples, of which one in {step} is used")
        for number, annotation in named[name][::step]:
            wanted[number].append((kind, annotation))

    parts, found, faults = [], [], Counter[tuple[int, str]]()
    for recording, annotations in zip(recordings, wanted, strict=True):
        boxes = []
        for kind, annotation in annotations:
            if fault := unusable(recording, annotation):
                faults[kind, fault] += 1
            else:
                boxes.append(box_of(annotation))
                found.append(kind)
        parts.append(describe_rows(recording, boxes, encoder))
    examples, kinds = Described.joined(parts), np.array(found, int)
    faults.update((kind, "holds no signal") for kind in kinds[examples.is_silent].tolist())
    examples, kinds = examples.pick(~examples.is_silent), kinds[~examples.is_silent]

    for kind in np.setdiff1d(range(len(names)), kinds):
        causes = " or ".join(fault for own, fault in faults if own == kind)
        raise InputError(f"the kind {names[kind]!r} has no usable example: each {causes}")
    for (kind, fault), count in sorted(faults.items()):
        note(f"left out {plural(count, 'example')} of {names[kind]!r}: each {fault}")
    makers = (each.fields.get("core:generator") for group in wanted for _, each in group)
    if count := sum(maker == GENERATOR for maker in makers):
        note(f"{plural(count, 'name')} came from model-labelled annotations; check them")
    return learn(names, examples, kinds, encoder)


def _named(recordings: Sequence[Recording]) -> Named:
    named: Named = {}
    spellings: dict[str, tuple[str, str]] = {}
    for number, recording in enumerate(recordings):
        for annotation in recording.annotations:
            name = annotation.fields.get("core:label")
            if name is None or (key := label_key(str(name))) in ("", UNNAMED, UNKNOWN):
                continue
            if not is_name(name):
                raise InputError(
                    f"{recording.name}: the core:label at sample {annotation.sample_start} is "
                    f"not text of up to {MAX_NAME_LENGTH} characters"
                )
            first, home = spellings.setdefault(key, (name, recording.name))
            if first != name:
                raise InputError(
                    f"the names {first!r} in {home} and {name!r} in {recording.name} differ only "
                    "in case, spaces or accents' encoding; spell them alike"
                )
            named.setdefault(name, []).append((number, annotation))
    where = recordings[0].name + " and the others" * (len(recordings) > 1)
    if not named:
        raise InputError(
            f"{where}: no annotation names a kind in its core:label; `arraylearn label` gives names"
        )
    if len(named) == 1:
        raise InputError(
            f"{where}: only one kind is named, {next(iter(named))!r}; teaching needs two or more, "
            "and `arraylearn search` finds more signals like one"
        )
    if len(named) > MAX_KINDS:
        raise InputError(f"{where}: {len(named):,} kinds are named; the limit is {MAX_KINDS}")
    return named
