"""The C++ front ends against the NumPy reference, and the reference against SciPy."""

import numpy as np
import pytest
import scipy.signal
from gnuradio import arraylearn, blocks, gr

from arraylab import frontend
from arraylab.spectral.frame import FrameShape
from flowgraphs import flat_signal, noise, run_frames, tag

ALL = ["covariance", "features", "spectrogram", "samples"]
SMALL = FrameShape(256, 8)
FRONT_ENDS = [arraylearn.multichannel_stft, arraylearn.spatial_covariance]


def scene(antennas, count):
    samples = noise(antennas, antennas, count) + flat_signal(1, antennas, count, 0.1, 0.2, 25)
    samples += flat_signal(2, antennas, count, 0.15, 0.3, 10, end=count // 2 + 1)
    return samples * np.linspace(1, 3, antennas, dtype=np.float32)[:, None]


def frames_of(samples, shape):
    return np.split(samples, range(shape.samples, samples.shape[1], shape.samples), axis=1)


def assert_fast_path_matches(samples, shape, chunk=None):
    block = arraylearn.spatial_covariance(len(samples), shape.fft_size, shape.slices, outputs=ALL)
    outputs, _ = run_frames(samples, block, chunk=chunk)
    for frame, *items in zip(frames_of(samples, shape), *outputs, strict=True):
        covariance, features, spectrogram, antenna = items
        expected = frontend.fast_frame(frame.astype(np.complex128), shape.fft_size)
        power = np.einsum("iik->ik", expected.covariance)
        scale = np.sqrt(power[:, None] * power[None]).ravel()
        assert np.all(np.abs(covariance - expected.covariance.ravel()) <= 1e-4 * scale)
        np.testing.assert_allclose(features, expected.features.ravel(), atol=1e-4)
        used = expected.spectrogram.size
        np.testing.assert_allclose(spectrogram[:used], expected.spectrogram.ravel(), rtol=1e-4)
        assert not spectrogram[used:].any()
        copied = antenna.view(np.complex64)[: frame.shape[1]]
        assert any(np.array_equal(copied, row) for row in frame)


def test_the_reference_agrees_with_scipy():
    samples = scene(3, SMALL.samples)
    options = {"nperseg": 256, "noverlap": 0, "detrend": False, "return_onesided": False}
    stft = scipy.signal.stft(samples, boundary=None, **options)[2]
    stft = np.fft.fftshift(stft, 1).transpose(0, 2, 1)
    planes = np.array([part for antenna in stft for part in (antenna.real, antenna.imag)])
    expected = (planes - planes.mean()) / planes.std()
    np.testing.assert_allclose(frontend.standardised_stft(samples, SMALL), expected, atol=1e-4)

    packed = frontend.fast_frame(samples, 256).covariance
    cross = np.fft.fftshift(scipy.signal.csd(samples[2], samples[0], **options)[1])
    np.testing.assert_allclose(packed[0, 2] + 1j * packed[2, 0], cross, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("antennas", [1, 4, 5, 9])
def test_stft_equals_the_reference(antennas):
    shape = FrameShape()
    samples = scene(antennas, shape.samples + 5000)
    (items,), _ = run_frames(samples, arraylearn.multichannel_stft(antennas))
    for frame, item in zip(frames_of(samples, shape), items, strict=True):
        expected = frontend.standardised_stft(frame.astype(np.complex128), shape)
        np.testing.assert_allclose(item, expected.ravel(), atol=1e-4)


@pytest.mark.parametrize("antennas", [1, 4, 5, 9])
def test_covariance_equals_the_reference(antennas):
    assert_fast_path_matches(scene(antennas, 65536 + 21000), FrameShape())


@pytest.mark.parametrize(
    ("antennas", "fft_size", "slices"), [(16, 64, 40), (2, 192, 5), (3, 4096, 3)]
)
def test_other_frame_shapes(antennas, fft_size, slices):
    shape = FrameShape(fft_size, slices)
    assert_fast_path_matches(scene(antennas, 2 * shape.samples), shape)


@pytest.mark.parametrize("count", [1, 2, 100, 256, 383, 384, 2047])
def test_a_stream_shorter_than_a_frame(count):
    assert_fast_path_matches(noise(count, 4, count), SMALL)


@pytest.mark.parametrize("chunk", [1, 7, 1018, 2049])
def test_the_scheduler_s_chunk_size_changes_nothing(chunk):
    samples = scene(4, 3 * SMALL.samples + 700)
    assert_fast_path_matches(samples, SMALL, chunk)
    for make in FRONT_ENDS:
        tags = [tag(3000, "rx_freq", 1e9)]
        whole = run_frames(samples, make(4, 256, 8), tags=tags)
        chunked = run_frames(samples, make(4, 256, 8), tags=tags, chunk=chunk)
        np.testing.assert_array_equal(chunked[0], whole[0])
        assert chunked[1] == whole[1]


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 3e4, 2e9])
def test_features_ignore_level_gains_and_phases(scale):
    samples = scene(4, SMALL.samples)
    gains = (scale * np.array([[1], [2j], [-0.5], [1 - 1j]])).astype(np.complex64)
    (plain,), (scaled,) = (
        run_frames(x, arraylearn.spatial_covariance(4, 256, 8, outputs=["features"]))[0]
        for x in (samples, samples * gains)
    )
    untimed = np.isin(np.arange(48), [*range(16), 24, 25, 26, 27])  # Timing weighs by gain.
    np.testing.assert_allclose(
        scaled.reshape(48, -1)[untimed], plain.reshape(48, -1)[untimed], atol=1e-3
    )


