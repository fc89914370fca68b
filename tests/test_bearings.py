"""Bearings from geometry, in flowgraphs and from the command."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import arraylearn, blocks, gr

import arraylab
import plane_waves
from arraylab._core.array import measure_steering
from arraylab.bearings.finder import DirectionFinder
from arraylab.bearings.offsets import channel_offsets, covariance_offsets
from arraylab.bearings.steering_vectors import is_clear
from arraylab.errors import InputError
from arraylab.frontend import covariance, spectra
from arraylab.recording import ReadOptions, open_recording
from arraylab.recording.geometry import read_positions
from bearings import cramer_rao, score
from command import detect, refusal, run
from flowgraphs import feed, run_detector, tag
from plane_waves import CENTRE, FRAME, RATE, Array, Qpsk, circle, line, noise, sweep, write
from radios import running, sender, wait_until


def detector_for(array, **options):
    antennas = len(array.positions)
    return arraylearn.signal_detector(antennas, RATE, CENTRE, positions=array.positions, **options)


def scene(array, *emitters, count=FRAME, seed=0):
    """Each emitter is (azimuth, offset, samples a symbol, SNR in dB)."""
    rng = np.random.default_rng(seed)
    waves = (Qpsk(rng, count, *rest).arriving(array, azimuth) for azimuth, *rest in emitters)
    return sum(waves, noise(rng, len(array.positions), count))


def row_at(rows, offset, samples_a_symbol):
    edges = np.array(Qpsk(np.random.default_rng(0), FRAME, offset, samples_a_symbol, 0).edges)
    return min(rows, key=lambda r: abs(edges - [r["freq_lower_edge"], r["freq_upper_edge"]]).sum())


def test_errors_are_near_the_bound_and_inside_their_intervals():
    rng, array = np.random.default_rng(0), circle()
    truth = rng.uniform(-180, 180, 120)
    samples = sweep(rng, array, truth, 10, FRAME // 4)[0]
    rows, _ = run_detector(samples, detector_for(array, slices=8))
    rows = [row for row in rows if row["snr_db"] > 0]  # Short frames give the odd false row.
    errors, held = score(rows, truth)
    bound = cramer_rao(array, 0, Qpsk(rng, FRAME // 4, 0.15, 16, 10))
    assert 1 < np.sqrt(np.mean(errors**2) / bound) < 1.7
    assert 0.82 < held < 0.97
    assert not any(row["azimuth_ambiguous"] or row["azimuth_flags"] for row in rows)


def test_a_wave_that_reaches_the_right_hand_antenna_first_has_a_positive_azimuth():
    wave = Qpsk(np.random.default_rng(0), FRAME, 0.001, 16, 20).arriving(line(1), 0)
    samples = wave * [[1], [1j]] + noise(np.random.default_rng(1), 2, FRAME)
    _, (row,) = run_detector(samples, detector_for(Array(np.array([[0, 0.075], [0, -0.075]]))))
    assert row["azimuth_deg"] == pytest.approx(30, abs=0.3)
    assert row["azimuth_ambiguous"]
    assert row["azimuth_alternatives_deg"] == pytest.approx([150], abs=0.3)


def test_grating_lobes_are_ambiguous():
    array = Array(2 * line().positions)
    _, (row,) = run_detector(scene(array, (20, 0.001, 16, 20)), detector_for(array))
    found = sorted([row["azimuth_deg"], *row["azimuth_alternatives_deg"]])
    assert found == pytest.approx([-138.8, -41.2, 20, 160], abs=0.5)


@pytest.mark.parametrize("chunk", [None, 5000])
def test_overlapping_signals_each_have_one_row_and_their_own_bearing(chunk):
    emitters = [(-120, -0.2, 8, 22), (35, -0.19, 64, 16), (170, 0.15, 16, 12), (80, 0.2, 16, 18)]
    samples = scene(circle(), *emitters, count=3 * FRAME) + 3  # and a line at DC
    _, rows = run_detector(samples, detector_for(circle()), chunk=chunk)
    for azimuth, offset, samples_a_symbol, _ in emitters:
        row = row_at(rows, offset, samples_a_symbol)
        assert row["sample_count"] == 3 * FRAME
        assert row["azimuth_deg"] == pytest.approx(azimuth, abs=1)


def test_bursts_that_share_a_band_and_a_frame_each_have_their_own_bearing():
    samples = scene(circle())
    for azimuth, snr_db, on in ((40, 25, slice(4096, 20480)), (-100, 15, slice(40960, 57344))):
        burst = Qpsk(np.random.default_rng(1), FRAME, 0.2, 8, snr_db)
        samples[:, on] += burst.arriving(circle(), azimuth)[:, on]
    _, (first, second) = run_detector(samples, detector_for(circle()))
    assert [first["azimuth_deg"], second["azimuth_deg"]] == pytest.approx([40, -100], abs=0.5)
    assert first["azimuth_flags"] == second["azimuth_flags"] == ()


def test_gains_do_not_matter_but_wrong_phases_are_flagged_and_widen_the_interval():
    array = circle(6, 0.45)
    samples = scene(array, (-70, 0.1, 16, 15)) * np.float32([[1], [8], [0.2], [1], [3], [0]])
    _, (row,) = run_detector(samples, detector_for(array))
    assert (row["azimuth_deg"], row["azimuth_flags"]) == (pytest.approx(-70, abs=0.2), ())
    _, (row,) = run_detector(samples * [[1j], [1], [-1], [-1], [1], [1]], detector_for(array))
    assert "poor_fit" in row["azimuth_flags"]
    assert row["azimuth_error_deg"] > 5


def test_a_retune_makes_bearings_stale_until_a_reference_message():
    restarted = Array(circle().positions, np.diag(np.exp(1j * np.array([0, 2, -1, 0.7]))))
    emitters = (50, 0.1, 16, 20), (-140, -0.2, 16, 15)
    before, after = (scene(each, *emitters, count=2 * FRAME) for each in (circle(), restarted))
    detector = detector_for(circle())
    _, rows = run_detector(
        np.hstack([before, after]), detector, [tag(2 * FRAME, "rx_freq", 1.0001e9)]
    )
    assert ["stale" in row["azimuth_flags"] for row in rows] == [False, False, True, True]

    top, on_air = gr.top_block(), []
    for port, row in enumerate(after):
        top.connect(blocks.vector_source_c(row, True), (detector, port))
    detector.listen("detections", on_air.append)
    reference = sender(top, detector, "reference")
    with running(top):
        for message in ("noise", {"frequency": 1.0}, {"azimuth_deg": -140, "frequency": 998.1e6}):
            reference.send(pmt.to_pmt(message))
        wait_until(lambda: on_air and not on_air[-1][0].azimuth_flags)
    assert [row.azimuth_deg for row in on_air[-1][:2]] == pytest.approx([-140, 50], abs=0.3)


def test_channels_out_of_step_are_flagged_in_a_flowgraph_and_refused_by_the_command(tmp_path):
    samples = scene(circle(), (50, 0.1, 8, 20))
    samples[2] = np.roll(samples[2], -7)
    _, (row,) = run_detector(samples, detector_for(circle()))
    assert ("out_of_step" in row["azimuth_flags"], row["azimuth_error_deg"]) == (True, 180)
    path = write(tmp_path / "r", samples, circle().positions)
    assert "out of step, early by [0, 0, 7, 0]" in refusal("detect", path, "--azimuth")
    assert "out_of_step" not in detect(path, "--azimuth", "--in-step")[0]["azimuth_flags"]


@pytest.mark.parametrize(("samples_a_symbol", "delay"), [(32, 20), (2, 40)])
def test_an_echo_that_tilts_a_channel_s_phase_is_not_an_offset(tmp_path, samples_a_symbol, delay):
    samples = scene(circle(), (20, 0.1, samples_a_symbol, 20))
    samples[1] += 0.7 * np.roll(samples[1], delay)
    assert not any(channel_offsets(open_recording(write(tmp_path / "r", samples))))


@pytest.mark.parametrize("seed", range(3))
def test_neighbouring_narrow_channels_are_not_an_offset_at_any_fft_size(seed):
    rng = np.random.default_rng(seed)
    channels = [(rng.uniform(-180, 180), 0.1 + k / 800, 1024, 25) for k in range(12)]
    samples = scene(circle(), *channels, count=2 * FRAME, seed=seed)
    assert not any(channel_offsets(open_recording(samples)))
    for bins in (512, 2048, 8192, 65536):
        assert not any(covariance_offsets(covariance(spectra(samples, bins))))
    samples[2] = np.roll(samples[2], -900)
    assert channel_offsets(open_recording(samples))[2] == pytest.approx(900, rel=0.05)


def test_an_end_on_alternative_is_listed_once():
    _, (row,) = run_detector(scene(line(), (80, 0.125, 8, 10)), detector_for(line()))
    assert row["azimuth_alternatives_deg"] == pytest.approx([100, -90], abs=0.5)


def test_a_band_that_shows_only_the_louder_one_over_it_is_mixed():
    samples = scene(circle(), (30, 0.1, 8, 25), (-100, 0.16, 32, -5))
    packed = covariance(spectra(samples, 2048))
    both = measure_steering(packed, [[1080, 1378], [1315, 1389]], 32, CENTRE, RATE)
    assert [is_clear(each.resolve()) for each in both] == [True, False]


@pytest.mark.parametrize("apart", [40, 130])
def test_a_row_that_holds_two_emitters_side_by_side_is_mixed(apart):
    samples = scene(circle(), (30, 0.1, 32, 20), (30 + apart, 0.135, 32, 8))
    finder = DirectionFinder(circle().positions[:, :2])
    finder.tune(CENTRE)
    packed = covariance(spectra(samples, 2048))
    alone, both = (
        finder.bearing(measure_steering(packed, [[1195, upper]], 32, CENTRE, RATE)[0])
        for upper in (1255, 1335)
    )
    assert not alone.flags
    assert "mixed" in both.flags


def test_phases_that_fit_one_emitter_by_chance_are_flagged_by_the_others():
    phases = circle().response(-100, np.zeros(1)) / circle().response(20, np.zeros(1))
    restarted = Array(circle().positions, np.diag(phases[:, 0]))
    turns = [scene(restarted, (azimuth, 0.1, 16, 20)) for azimuth in (100, -50, 20)]
    quiet = scene(restarted)
    _, (alone,) = run_detector(turns[-1], detector_for(circle()))
    assert (round(alone["azimuth_deg"]), alone["azimuth_flags"]) == (-100, ())
    _, rows = run_detector(
        np.hstack([turns[0], quiet, turns[1], quiet, turns[2]]), detector_for(circle())
    )
    assert ["poor_fit" in row["azimuth_flags"] for row in rows] == [True] * 3


def test_one_emitter_with_an_echo_does_not_discredit_the_others():
    rng, turns = np.random.default_rng(0), []
    for azimuth in (109.7, 110.3, 111):
        wave = Qpsk(rng, FRAME, 0.1, 16, 20)
        echoed = wave.arriving(circle(), azimuth) + 0.6 * wave.arriving(circle(), -30)
        turns += [echoed + noise(rng, 4, FRAME), scene(circle())]
    samples = np.hstack([*turns, scene(circle(), (45, -0.2, 16, 20))])
    _, rows = run_detector(samples, detector_for(circle()))
    assert [row["azimuth_flags"] for row in rows] == [("poor_fit",)] * 3 + [()]


def test_the_sinks_keep_the_bearing(tmp_path):
    top, detector = gr.top_block(), detector_for(line())
    feed(top, scene(line(), (-25, 0.1, 16, 20)), detector)
    top.msg_connect(detector, "signals", arraylearn.detection_sink(tmp_path / "rows"), "signals")
    top.msg_connect(detector, "signals", store := blocks.message_debug(), "store")
    top.run()
    row = json.loads((tmp_path / "rows").read_text())
    assert row == json.loads(json.dumps(pmt.to_python(store.get_message(0))))
    assert row["azimuth_alternatives_deg"] == pytest.approx([-155], abs=0.2)


def test_the_command_prints_plots_and_annotates_bearings_of_picked_channels(tmp_path):
    path = write(tmp_path / "r", scene(circle(5), (180, 0.1, 16, 20)), circle(5).positions)
    outputs = ("--plot", tmp_path / "p.svg", "--annotate", tmp_path / "out")
    (row,) = detect(path, "--azimuth", "--channels", "4,0,1,3", *outputs)
    assert 179.8 < abs(row["azimuth_deg"]) <= 180
    assert (row["azimuth_ambiguous"], row["azimuth_flags"]) == (False, [])
    (label,) = open_recording(tmp_path / "out").annotations
    assert label.fields["spatial:signal_azimuth"] == row["azimuth_deg"]
    assert (tmp_path / "p.svg").stat().st_size > 10_000
    (caption,) = arraylab.plot(path, arraylab.locate(path)).axes[0].texts
    assert "180.0 \N{PLUS-MINUS SIGN}" in caption.get_text()
    assert "no signal has a known bearing" in refusal("calibrate", tmp_path / "out", "--out", "c")


def test_typed_positions_and_a_reference_recording(tmp_path):
    array = Array(circle().positions, np.diag(np.exp(1j * np.array([0, 2, -1, 0.7]))))
    samples, labels = sweep(np.random.default_rng(0), array, [10], 20)
    reference = write(tmp_path / "reference", samples, labels=labels)
    path = write(tmp_path / "r", scene(array, (-115, 0.1, 16, 20)))
    typed = "; ".join(f"{x},{y}" for x, y, _ in array.positions)
    table = run("detect", path, "--positions", typed, "--reference", reference).stdout
    assert float(table.split("+-")[0].split()[-1]) == pytest.approx(-115, abs=0.3)
    assert "geometry or a calibration" in refusal("detect", path, "--azimuth")
    assert "for 2 antennas, not 4" in refusal("detect", path, "--positions", "0,0;0,1")


@pytest.mark.parametrize("place", ["collection", "whole array", "own element"])
def test_a_collection_s_geometry_and_phase_offsets(tmp_path, place):
    array, degrees = circle(), [0, 40, -100, 170]
    points = [{"point": point} for point in array.positions.tolist()]
    samples = scene(
        Array(array.positions, np.diag(np.exp(1j * np.radians(degrees)))), (65, 0.1, 16, 20)
    )
    for index, row in enumerate(samples):
        capture = {"core:sample_start": 0, "core:frequency": CENTRE}
        capture["spatial:phase_offset"] = degrees[index]
        if place != "collection":
            capture["spatial:element_geometry"] = (
                points if place == "whole array" else [points[index]]
            )
        write(tmp_path / f"c{index}", row[None], captures=[capture])
    fields = {"core:streams": [[f"c{index}", ""] for index in range(4)]}
    fields["spatial:element_geometry"] = (
        points if place == "collection" else [{"unknown": True}] * 4
    )
    (path := tmp_path / "all.sigmf-collection").write_text(json.dumps({"collection": fields}))
    picked = read_positions(open_recording(path, ReadOptions(channels=(3, 1))))
    np.testing.assert_array_equal(picked, array.positions[[3, 1], :2])
    if place == "collection":
        assert detect(path, "--azimuth")[0]["azimuth_deg"] == pytest.approx(65, abs=0.2)


@pytest.mark.parametrize(
    ("positions", "complaint"),
    [
        ([[0, 0], [0, 1], [0]], "x, y and perhaps z"),
        ([[0, 0], [0, 1], [0, np.nan]], "x, y and perhaps z"),
        ([[0, 0, 0], [0, 0, 1], [0, 0, 2]], "gives no bearing"),
        ([[0, 0], [0, 1]], "for 2 antennas, not 3"),
    ],
)
def test_useless_positions_are_refused(positions, complaint):
    with pytest.raises(InputError, match=complaint):
        arraylearn.signal_detector(3, RATE, CENTRE, positions=positions)


def test_a_stream_with_no_centre_frequency_ends_with_the_cause():
    detector = arraylearn.signal_detector(4, RATE, positions=plane_waves.line().positions)
    assert run_detector(scene(line(), (0, 0.1, 16, 20)), detector) == [[], []]
    assert "centre frequency" in str(detector.error)


def test_info_says_when_a_recording_is_too_short_for_offsets(tmp_path):
    path = write(tmp_path / "r", scene(line(), (0, 0.1, 8, 20), count=4096))
    assert "takes 8,192 samples" in run("info", path).stdout
