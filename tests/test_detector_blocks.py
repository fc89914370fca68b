"""The shipped model in real flowgraphs, on signals made without the project's simulator."""

import gc
import threading

import numpy as np
import onnx
import pytest
from gnuradio import arraylearn, blocks, gr

from arraylab.detection.detector import SHIPPED_MODEL
from arraylab.errors import InputError
from arraylab.spectral.bands import iou
from flowgraphs import feed, flat_signal, noise, run_detector, tag

FRAME = 65536


def edges(row):
    return row["freq_lower_edge"], row["freq_upper_edge"]


def signals_in(samples, tags=(), chunk=None, **options):
    detector = arraylearn.signal_detector(len(samples), 1.0, **options)
    return run_detector(samples, detector, tags, chunk)[1]


@pytest.mark.parametrize("antennas", [1, 2, 4, 9, 16])
def test_a_steady_signal_is_one_row_with_its_edges_and_snr(antennas):
    count = 3 * FRAME + 20000
    samples = noise(0, antennas, count) + flat_signal(1, antennas, count, 0.1, 0.2, 12)
    detections, (signal,) = run_detector(samples, arraylearn.signal_detector(antennas, 2e6, 1e9))
    assert (signal["sample_start"], signal["sample_count"]) == (0, count)
    assert edges(signal) == pytest.approx((1e9 + 0.2e6, 1e9 + 0.4e6), abs=8e3)
    assert signal["snr_db"] == pytest.approx(12, abs=1.2 if antennas == 16 else 1)
    assert signal["confidence"] > 0.8
    spans = [(row["sample_start"], row["sample_count"]) for row in detections]
    assert spans == [(0, FRAME), (FRAME, FRAME), (2 * FRAME, FRAME), (3 * FRAME, 20000)]


def test_bursts_are_trimmed_joined_across_frames_and_kept_apart():
    count, times = 3 * FRAME, [(9000, 20000), (40000, 150000), (170300, 171500)]
    samples = noise(0, 4, count)
    for seed, (start, end) in enumerate(times):
        samples += flat_signal(seed + 1, 4, count, -0.3, -0.2, 20, start, end)
    rows = sorted(signals_in(samples), key=lambda row: row["sample_start"])
    found = [(row["sample_start"], row["sample_start"] + row["sample_count"]) for row in rows]
    np.testing.assert_allclose(found, times, atol=2048)
    np.testing.assert_allclose(found[2], times[2], atol=256)
    assert [row["snr_db"] for row in rows[:2]] == pytest.approx([20, 20], abs=1.5)


def test_overlapping_signals_from_two_directions_are_both_found():
    samples = noise(0, 4, FRAME) + flat_signal(1, 4, FRAME, 0.05, 0.25, 15)
    samples += flat_signal(2, 4, FRAME, 0.18, 0.32, 9)
    found = np.array([edges(signal) for signal in signals_in(samples)])
    assert iou(np.array([(0.05, 0.25), (0.18, 0.32)]), found).max(axis=1).min() > 0.75


@pytest.mark.parametrize("scale", [1e-9, 1, 3e4])
def test_level_a_dead_antenna_and_dc_change_nothing(scale):
    samples = noise(0, 4, FRAME) + flat_signal(1, 4, FRAME, -0.22, -0.2, 5) + 3
    samples[2] = 0
    (signal,) = signals_in(samples * np.float32(scale))
    assert edges(signal) == pytest.approx((-0.22, -0.2), abs=0.002)


def test_noise_and_silence_hold_no_signal():
    assert signals_in(noise(0, 4, 10 * FRAME)) == []
    assert signals_in(np.zeros((4, FRAME), np.complex64)) == []


@pytest.mark.parametrize("antennas", [1, 4])
@pytest.mark.parametrize(("count", "gain"), [(8000, 0), (34000, 0), (30000, 1.4), (50000, 4)])
def test_a_step_in_gain_is_no_signal(antennas, count, gain):
    samples = noise(0, antennas, FRAME)
    samples[:, :count] *= gain
    assert signals_in(samples) == []


@pytest.mark.parametrize("fft_size", [256, 8192, 16384, 65536])
def test_wide_and_narrow_signals_at_any_fft_size(fft_size):
    count = 16 * fft_size
    narrow = (0.3, 0.3 + 16 / fft_size)
    samples = noise(0, 2, count) + flat_signal(1, 2, count, -0.25, 0.1, 15)
    samples += flat_signal(2, 2, count, *narrow, 15)
    found = sorted(map(edges, signals_in(samples, fft_size=fft_size, slices=16)))
    assert found == [
        pytest.approx((-0.25, 0.1), abs=0.015),
        pytest.approx(narrow, abs=2 / fft_size),
    ]


