"""The codec's promises, on signals made without the project's simulator, and its format."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import codec_format
import codec_safety
from arraylab.codec import Settings, decode, encode
from arraylab.errors import InputError
from flowgraphs import flat_signal, noise
from test_stored_formats import FORMATS

CHUNK = 65536


def restored(samples, *arguments):
    return decode(encode(samples, Settings(*arguments)))


def ratio(samples, *arguments):
    return 4 * samples.size / len(encode(samples, Settings(*arguments)))


def power_db(values, axis=-1):
    return 10 * np.log10(np.mean(np.abs(values.astype(complex)) ** 2, axis=axis) + 1e-300)


def bands_db(values, count=32):
    """[antennas, count], from the lowest frequency."""
    spectrum = np.fft.fftshift(np.fft.fft(values, norm="ortho"), axes=1)
    return power_db(spectrum.reshape(len(values), count, -1))


def filtered(samples, gain):
    return np.fft.ifft(np.fft.fft(samples) * gain(np.fft.fftfreq(samples.shape[1])))


def scene(antennas=4, count=2 * CHUNK):
    """Unit noise in 82% of the band, under steady signals and a burst. It is not periodic."""
    longer = count + 999
    floor = filtered(noise(0, antennas, longer), lambda f: np.where(abs(f) < 0.41, 1, 0.02))
    signals = [
        flat_signal(1, antennas, longer, -0.3, -0.2, 30),
        flat_signal(2, antennas, longer, 0.05, 0.15, 7),
        flat_signal(3, antennas, longer, 0.3, 0.32, 9, 20000, 24096),
    ]
    return (floor + sum(signals))[:, :count].astype(np.complex64)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    count=st.integers(1, 3000) | st.integers(1, 140_000),
    antennas=st.integers(1, 16),
    scale=st.sampled_from([1e-25, 1e-4, 1, 32768, 1e25]),
    snr_db=st.integers(-20, 70),
    seed=st.integers(0, 99),
)
def test_any_shape_and_scale_keeps_the_margin(count, antennas, scale, snr_db, seed):
    gains = scale * 10 ** np.random.default_rng(seed).uniform(-1, 1, (antennas, 1))
    signal = flat_signal(seed + 1, antennas, count + 99, 0.1, 0.3, snr_db)[:, :count]
    samples = (gains * (noise(seed, antennas, count) + signal)).astype(np.complex64)
    result = restored(samples)
    assert result.shape == samples.shape
    assert power_db((result - samples) / gains).max() < -10


def test_everything_is_kept_at_a_seventh_of_the_size():
    samples = scene()
    assert ratio(samples) > 7
    assert -11 < power_db(restored(samples) - samples).max() < -10


@pytest.mark.parametrize("margin", [3, 30])
def test_the_margin_is_adjustable(margin):
    samples = scene(count=CHUNK)
    assert -margin - 1 < power_db(restored(samples, "all", margin) - samples).max() < -margin


def test_the_margin_holds_in_each_band_of_tilted_unequal_and_dead_antennas():
    def tilt(frequency):
        return 10 ** (np.array([[0.4], [-0.4], [0], [0.2]]) * frequency)

    gains = np.array([[1], [30], [0], [0.01]])
    floor = gains * filtered(noise(0, 4, CHUNK), tilt)
    samples = floor + gains * flat_signal(1, 4, CHUNK, -0.1, 0.1, 20)
    error = restored(samples) - samples
    assert not error[2].any()
    assert (bands_db(error) - bands_db(floor))[[0, 1, 3], 3:-3].max() < -9.5


@pytest.mark.parametrize(
    ("antennas", "edge", "sources"),
    [(1, 0.47, 1), (2, 0.47, 2), (2, 0.5, 1), (4, 0.5, 1), (4, 0.5, 2)],
)
def test_a_signal_that_fills_the_band_is_not_taken_for_noise(antennas, edge, sources):
    signals = [flat_signal(1 + k, antennas, CHUNK, -edge, edge, 25) for k in range(sources)]
    samples = noise(0, antennas, CHUNK) + sum(signals)
    assert power_db(restored(samples) - samples).max() < -10


def test_a_wide_signal_that_one_antenna_alone_hears_is_not_taken_for_noise():
    samples = noise(0, 4, CHUNK)
    samples[2:3] += flat_signal(1, 1, CHUNK, -0.47, 0.47, 25)
    assert power_db(restored(samples) - samples).max() < -10


def test_noise_that_rises_in_a_chunk_does_not_hide_the_quieter_part():
    samples = noise(0, 2, CHUNK)
    samples[:, 20000:] *= 30
    assert power_db((restored(samples) - samples)[:, :20000]).max() < -10


@pytest.mark.parametrize("seed", range(30))
def test_awkward_scenes_keep_their_error_under_the_noise_and_the_report(seed, tmp_path):
    outcome = codec_safety.judge(seed, tmp_path)
    assert outcome.error_db < -6
    assert outcome.flattery_db <= 0


@pytest.mark.parametrize("offset", [256, 700, 30_000])
def test_misaligned_channels_are_not_taken_for_noise_under_a_common_tone(offset):
    wave = flat_signal(1, 1, CHUNK + 2 * offset, -0.4, 0.4, 30)[0]
    samples = np.array([wave[k * offset :][:CHUNK] for k in range(3)]) + noise(0, 3, CHUNK)
    samples += 30 * np.exp(0.7j * np.arange(CHUNK))
    assert power_db(restored(samples) - samples).max() < -10


def test_orthogonal_qpsk_streams_are_not_taken_for_noise_under_a_common_tone():
    symbols = np.random.default_rng(0).choice([1, 1j, -1, -1j], (4, CHUNK))
    samples = 30 * symbols + 9 * np.exp(0.7j * np.arange(CHUNK)) + noise(0, 4, CHUNK)
    assert power_db(restored(samples) - samples).max() < -10


def test_a_step_in_gain_under_a_strong_carrier_does_not_hide_the_quieter_part():
    samples = noise(0, 4, CHUNK) + flat_signal(1, 4, CHUNK, 0.1, 0.12, 60)
    samples[:, :50_000] *= 10
    assert power_db((restored(samples) - samples)[:, 50_000:]).max() < -10


def test_noise_is_seen_between_bursts_that_fill_the_band():
    samples = noise(0, 4, CHUNK) + flat_signal(1, 4, CHUNK, -0.5, 0.5, 30, 9000, 20_000)
    assert -12 < power_db(restored(samples) - samples).max() < -10


def test_one_antenna_compresses_well_once_its_passband_is_given():
    samples = scene(1)
    assert ratio(samples, "all", None, 0.8) > max(5, 1.8 * ratio(samples))
    assert power_db(restored(samples, "all", None, 0.8) - samples) < -10


@pytest.mark.parametrize("frequency", [0.2, 0.48], ids=["passband", "stopband"])
def test_a_signal_far_under_the_noise_survives(frequency):
    code = flat_signal(9, 1, 8 * CHUNK, frequency - 0.01, frequency + 0.01, -20)
    samples = np.tile(scene(), 4)
    change = restored(samples + code) - restored(samples)
    assert np.mean(change @ code[0].conj()) / np.vdot(code, code) == pytest.approx(1, abs=0.1)


def test_only_signals_are_kept_within_2_db_of_the_floor():
    samples = scene()
    result = restored(samples, "signals")
    assert ratio(samples, "signals") > 60
    error = result - samples
    assert bands_db(error, 128)[:, [*range(26, 38), *range(71, 83)]].max() < 2
    assert power_db(filtered(error, lambda f: abs(f - 0.31) < 0.01)[:, 20000:24096], None) < -15
    assert bands_db(result)[:, 13:16].max() < -15


@pytest.mark.parametrize("keep", ["all", "signals"])
def test_silence_is_exact_and_tiny(keep):
    samples = np.zeros((4, CHUNK + 5), np.complex64)
    assert not restored(samples, keep).any()
    assert ratio(samples, keep) > 1000


@pytest.mark.parametrize(
    "row",
    [
        np.full(CHUNK, 1 - 1j),
        np.exp(0.7j * np.arange(CHUNK)),
        np.arange(CHUNK) == 77,
        1e30 * (-1.0) ** np.arange(CHUNK),
    ],
    ids=["constant", "tone", "click", "largest"],
)
def test_full_scale_with_no_noise_is_nearly_exact(row):
    samples = np.outer([1, 1, -1j], row).astype(np.complex64)
    assert power_db(restored(samples) - samples, None) < power_db(samples, None) - 80


def test_samples_that_are_not_finite_become_zero_and_harm_no_other():
    samples = noise(0, 2, 9000)
    clean = samples.copy()
    samples[0, [5, 6, 7]], clean[0, [5, 6, 7]] = [np.nan, 1j * 3e38, -np.inf], 0
    assert np.array_equal(restored(samples), restored(clean))


@pytest.mark.parametrize(
    ("samples", "chosen", "complaint"),
    [
        (np.ones(5), Settings(), "must be .channels, count."),
        (np.ones((17, 5)), Settings(), "1 to 16"),
        (np.ones((1, 5)), Settings("some"), "all or signals"),
        (np.ones((1, 5)), Settings(margin_db=np.nan), "margin"),
        (np.ones((1, 5)), Settings(passband=82), "passband"),
    ],
)
def test_bad_arguments_are_refused(samples, chosen, complaint):
    with pytest.raises(InputError, match=complaint):
        encode(samples, chosen)


@pytest.mark.parametrize(
    ("keep", "count"), [("all", 700), ("all", 2049), ("all", 16385), ("signals", CHUNK + 1500)]
)
def test_a_decoder_written_from_the_manual_agrees(keep, count):
    data = encode(scene(3, count), Settings(keep))
    chunks = [codec_format.decode_chunk(h, content) for h, _, content in codec_format.records(data)]
    np.testing.assert_allclose(decode(data), np.hstack(chunks), atol=1e-3)


def test_no_flipped_bit_goes_unnoticed():
    data = encode(scene(2, 1500))
    expected = decode(data)
    for bit in [*range(8 * 100), *range(8 * 100, 8 * len(data), 53)]:
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        with suppress(InputError):  # zstd has a few bits that it does not read.
            assert np.array_equal(decode(bytes(changed)), expected)


def test_forged_chunks_with_true_checksums_are_refused_or_decoded(rounds=1500, seed=0):
    rng = np.random.default_rng(seed)
    samples = [
        next(codec_format.records(encode(scene(antennas, count), Settings(keep))))
        for antennas, count, keep in [(3, 900, "all"), (1, 9, "all"), (16, 3000, "signals")]
    ]
    samples.append(next(codec_format.records((FORMATS / "stream-2.arrayz").read_bytes())))
    outcomes = set()
    for _ in range(rounds):
        header, _, content = samples[rng.integers(len(samples))]
        forged = np.frombuffer(content, np.uint8).copy()
        reach = rng.choice([64, 200, 2000, len(forged)])
        places = rng.integers(min(reach, len(forged)), size=rng.choice([1, 2, 30]))
        forged[places] = rng.choice([0, 1, 64, 127, 128, 255, *rng.integers(256, size=6)])
        changes = [{"channels": int(rng.integers(18))}, {"samples": int(rng.integers(70000))}]
        change = changes[rng.integers(2)] if rng.random() < 0.1 else {}
        kept = len(forged) if rng.random() < 0.9 else rng.integers(len(forged))
        try:
            result = decode(codec_format.forge(header, forged[:kept].tobytes(), **change))
            outcomes.add(not np.isnan(result).any())
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
