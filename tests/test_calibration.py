"""`arraylearn calibrate`, and the bearings that its files give."""

import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import arraylearn

import real_bearings
from arraylab.bearings import fitting
from arraylab.bearings.calibration import Calibration
from arraylab.bearings.labelled import read_labelled
from arraylab.errors import InputError
from arraylab.recording import open_recording
from bearings import score
from command import detect, refusal, run
from flowgraphs import run_detector
from plane_waves import CENTRE, FRAME, RATE, Array, Qpsk, irregular, line, noise, sweep, write

SHORT = FRAME // 4
ARRAY = irregular(np.random.default_rng(3))
STORED = Path(__file__).parent / "formats" / "calibration-1.json"


def labelled(base, array, azimuths, positions=None, **options):
    samples, labels = sweep(np.random.default_rng(1), array, azimuths, 10, SHORT)
    return write(base, samples, positions, labels, **options)


def learn(path, positions=None):
    """As the command does, without its start-up and its plot."""
    tunings, _ = read_labelled([open_recording(path)])
    responses = tuple(fitting.calibrate(data, positions)[0] for data in tunings)
    Calibration(responses).save(out := path.with_suffix(".cal"))
    return out


def rows_for(calibration, samples, centre=CENTRE):
    detector = arraylearn.signal_detector(4, RATE, centre, slices=8, calibration=calibration)
    return run_detector(samples, detector)[0]


