"""What a row is, on signals made without the project's simulator."""

import numpy as np
import pytest

import arraylab
from arraylab.detection.detector import Detector
from arraylab.detection.offline import scan
from arraylab.detection.stream import SignalStream
from arraylab.recording.timeline import Frame
from flowgraphs import flat_signal, noise

FRAME = 65536


def rows_in(samples, **settings):
    return arraylab.detect(samples.astype(np.complex64), sample_rate=1, **settings)


def times(rows):
    return [(row.sample_start, row.sample_end) for row in rows]


def bands(rows):
    return [(row.freq_lower_edge, row.freq_upper_edge) for row in rows]


def tone(antennas, count, frequency, amplitude, seed=0):
    phases = np.random.default_rng(seed).random((antennas, 1))
    return amplitude * np.exp(2j * np.pi * (frequency * np.arange(count) + phases))


@pytest.fixture(scope="module")
def busy():
    """Packets that are answered, a hopper, a weak carrier and a line."""
    count, rng = 6 * FRAME + 9000, np.random.default_rng(0)
    samples = noise(0, 4, count) + tone(4, count, -0.41, 0.5)
    samples += flat_signal(1, 4, count, 0.36, 0.39, 0)
    for start in range(5000, count - 60000, 70000):
        samples += flat_signal(2, 4, count, -0.15, 0.15, 18, start, start + 40000)
        samples += flat_signal(3, 4, count, -0.15, 0.15, 12, start + 40800, start + 43000)
        lower = rng.uniform(-0.35, 0.3)
        samples += flat_signal(4, 4, count, lower, lower + 0.02, 28, start + 9000, start + 27000)
    return samples.astype(np.complex64)


@pytest.mark.parametrize("antennas", [1, 4])
def test_a_packet_and_its_acknowledgement_are_two_rows(antennas):
    count, spans = 2 * FRAME, [(30000, 80000), (80800, 83000)]
    samples = noise(0, antennas, count)
    for seed, span in enumerate(spans):
        samples += flat_signal(seed + 1, antennas, count, -0.17, 0.16, 20 - 4 * seed, *span)
    np.testing.assert_allclose(times(rows_in(samples)), spans, atol=400)


def rows_of_two_crowds(change):
    count, lowers = 4 * FRAME, np.linspace(-0.36, 0.34, 12)
    samples, spans = noise(0, 4, count), [(0, change), (change, count)]
    for turn, span in enumerate(spans):
        for k, lower in enumerate(lowers):
            samples += flat_signal(1 + 2 * k + turn, 4, count, lower, lower + 0.02, 20, *span)
    return sorted(times(rows_in(samples)), key=lambda span: span[0] > 2048)


def test_a_crowd_of_steady_emitters_that_gives_way_to_another_keeps_every_row():
    expected = np.repeat([(0, 2 * FRAME), (2 * FRAME, 4 * FRAME)], 12, axis=0)
    np.testing.assert_allclose(rows_of_two_crowds(2 * FRAME), expected, atol=1024)


def test_most_emitters_that_take_over_just_before_a_frame_ends_have_their_own_rows():
    change = 2 * FRAME - 3500
    assert sum(abs(start - change) < 1024 for start, _ in rows_of_two_crowds(change)) >= 9


@pytest.mark.parametrize("change", [40000, FRAME])
def test_emitters_that_take_turns_at_one_power_are_told_apart_by_direction(change):
    count, spans = 2 * FRAME, [(0, change), (change, 2 * FRAME)]
    samples = noise(0, 4, count)
    for seed, span in zip((1, 3), spans, strict=True):
        samples += flat_signal(seed, 4, count, 0.1, 0.15, 20, *span)
    np.testing.assert_allclose(times(rows_in(samples)), spans, atol=1024)


@pytest.mark.parametrize("antennas", [1, 4])
def test_short_pulses_are_timed_wherever_they_fall_among_the_slices(antennas):
    starts = 20480 * np.arange(1, 9) + [-50, 0, 300, 700, 974, 1024, 1500, 1900]
    samples = noise(0, antennas, 3 * FRAME)
    for start in starts:
        samples[:, start : start + 100] += tone(antennas, 100, 0.13, 30)
    np.testing.assert_allclose(times(rows_in(samples)), np.c_[starts, starts + 100], atol=25)


def test_a_hop_on_top_of_a_wide_carrier_has_its_own_row_and_power():
    count = 2 * FRAME
    samples = noise(0, 4, count) + flat_signal(1, 4, count, -0.2, 0.2, 15)
    samples += flat_signal(2, 4, count, 0.05, 0.07, 22, 50000, 70000)
    carrier, hop = rows_in(samples / 100)
    np.testing.assert_allclose(times([carrier, hop]), [(0, count), (50000, 70000)], atol=1024)
    powers = [10 * np.log10(width) + snr_db - 40 for width, snr_db in ((0.4, 15), (0.02, 22))]
    assert [carrier.power_dbfs, hop.power_dbfs] == pytest.approx(powers, abs=1)


