"""Default `compress` on scenes whose noise is hard to see, and on real captures.

.venv/bin/python benchmarks/codec_safety.py [--scenes 200] [--seed 0] [--captures FOLDER]
The scenes are made here, without the project's simulator, so their true noise is known.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from arraylab import codec
from arraylab.arrays import Complexes, Floats
from arraylab.recording import ReadOptions, find_recordings, open_recording

WINDOW = 4096
MAX_HIDDEN_SNR_DB = 35


class Scene(NamedTuple):
    signal: Complexes  # [antennas, samples], over unit noise
    gain: Floats | float = 1  # of the signal and the noise alike


class Outcome(NamedTuple):
    ratio: float  # against 16-bit I and Q
    error_db: float  # over the true noise, in the worst window of the worst antenna
    flattery_db: float  # the most by which that tops an antenna's reported error; -inf if none
    floor_known: bool


def gaussian(rng: Generator, *shape: int) -> Complexes:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] / 2**0.5


def shaped(samples: Complexes, width: float, rolloff: float, centre: float = 0) -> Complexes:
    """Through a root raised cosine filter of this half-power width."""
    offset = np.abs((fft.fftfreq(samples.shape[-1]) - centre + 0.5) % 1 - 0.5)
    slope = np.clip((offset - width / 2) / max(rolloff * width, 1e-9) + 0.5, 0, 1)
    return fft.ifft(fft.fft(samples) * np.cos(np.pi / 2 * slope).astype(np.float32))


def stream(rng: Generator, count: int, width: float, centre: float = 0) -> Complexes:
    """Gaussian like OFDM, or single-carrier QAM, at unit power."""
    if rng.random() < 0.5:
        wave = shaped(gaussian(rng, count), width * 1.0001, rng.choice([0, 0.03]), centre)
    else:
        side, symbols = rng.choice([2, 4, 8]), max(int(count * width), 1)
        spectrum = fft.fft((rng.integers(side, size=(symbols, 2)) - (side - 1) / 2) @ [1, 1j])
        repeated = spectrum[np.rint(fft.fftfreq(count) * count).astype(int) % symbols]
        wave = shaped(fft.ifft(repeated), width, min(rng.uniform(0.05, 0.35), 1 / width - 0.99))
        wave *= np.exp(2j * np.pi * centre * np.arange(count))
    return (wave / wave.std()).astype(np.complex64)


def phases(rng: Generator, antennas: int) -> Complexes:
    return np.exp(2j * np.pi * rng.random((antennas, 1))).astype(np.complex64)


def amplitude(rng: Generator, max_db: float = MAX_HIDDEN_SNR_DB) -> float:
    return 10 ** (rng.uniform(max_db - 25, max_db) / 20)


def wide(rng: Generator) -> float:
    return rng.choice([1, rng.uniform(0.55, 1)])


def streams(rng: Generator, antennas: int, count: int) -> Scene:
    """As many as antennas: mixed at random, by a line array, orthogonally, or with echoes."""
    width, kind = wide(rng), rng.integers(5)
    sent = np.array([stream(rng, count, width) for _ in range(antennas)])
    mixing = gaussian(rng, antennas, antennas)
    if kind == 1:
        sines = np.sin(np.linspace(-1, 1, antennas) * rng.uniform(0.5, 1.2))
        mixing = np.exp(1j * np.pi * np.outer(np.arange(antennas), sines))
    elif kind in (2, 3):
        mixing = np.linalg.qr(mixing)[0] if kind == 2 else np.eye(antennas, dtype=complex)
    heard = mixing @ sent
    if kind == 4:
        heard += gaussian(rng, antennas, antennas) @ np.roll(sent, rng.integers(1, 30), axis=1)
    return Scene(heard / heard.std(axis=1).max() * amplitude(rng))


def misaligned(rng: Generator, antennas: int, count: int) -> Scene:
    """Some or all channels are early, by up to 40,000 samples."""
    offsets = (rng.random(antennas) * 10 ** rng.uniform(1, 4.6)).astype(int)
    offsets *= rng.random(antennas) < rng.choice([0.4, 1, 1])
    wave = amplitude(rng) * stream(rng, count + offsets.max(), wide(rng))
    tone = rng.choice([0, 3]) * np.exp(2j * np.pi * rng.random() * np.arange(count))
    return Scene(phases(rng, antennas) * (np.array([wave[k : k + count] for k in offsets]) + tone))


def pulses(rng: Generator, antennas: int, count: int) -> Scene:
    """Up to 60 dB, since the noise shows between them; perhaps beside a steady carrier."""
    period = rng.choice([1000, int(10 ** rng.uniform(2.5, 4))])
    on = np.arange(count) % period < period * rng.uniform(0.05, 0.7)
    packets = amplitude(rng, 60) * stream(rng, count, wide(rng)) * on
    carrier = rng.choice([0, amplitude(rng, 30)]) * stream(rng, count, 0.02, rng.uniform(-0.3, 0.3))
    return Scene(phases(rng, antennas) * packets + phases(rng, antennas) * carrier)


def full_band(rng: Generator, antennas: int, count: int) -> Scene:
    """One signal, perhaps with an echo, and perhaps under a narrow one."""
    wave = stream(rng, count, rng.choice([1, rng.uniform(0.85, 1)]))
    echo = rng.choice([0, 0.5]) * phases(rng, antennas) * np.roll(wave, rng.integers(1, 50))
    narrow = rng.choice([0, 1]) * stream(rng, count, 0.05, rng.uniform(-0.3, 0.3))
    heard = phases(rng, antennas) * wave + echo + phases(rng, antennas) * narrow
    return Scene(heard / heard.std(axis=1).max() * amplitude(rng))


def gain_steps(rng: Generator, antennas: int, count: int) -> Scene:
    """Of up to 40 dB, on every antenna or on some, under a narrow or a wide signal."""
    width = rng.choice([0.02, 0.3, 1])
    wave = amplitude(rng, 35 if width == 1 else 50) * stream(rng, count, width, 0.1)
    steps = np.searchsorted(np.sort(rng.integers(count, size=rng.integers(1, 4))), range(count))
    levels = 10 ** (rng.random(4) * rng.choice([3, 12, 40]) / 20)
    affected = rng.random((antennas, 1)) < rng.choice([0.5, 1])
    return Scene(phases(rng, antennas) * wave, levels[steps] ** affected)


KINDS: dict[str, Callable[[Generator, int, int], Scene]] = {
    "As many streams as antennas": streams,
    "Channels not sample-aligned": misaligned,
    "Dense pulses": pulses,
    "A full band": full_band,
    "Steps in gain": gain_steps,
}


def worst_db(error: Floats, noise: Floats) -> Floats:
    """Each antenna's, over windows that start every 256 samples."""
    sums = (np.cumsum(each, axis=1, dtype=float)[:, ::256] for each in (error, noise))
    errors, noises = (each[:, WINDOW // 256 :] - each[:, : -WINDOW // 256] for each in sums)
    return 10 * np.log10(np.max(errors / noises, axis=1))


def judge(seed: int, folder: Path) -> Outcome:
    """Seeds take the kinds in turn. Half the receivers have a filter, which rolls off or not."""
    rng = np.random.default_rng(seed)
    antennas = rng.choice([1, 2, 3, 4, 4, 8, 16, rng.integers(1, 17)])
    count = rng.choice([65536, rng.integers(20_000, 140_000)])
    signal, gain = list(KINDS.values())[seed % len(KINDS)](rng, antennas, count)
    samples, noise = signal + gaussian(rng, antennas, count), 1.0
    if rng.random() < 0.5:
        passband = rng.uniform(0.75, 0.9)
        samples = shaped(samples, passband, rng.choice([0, 0.08]))
        samples += 0.03 * gaussian(rng, antennas, count)
        noise = passband + 0.03**2
    gains = gain * 10 ** rng.uniform(-0.3, 0.3, (antennas, 1))
    samples = (samples * gains).astype(np.complex64)
    report = codec.compress(samples, path := folder / "scene", overwrite=True)
    error = np.abs(open_recording(path).read(0, count) - samples) ** 2
    true_db = worst_db(error, np.broadcast_to(noise * gains**2, error.shape))
    flattery = [
        true - (np.inf if reported is None else reported)
        for true, reported in zip(true_db, report.error_db, strict=True)
    ]
    known = max(report.unknown_floor_samples) < count / 2
    return Outcome(report.ratio_to_16_bit, true_db.max(), max(flattery), known)


def print_scenes(seeds: range, folder: Path) -> None:
    outcomes = defaultdict(list)
    for seed in seeds:
        outcomes[list(KINDS)[seed % len(KINDS)]].append(judge(seed, folder))
    print("| Scenes | Worst error, dB | Over the reported, dB | Floor known | Median ratio |")
    print("|---|--:|--:|--:|--:|")
    for kind, each in outcomes.items():
        ratios, errors, flatteries, known = zip(*each, strict=True)
        print(
            f"| {kind} | {max(errors):.1f} | {max(flatteries):+.2f} | {sum(known)} of {len(each)} "
            f"| {np.median(ratios):.1f} |"
        )


def print_captures(captures: Path, folder: Path) -> None:
    from rate_distortion import judge_real

    print("| Capture | Type | Ratio | Stored exactly | Rows | Changed |\n|---|---|--:|--:|--:|--:|")
    for recording in find_recordings([captures], ReadOptions()):
        outcome = judge_real(recording, "all", folder)
        print(
            f"| {Path(recording.name).stem} | {recording.datatype} | {outcome.ratio:.2f} "
            f"| {outcome.exact_share:.0%} | {outcome.rows} | {outcome.changes} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--captures", type=Path, help="compares detect's rows before and after")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.scenes:
            print_scenes(range(arguments.seed, arguments.seed + arguments.scenes), Path(folder))
        if arguments.captures:
            print_captures(arguments.captures, Path(folder))


if __name__ == "__main__":
    main()
