"""Grouping, description and comparison, on rows that need no detector."""

import json
from pathlib import Path

import numpy as np
import pytest

from arraylab.emitters.bursts import to_columns
from arraylab.emitters.profiles import Profiles
from arraylab.errors import InputError
from arraylab.recording import open_recording
from arraylab.signals import Signal
from arraylab.surveying.baseline import compare
from arraylab.surveying.findings import assemble
from arraylab.surveying.stored import read_arrays
from command import write_recording
from flowgraphs import noise
from plane_waves import circle

SAMPLES, CENTRE = 100_000, 100e6  # at 1 MS/s
STORED = Path(__file__).with_name("formats") / "survey-1.json"


def sent(starts, length, offsets, azimuth, width=20e3, label=None):
    """Rows, each with the bearing that it came from."""
    centres, named = CENTRE + np.resize(offsets, len(starts)), {"label_confidence": label and 1}
    return [
        (
            Signal(
                int(at), length, hz - width / 2, hz + width / 2, 0.9, 20, -30, label=label, **named
            ),
            azimuth,
        )
        for at, hz in zip(starts, centres, strict=True)
    ]


def table(rows, phases=1):
    rng = np.random.default_rng(len(rows))
    vectors = np.array([circle().response(azimuth, np.zeros(1))[:, 0] for _, azimuth in rows])
    vectors = vectors * phases / 2 + 0.01 * noise(len(rows), len(rows), 4)
    columns = to_columns([signal for signal, _ in rows])
    columns["power_dbfs"] += rng.normal(0, 0.2, len(rows))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return columns | {
        "vector": vectors.astype(np.complex64),
        "variance": np.full(len(rows), 1e-4),
        "embedding": np.zeros((len(rows), 0)),
    }


@pytest.fixture
def survey(tmp_path):
    """Of one recording for each table. `hardware` names their arrays."""

    def run(*tables, hardware="aaaa"):
        recordings = []
        for name, rows in zip(hardware, tables, strict=False):
            meta = write_recording(tmp_path / name, np.ones((rows["vector"].shape[1], SAMPLES)))
            document = json.loads(meta.read_text())
            document["global"]["core:hw"] = name
            meta.write_text(json.dumps(document))
            recordings.append(open_recording(meta))
        return assemble(recordings, tables, [[]] * len(tables))

    return run


def town(azimuths=(0, 70, 150, -100)):
    return [
        row
        for number, azimuth in enumerate(azimuths)
        for row in sent(range(0, SAMPLES - 900, 4000 + 700 * number), 800, number * 1e5, azimuth)
    ]


def test_hoppers_that_look_alike_are_told_apart_by_direction(survey):
    rng, starts = np.random.default_rng(0), np.arange(0, SAMPLES - 2000, 2000)
    hops = rng.integers(-8, 8, (2, len(starts))) * 30e3
    found = survey(table(sent(starts, 600, hops[0], 10) + sent(starts + 900, 600, hops[1], 80)))
    first, second = np.split(found.signals["emitter"], 2)
    assert len({*first}) == len({*second}) == 1
    assert [(each.kind, each.interval_s) for each in found.emitters] == [
        ("hopper", pytest.approx(2e-3))
    ] * 2


@pytest.mark.parametrize(("apart", "kinds"), [(0, ["hopper"]), (8, ["periodic"] * 4)])
def test_a_short_cycle_is_a_hopper_only_if_it_comes_from_one_place(survey, apart, kinds):
    slots = (sent(range(1000 * n, 96_000, 4000), 900, n * 5e4, n * apart) for n in range(4))
    found = survey(table([row for slot in slots for row in slot]))
    assert [each.kind for each in found.emitters] == kinds


def test_waveforms_part_two_that_are_otherwise_alike(survey):
    starts = np.sort(np.random.default_rng(0).choice(99, 40, replace=False)) * 1000
    rows = table(sent(starts[::2], 500, 0, 10) + sent(starts[1::2], 500, 0, 10))
    rows["vector"] = np.ones((40, 1), complex)
    rows["power_dbfs"] += np.random.default_rng(0).uniform(-2, 2, 40)  # It fades.
    assert [each.bursts for each in survey(rows).emitters] == [40]
    found = survey(rows | {"embedding": np.eye(2, dtype=np.float16).repeat(20, axis=0)})
    assert [len({*half}) for half in np.split(found.signals["emitter"], 2)] == [1, 1]
    assert len(found.emitters) == 2


@pytest.mark.parametrize(("unheard", "hidden"), [(range(12, 18), 6), (range(30, 36), 0)])
def test_airtime_counts_bursts_that_were_covered_but_not_those_left_out(survey, unheard, hidden):
    starts = np.delete(np.arange(50) * 2000, unheard)
    wide = sent([23_000], 12_500, 0, 90, width=400e3)
    found = survey(table(sent(starts, 500, 0, 10) + wide))
    (beacon,) = (each for each in found.emitters if each.regular)
    assert (beacon.hidden_bursts, beacon.interval_s) == (hidden, pytest.approx(2e-3))
    assert beacon.airtime_s == pytest.approx((44 + hidden) * 500e-6)


def test_different_arrays_are_not_grouped_by_direction(survey):
    assert len(survey(table(town()), table(town())).emitters) == 4
    found = survey(table(town()), table(town()), hardware="ab")
    assert sorted(each.array for each in found.emitters) == [1] * 4 + [2] * 4


def test_a_restart_s_new_phases_make_no_new_emitters(survey):
    before, after = table(town()), table(town(), np.exp([0, 2j, -1j, 0.7j]))
    assert len(survey(before, after).emitters) == 4
    assert compare(survey(after).arrays, survey(before).arrays, notes := []) == []
    assert "phases" in notes[0]


def test_the_parts_of_a_known_hopper_are_not_new_but_a_second_hopper_is(survey):
    starts, hops = np.arange(48) * 2000, np.random.default_rng(0).integers(8, size=48) * 3e4
    rows = sent(starts, 600, hops, 10)
    known = survey(table(rows)).arrays
    lower, upper = (
        survey(table(sent(starts[own], 600, hops[own], 10))).arrays[0]
        for own in (hops < 1e5, hops > 1e5)
    )
    profiles = Profiles(*map(np.concatenate, zip(lower.profiles, upper.profiles, strict=True)))
    split = lower._replace(emitters=lower.emitters + upper.emitters, profiles=profiles)
    assert compare([split], known, []) == []
    both = survey(table(rows + sent(starts + 300, 600, hops[::-1], 30)))
    assert [each.change for each in compare(both.arrays, known, [])] == ["new"]


def test_a_stored_survey_is_still_a_baseline(survey):
    changes = compare(survey(table(town((0, 70, 110)))).arrays, read_arrays(STORED), [])
    assert [each.change for each in changes] == ["moved", "gone"]
    assert [each.emitter.centre for each in changes] == [CENTRE + 2e5, CENTRE + 3e5]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 99', "update gr-arraylearn"),
        ('"antennas": 4', '"antennas": 3', "damaged"),
        ('"profiles"', '"other"', "lacks 'profiles'"),
        ("{", "", "damaged"),
    ],
)
def test_a_bad_baseline_is_refused(tmp_path, old, new, cause):
    (tmp_path / "survey.json").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_arrays(tmp_path)