@pytest.mark.parametrize("seed", [0, 3, 6, 9])
def test_a_long_signal_within_a_longer_one_keeps_its_row_on_an_array(seed):
    count = 8 * FRAME
    samples = noise(seed, 4, count) + flat_signal(seed + 1, 4, count, 0.04, 0.17, 16)
    samples += flat_signal(seed + 2, 4, count, 0.12, 0.165, 17, 180000, 470000)
    np.testing.assert_allclose(times(rows_in(samples)), [(0, count), (180000, 470000)], atol=2048)


def test_a_burst_on_top_of_the_line_at_dc_is_found():
    samples = noise(0, 1, 2 * FRAME) + 5
    samples += flat_signal(1, 1, 2 * FRAME, -0.004, 0.004, 25, 30000, 80000)
    np.testing.assert_allclose(times(rows_in(samples)), [(30000, 80000)], atol=1500)


def test_an_on_off_keyed_packet_is_one_row():
    chips = np.repeat(np.random.default_rng(0).random(200) < 0.5, 300).astype(float)
    chips[:300] = chips[-300:] = 1
    samples = noise(0, 1, 2 * FRAME)
    samples[:, 30000:90000] += tone(1, 60000, 0.21, 30) * np.convolve(chips, [0.2] * 5, "same")
    np.testing.assert_allclose(times(rows_in(samples)), [(30000, 90000)], atol=1024)


def test_a_steady_line_is_one_row_that_is_marked():
    count = 20 * FRAME
    (line,) = rows_in(noise(0, 1, count) + tone(1, count, 0.3001, 0.3))
    assert (line.line, line.sample_count) == (True, count)
    assert line.centre == pytest.approx(0.3001, abs=3e-4)
    assert line.power_dbfs == pytest.approx(20 * np.log10(0.3), abs=1)


@pytest.mark.parametrize("count", [2048, 3000, 5000, 8192])
def test_a_strong_tone_is_found_in_a_few_slices(count):
    rows = rows_in(noise(0, 1, count) + tone(1, count, 0.2003, 14))
    assert [row.centre for row in rows] == pytest.approx([0.2003], abs=1e-3)


def test_a_carrier_that_a_strong_burst_drowns_for_a_frame_is_one_row():
    count = 9 * FRAME
    samples = noise(0, 1, count) + flat_signal(1, 1, count, 0.1, 0.15, 10)
    samples += flat_signal(2, 1, count, -0.3, 0.35, 35, 4 * FRAME - 9000, 5 * FRAME + 9000)
    carrier, _ = rows_in(samples)
    assert times([carrier]) == [(0, count)]


def test_lowering_the_threshold_only_adds_rows(busy):
    found = [set(rows_in(busy, threshold=threshold)) for threshold in (0.95, 0.7, 0.45, 0.2)]
    assert found[0] < found[-1]
    assert found[0] <= found[1] <= found[2] <= found[3]


def test_rows_depend_on_neither_threads_nor_batches(busy):
    recording = arraylab.open_recording(busy, sample_rate=1)

    def rows(reports):
        return [heard.signal for report in reports for heard in report.ended]

    def read(frame, _):
        return busy[:, frame.start : frame.start + frame.length]

    stream = SignalStream(Detector(), 4, threads=2)
    starts = range(0, busy.shape[1], FRAME)
    frames = [Frame(start, min(FRAME, busy.shape[1] - start), 0, 1) for start in starts]
    one_by_one = rows([*(stream.process([frame], read) for frame in frames), stream.flush()])
    assert len(one_by_one) > 12
    for threads in (1, 3):
        assert rows(scan(recording, SignalStream(Detector(), 4, threads=threads))) == one_by_one


def step_in_gain(samples):
    samples[:, 100000:] *= 8


def clipping(samples):
    parts = samples.view(np.float32)
    np.clip(parts, -2.5, 2.5, out=parts)


def start_up(samples):
    decay = np.exp(-np.arange(samples.shape[1]) / 1500)
    samples += (samples * 10 + 100) * decay


def loud_start(samples):
    samples[:, :900] *= 30


def zeros(samples):
    samples[:, 70000:82000] = 0


def huge_sample(samples):
    samples[0, 80000] = 1e30


@pytest.mark.filterwarnings("ignore:1 sample stood")
@pytest.mark.parametrize("antennas", [1, 4])
@pytest.mark.parametrize(
    "fault", [step_in_gain, clipping, start_up, loud_start, zeros, huge_sample]
)
def test_a_receiver_s_fault_makes_no_wide_row_and_hides_no_signal(fault, antennas):
    count = 3 * FRAME
    samples = noise(0, antennas, count) + flat_signal(1, antennas, count, -0.3, -0.25, 12)
    samples += flat_signal(2, antennas, count, 0.1, 0.13, 22, 110000, 150000)
    fault(samples)
    rows = rows_in(samples)
    assert max(row.bandwidth for row in rows) < 0.1
    for (lower, upper), length in (((-0.3, -0.25), count - 12000), ((0.1, 0.13), 40000)):
        own = [row for row in rows if lower < row.centre < upper]
        assert sum(row.sample_count for row in own) > 0.93 * length