def heard_from(azimuths, array=ARRAY):
    return sweep(np.random.default_rng(2), array, azimuths, 10, SHORT)[0]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The calibration, and what the command said. No positions are given."""
    folder = tmp_path_factory.mktemp("calibration")
    labelled(folder / "known", ARRAY, range(0, 360, 10))
    return folder / "my array", run("calibrate", folder, "--out", folder / "my array").stdout


def test_an_unknown_array_is_learned_and_reported(made):
    calibration, report = made
    truth = np.random.default_rng(0).uniform(-180, 180, 60)
    rows = rows_for(calibration, heard_from(truth))
    errors, held = score(rows, truth)
    assert np.median(errors) < 0.4
    assert held > 0.75
    assert np.median([row["azimuth_error_deg"] for row in rows]) < 1
    assert not any(row["azimuth_flags"] for row in rows)
    assert "36, at 36 bearings" in report
    assert float(report.split("median error ")[1].split()[0]) < 0.5
    assert calibration.with_name("my array.png").read_bytes().startswith(b"\x89PNG")


def test_one_reference_renews_the_phases_after_a_retune(made, tmp_path):
    restarted = Array(ARRAY.positions, np.exp([[0], [2j], [-1j], [3j]]) * ARRAY.mixing)
    captures = [{"core:sample_start": 0, "core:frequency": CENTRE + 1e3}]
    reference = labelled(tmp_path / "reference", restarted, [123], captures=captures)
    path = write(tmp_path / "r", heard_from([-47], restarted), captures=captures)
    assert "stale" in detect(path, "--calibration", made[0])[0]["azimuth_flags"]
    run("calibrate", reference, "--update", made[0], "--out", tmp_path / "new")
    (row,) = detect(path, "--calibration", tmp_path / "new")
    assert (row["azimuth_deg"], row["azimuth_flags"]) == (pytest.approx(-47, abs=1), [])


def test_use_outside_the_coverage_is_flagged(tmp_path):
    array = Array(line().positions, np.diag(np.exp([0, 1j, 2j, -1j])))
    calibration = learn(labelled(tmp_path / "r", array, range(-30, 31, 10)), array.positions[:, :2])
    inside, outside = rows_for(calibration, heard_from([14, 60], array))
    assert (inside["azimuth_deg"], inside["azimuth_flags"]) == (pytest.approx(14, abs=0.3), ())
    assert inside["azimuth_alternatives_deg"] == pytest.approx([166], abs=0.3)
    assert outside["azimuth_deg"] == pytest.approx(60, abs=1)
    assert outside["azimuth_flags"] == ("outside_angles",)
    rng = np.random.default_rng(0)
    elsewhere = Qpsk(rng, SHORT, -0.3, 16, 10).arriving(array, 5) + noise(rng, 4, SHORT)
    assert rows_for(calibration, elsewhere)[0]["azimuth_flags"] == ("outside_frequencies",)


def test_unequal_cables_and_a_wrong_label_are_allowed_for(tmp_path):
    rng, delays = np.random.default_rng(0), np.array([[0], [0.3], [-0.25], [0.1]])  # samples

    def heard(azimuth, offset):
        emitter = Qpsk(rng, SHORT, offset, 16, 15)
        spectrum = np.fft.fft(emitter.arriving(ARRAY, azimuth))
        spectrum *= np.exp(-2j * np.pi * delays * np.fft.fftfreq(SHORT))
        return np.fft.ifft(spectrum) + noise(rng, 4, SHORT), emitter

    azimuths = list(range(0, 360, 10))
    parts = [heard(azimuth, rng.uniform(-0.35, 0.35)) for azimuth in azimuths]
    azimuths[7] = 250
    labels = [e.label(azimuths[n], n * SHORT) for n, (_, e) in enumerate(parts)]
    calibration = learn(write(tmp_path / "r", np.hstack([s for s, _ in parts]), labels=labels))
    truth = np.array([35, 75, 245, 255])
    samples = np.hstack([heard(a, 0.3 * (-1) ** n)[0] for n, a in enumerate(truth)])
    assert score(rows_for(calibration, samples), truth)[0].max() < 1


def test_each_tuning_has_its_own_response_and_captures_may_give_the_bearing(tmp_path):
    other, azimuths = irregular(np.random.default_rng(4), size=0.8), range(0, 360, 20)
    samples = np.hstack([heard_from(azimuths, array) for array in (ARRAY, other)])
    captures = [
        {
            "core:sample_start": n * SHORT,
            "core:frequency": CENTRE + 1e8 * (n >= 18),
            "spatial:emitter_bearing": {"azimuth": 20 * n},
        }
        for n in range(36)
    ]
    calibration = learn(write(tmp_path / "r", samples, captures=captures))
    for array, centre in ((ARRAY, CENTRE), (other, CENTRE + 1e8)):
        (row,) = rows_for(calibration, heard_from([-130], array), centre)
        assert (row["azimuth_deg"], row["azimuth_flags"]) == (pytest.approx(-130, abs=2), ())


def test_the_commands_name_what_is_wrong(made, tmp_path):
    few = labelled(tmp_path / "few", ARRAY, [0, 10, 20], ARRAY.positions)
    assert "too few bearings" in refusal("calibrate", few, "--out", tmp_path / "c")
    assert "already exists" in refusal("calibrate", few, "--out", made[0])
    complaint = refusal("detect", few, "--calibration", made[0], "--channels", "0,1,2")
    assert "is for 4 antennas, not 3" in complaint
    assert not (tmp_path / "c").exists()


def test_phases_that_change_between_signals_are_refused(tmp_path):
    rng = np.random.default_rng(0)
    samples, labels = sweep(rng, ARRAY, range(0, 360, 15), 10, SHORT)
    samples *= np.exp(2j * np.pi * rng.random((4, 24))).repeat(SHORT, axis=1)
    with pytest.raises(InputError, match="do not follow their bearings"):
        learn(write(tmp_path / "r", samples, labels=labels))


def test_labels_too_small_to_measure_are_refused(tmp_path):
    samples, labels = sweep(np.random.default_rng(0), ARRAY, range(0, 360, 30), 10, SHORT)
    point = {"core:sample_count": 1, "core:freq_lower_edge": CENTRE, "core:freq_upper_edge": CENTRE}
    with pytest.raises(InputError, match="too weak"):
        learn(write(tmp_path / "r", samples, labels=[label | point for label in labels]))


def test_the_first_format_still_opens():
    array = Array(line(3).positions, np.diag(np.exp([0, 1j, -2j])))
    detector = arraylearn.signal_detector(3, RATE, CENTRE, calibration=STORED)
    (row,), _ = run_detector(heard_from([22], array), detector)
    assert (row["azimuth_deg"], row["azimuth_flags"]) == (pytest.approx(22, abs=0.5), ())
    with pytest.raises(InputError, match="is for channels 0,1,2, not 2,1,0"):
        Calibration.load(STORED).require(3, (2, 1, 0))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda d: d.update(format_version=2), "format version is 2"),
        (lambda d: d.update(format="other"), '"format" is not'),
        (lambda d: d.update(responses=[]), '"responses" must be a list'),
        (lambda d: d.update(channels=[0]), '"channels" must be 3 numbers'),
        (lambda d: d["responses"][0].pop("scatter"), '"scatter" is missing'),
        (lambda d: d["responses"][0]["gains"].pop(), '"gains" must be 360 by 3 by 2 numbers'),
        (lambda d: d["responses"][0].update(delays_s=[0, 0, None]), '"delays_s" must be 3'),
        (lambda d: d["responses"][0].update(covered=[0] * 360), "marks no bearing"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, complaint):
    change(document := json.loads(STORED.read_text()))
    (path := tmp_path / "cal").write_text(json.dumps(document), "utf-8-sig")
    with pytest.raises(InputError, match=complaint):
        Calibration.load(path)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"", "is empty"), (b'{"format": "gr', "cut off .* column 12"), (b"\x89PNG", "JSON text")],
)
def test_a_file_that_is_not_json_is_refused_with_the_cause(tmp_path, content, complaint):
    (path := tmp_path / "cal").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        Calibration.load(path)


def test_a_real_array_at_a_distance_that_it_was_not_calibrated_at(recordings, tmp_path):
    captures = real_bearings.Captures.open(recordings / "ula9", (0, 1, 2, 3))
    _, held, _ = captures.folds()
    run("calibrate", *captures.arguments(~held), "--out", tmp_path / "cal")
    found = [
        real_bearings.bearing_of(captures.recordings[index], tmp_path / "cal").azimuth_deg
        for index in np.flatnonzero(held)
    ]
    assert np.sqrt(np.mean((found - captures.truth[held]) ** 2)) < 5.5
    assert "out of step" in refusal(
        "calibrate", recordings / "ula9-desync", "--out", tmp_path / "c"
    )