def test_a_noiseless_tone_is_one_signal():
    tone = np.exp(2j * np.pi * 0.1234 * np.arange(FRAME)).astype(np.complex64)
    (signal,) = signals_in(np.array([tone, 1j * tone]))
    assert edges(signal) == pytest.approx((0.1234, 0.1234), abs=3 / 2048)


def test_a_retune_ends_a_signal_and_moves_the_edges():
    samples = noise(0, 2, 2 * FRAME) + flat_signal(1, 2, 2 * FRAME, 0.1, 0.2, 15)
    first, second = signals_in(samples, tags=[tag(0, "rx_freq", 10.0), tag(50000, "rx_freq", 20.0)])
    assert (first["sample_count"], second["sample_start"]) == (50000, 50000)
    assert (*edges(first), *edges(second)) == pytest.approx((10.1, 10.2, 20.1, 20.2), abs=0.004)


def test_batching_does_not_change_the_result():
    samples = noise(0, 2, 12 * FRAME) + flat_signal(1, 2, 12 * FRAME, 0.1, 0.2, 10, 9000, 700000)
    whole, chunked = (signals_in(samples, chunk=chunk) for chunk in (None, 500))
    assert chunked == whole != []


def test_one_frame_is_reported_while_the_stream_waits_for_more():
    frame = (noise(0, 1, FRAME) + flat_signal(1, 1, FRAME, 0.1, 0.2, 15))[0]
    reported = threading.Event()

    class OneFrameThenWait(gr.sync_block):
        def __init__(self):
            super().__init__("one_frame", None, [np.complex64])
            self.sent, self.answered = 0, False

        def work(self, input_items, output_items):
            if self.sent == FRAME:
                self.answered = reported.wait(20)
                return -1
            count = min(len(output_items[0]), FRAME - self.sent)
            output_items[0][:count] = frame[self.sent : self.sent + count]
            self.sent += count
            return count

    top, source, detector = gr.top_block(), OneFrameThenWait(), arraylearn.signal_detector(1, 1.0)
    detector.listen("detections", lambda _: reported.set())
    top.connect(source, detector)
    top.run()
    assert source.answered


def test_an_exception_ends_an_endless_flowgraph_with_its_message():
    top, detector = gr.top_block(), arraylearn.signal_detector(1)  # with no sample rate
    top.connect(blocks.vector_source_c(noise(0, 4096), True), detector)
    top.run()
    assert "sample rate is unknown" in str(detector.error)


def test_the_hierarchical_block_keeps_its_parts_alive():
    top, found = gr.top_block(), []
    detector = arraylearn.signal_detector(1, 1.0)
    detector.listen("signals", found.extend)
    feed(top, noise(0, 1, FRAME) + flat_signal(1, 1, FRAME, 0.1, 0.2, 15), detector)
    gc.collect()
    top.run()
    assert len(found) == 1


def relabelled(path, **changes):
    model = onnx.load(SHIPPED_MODEL)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    metadata |= {f"arraylearn.{key}": value for key, value in changes.items()}
    onnx.helper.set_model_props(model, {k: v for k, v in metadata.items() if v is not None})
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"front_end": "multichannel_stft"}, "'multichannel_stft' front end, not 'spatial_cov"),
        ({"task": "embed"}, "'embed', not 'detect'"),
        ({"antennas": "8"}, "8 antennas, not 4"),
        ({"frame": "fixed"}, "32 slices of 2048 samples, not 32 of 1024"),
        ({"format_version": "3"}, "upgrade"),
        ({"format_version": None}, "not an arraylearn model"),
        ({"slices": "many"}, "broken model metadata"),
    ],
)
def test_a_model_made_for_something_else_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        arraylearn.signal_detector(
            4, model=relabelled(tmp_path / "m.onnx", **changes), fft_size=1024
        )


def test_a_missing_provider_is_not_replaced_by_the_cpu():
    with pytest.raises(InputError, match="no NoSuchExecutionProvider"):
        arraylearn.signal_detector(4, provider="NoSuchExecutionProvider")


def test_a_replacement_model_takes_over_and_a_wrong_one_does_not(tmp_path):
    samples = noise(0, 1, FRAME) + flat_signal(1, 1, FRAME, 0.1, 0.2, 15)
    detector = arraylearn.signal_detector(1, 1.0)
    with pytest.raises(InputError, match="not 'detect'"):
        detector.set_model(relabelled(tmp_path / "wrong.onnx", task="embed"))
    assert len(run_detector(samples, detector)[1]) == 1
    detector = arraylearn.signal_detector(1, 1.0)
    detector.set_model(relabelled(tmp_path / "deaf.onnx", threshold="1.0"))
    assert run_detector(samples, detector) == [[], []]