def test_silence_and_dead_antennas_give_no_nan():
    samples = scene(4, 2 * SMALL.samples)
    samples[1] = samples[:, : SMALL.samples] = 0
    outputs, _ = run_frames(samples, arraylearn.spatial_covariance(4, 256, 8, outputs=ALL))
    assert all(np.isfinite(items).all() for items in outputs)
    live = frontend.fast_frame(samples[[0, 2, 3], SMALL.samples :], 256).features
    np.testing.assert_allclose(outputs[1][1], live.ravel(), atol=1e-3)
    (stft,), _ = run_frames(samples, arraylearn.multichannel_stft(4, 256, 8))
    assert not stft[0].any()
    assert stft[1].std() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("make", FRONT_ENDS)
def test_non_finite_samples_cost_only_their_frames(make):
    samples = scene(2, 5 * SMALL.samples)
    samples[1, SMALL.samples] = np.nan  # where the window is zero
    samples[0, 4 * SMALL.samples - 1] = np.inf
    block = make(2, 256, 8)
    (items,), tags = run_frames(samples, block)
    assert [each["frame_start"] for each in tags] == [0, 4096, 8192]
    assert block.frames_dropped() == 2
    assert np.isfinite(items).all()


@pytest.mark.parametrize("make", FRONT_ENDS)
def test_no_frame_spans_a_retune_or_a_gap(make):
    tags = [
        *(tag(0, "rx_rate", 1000.0), tag(0, "rx_freq", 1e6), tag(0, "rx_time", (100, 0.5))),
        *(tag(1000, "rx_time", (101, 0.5)), tag(1000, "rx_freq", 1e6)),  # only repeats
        tag(1500, "rx_freq", "not a number"),
        tag(3000, "rx_freq", 2e6),
        tag(3500, "rx_time", (200, 0.0)),
        tag(6000, "gap", 250),
    ]
    _, frames = run_frames(noise(0, 2, 7000), make(2, 256, 8), tags=tags)
    assert [
        (f["frame_start"], f["frame_length"], f["rx_freq"], "discontinuity" in f) for f in frames
    ] == [
        (0, 2048, 1e6, False),
        (2048, 952, 1e6, False),
        (3000, 500, 2e6, True),
        (3500, 2048, 2e6, True),
        (5548, 452, 2e6, False),
        (6000, 1000, 2e6, True),
    ]
    times = [sum(frame["rx_time"]) for frame in frames]
    assert times == pytest.approx([100.5, 102.548, 103.5, 200, 202.048, 202.75], abs=1e-9)


def test_frames_shared_among_threads_keep_their_order():
    shape = FrameShape(1024, 8)
    samples = scene(4, 40 * shape.samples)
    samples[0, [5 * shape.samples, 6 * shape.samples, 21 * shape.samples]] = np.nan
    top, block = gr.top_block(), arraylearn.spatial_covariance(4, 1024, 8)
    sink = blocks.vector_sink_f(16 * 1024, 1)
    for antenna, row in enumerate(samples):
        source = blocks.vector_source_c(row)
        source.set_min_output_buffer(1 << 19)  # so that many frames wait at once
        top.connect(source, (block, antenna))
    top.connect(block, sink)
    top.run()
    finite = [frame for frame in frames_of(samples, shape) if np.isfinite(frame).all()]
    expected = [frontend.fast_frame(frame, 1024).covariance for frame in finite]
    np.testing.assert_allclose(sink.data(), np.ravel(expected), rtol=1e-4, atol=1e-2)
    assert [t.offset for t in sink.tags() if str(t.key) == "discontinuity"] == [5, 19]


def test_inputs_of_unequal_length_end_with_the_shortest():
    samples = [noise(0, 9000), noise(1, 3000)]
    _, frames = run_frames(samples, arraylearn.spatial_covariance(2, 256, 8))
    assert [frame["frame_length"] for frame in frames] == [2048, 952]


@pytest.mark.parametrize("make", [*FRONT_ENDS, arraylearn.channel_masker])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0,), "num_antennas"),
        ((17,), "num_antennas"),
        ((4, 1000), "fft_size"),
        ((4, 2048, 0), "slices"),
        ((4, 65536, 1024), "frame may hold"),
    ],
)
def test_bad_shapes_are_refused(make, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make(*arguments)


def masked(samples, chunk=None, **options):
    stft, masker = (
        arraylearn.multichannel_stft(4, 64, 2),
        arraylearn.channel_masker(4, 64, 2, **options),
    )
    (items,), tags = run_frames(samples, stft, masker, chunk=chunk)
    return items.reshape(len(items), 4, -1), tags


def test_the_masker_zeroes_the_antenna_that_it_tags():
    samples = noise(0, 4, 128 * 200)
    (plain,), _ = run_frames(samples, arraylearn.multichannel_stft(4, 64, 2))
    items, tags = masked(samples, seed=3)
    picks = [each["masked_antenna"] for each in tags]
    expected = plain.reshape(items.shape)
    expected[range(200), picks] = 0
    np.testing.assert_array_equal(items, expected)
    assert np.bincount(picks).min() > 30
    assert tags[7]["frame_start"] == 7 * 128
    assert masked(samples, chunk=100, seed=3)[1] == tags
    assert masked(samples, seed=4)[1] != tags
    assert {each["masked_antenna"] for each in masked(samples, antenna=2)[1]} == {2}


def test_the_masker_s_setter_checks_as_its_constructor_does():
    with pytest.raises(ValueError, match="0 to 3, not 4"):
        arraylearn.channel_masker(4, antenna=4)
    with pytest.raises(ValueError, match="0 to 3, not 4"):
        arraylearn.channel_masker(4).set_antenna(4)
