"""From each recording's rows to a survey's signals and emitters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.emitters.bursts import Bursts, Columns, concatenated, split_by, taken
from arraylab.emitters.description import Emitter, describe_all, listing_order
from arraylab.emitters.grouping import group
from arraylab.emitters.phases import with_one_phase
from arraylab.emitters.profiles import Profiles, profiles_of
from arraylab.recording import Recording
from arraylab.signals import Signal
from arraylab.surveying.coverage import (
    Span,
    Stretches,
    Tunings,
    array_name,
    declared_turns,
    stretches_of,
)


class Change(NamedTuple):
    """A difference from a baseline.

    Attributes:
        change: "new", "gone", "moved", or "uncharted" for one in a band that the baseline lacks.
        now: The emitter in this survey, if it is there.
        before: The emitter in the baseline, if it is there.
    """

    change: Literal["new", "moved", "gone", "uncharted"]
    now: Emitter | None
    before: Emitter | None

    @property
    def emitter(self) -> Emitter:
        """As it was last heard."""
        emitter = self.now or self.before
        assert emitter
        return emitter


class Array(NamedTuple):
    """All that a later survey needs of one array's findings."""

    name: str
    tunings: Tunings
    emitters: list[Emitter]
    profiles: Profiles  # one for each of them


class Places(NamedTuple):
    """Where each row lies in the whole survey."""

    stretch: Integers
    start: Floats  # on the survey's clock
    length: Floats


@dataclass
class Survey:
    """What `arraylearn survey` found.

    Attributes:
        signals: The columns of `signals.csv`, as arrays. `pandas.DataFrame` takes them.
        emitters: The rows of `emitters.csv`.
        changes: The differences from the baseline; None without one.
        problems: One line for each recording that could not be read, or not all of it.
        notes: Anything else that a reader should know.
    """

    signals: Columns
    emitters: list[Emitter]
    recordings: Sequence[Recording]
    stretches: Stretches
    places: Places
    vectors: list[Complexes]  # each recording's rows' steering vectors
    arrays: list[Array]
    resumed: int = 0  # pieces that an earlier run had scanned
    changes: list[Change] | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def vector_of(self, row: int) -> Complexes:
        recording = self.stretches.recording[self.places.stretch[row]]
        return self.vectors[recording][row - sum(map(len, self.vectors[:recording]))]

    def __repr__(self) -> str:
        return f"<Survey of {len(self.places.start)} signals from {len(self.emitters)} emitters>"


def assemble(
    recordings: Sequence[Recording], tables: Sequence[Columns], missed: Sequence[Sequence[Span]]
) -> Survey:
    """`tables` are the recordings' rows, and `missed` their spans that could not be scanned."""
    stretches = stretches_of(recordings, missed)
    places = _places(stretches, tables)
    owners = stretches.recording[places.stretch]
    signals = concatenated([{name: table[name] for name in Signal._fields} for table in tables])
    signals["recording"] = np.array([each.name for each in recordings], object)[owners]
    signals["emitter"] = np.zeros(len(owners), int)
    vectors = [table["vector"] for table in tables]
    survey = Survey(_filled(signals), [], recordings, stretches, places, vectors, [])

    members: dict[str, list[int]] = {}
    for number, recording in enumerate(recordings):
        members.setdefault(array_name(recording), []).append(number)
    found: list[Emitter] = []
    for name, own in members.items():
        rows = np.flatnonzero(np.isin(owners, own))
        order = np.argsort(places.start[rows], kind="stable")
        table = taken(concatenated([tables[each] for each in own]), order)
        array, groups = _array(survey, name, stretches.tunings(own), rows[order], table)
        signals["emitter"][rows[order]] = len(found) + groups
        survey.arrays.append(array)
        found += array.emitters

    numbers = np.argsort(sorted(range(len(found)), key=lambda n: listing_order(found[n]))) + 1
    signals["emitter"][:] = numbers[signals["emitter"]]
    unused = iter(numbers.tolist())
    for array in survey.arrays:
        array.emitters[:] = [each._replace(emitter=next(unused)) for each in array.emitters]
    survey.emitters = sorted(each for array in survey.arrays for each in array.emitters)
    return survey


def _array(
    survey: Survey, name: str, tunings: Tunings, rows: Integers, table: Columns
) -> tuple[Array, Integers]:
    """From its rows, in order of start. Also gives each one's place among its emitters."""
    stretches, number = survey.stretches, len(survey.arrays) + 1
    places = survey.places
    stretch, start, length = places.stretch[rows], places.start[rows], places.length[rows]
    for at, first, count in zip(
        *np.unique(stretch, return_index=True, return_counts=True), strict=True
    ):
        recording = survey.recordings[stretches.recording[at]]
        table["vector"][first : first + count] *= declared_turns(
            recording, stretches.sample_start[at]
        )
    bursts = Bursts.of(table, start, length, stretches.run[stretch], stretches.gain[stretch])
    max_hop = 2 * np.max(tunings.upper - tunings.lower)
    groups = group(bursts, max_hop)
    if turned := with_one_phase(bursts, groups, stretches.session[stretch]):
        bursts, groups = turned, group(turned, max_hop)
        survey.notes.append(
            f"the phases of array {number} changed between recordings or tunings; "
            "its emitters are grouped with that allowed for"
        )
    profiles = profiles_of(bursts, groups)
    emitters = describe_all(bursts, table, groups, profiles, tunings.watched)
    return Array(
        name, tunings, [each._replace(array=number) for each in emitters], profiles
    ), groups


def _places(stretches: Stretches, tables: Sequence[Columns]) -> Places:
    parts = []
    for own, table in zip(split_by(stretches.recording), tables, strict=True):
        after = np.searchsorted(stretches.sample_start[own], table["sample_start"], "right")
        stretch = own[np.maximum(after - 1, 0)]
        elapsed, rate = (
            table["sample_start"] - stretches.sample_start[stretch],
            stretches.rate[stretch],
        )
        parts.append(
            (stretch, stretches.clock[stretch] + elapsed / rate, table["sample_count"] / rate)
        )
    return Places(*map(np.concatenate, zip(*parts, strict=True)))


def _filled(signals: Columns) -> Columns:
    """As in JSON, there are no bearings or labels unless some row has one."""
    absent = {
        "azimuth": np.isnan(signals["azimuth_deg"]).all(),
        "label": np.isnan(signals["label_confidence"]).all(),
    }
    return {
        name: column for name, column in signals.items() if not absent.get(name.partition("_")[0])
    }
