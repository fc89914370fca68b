"""Measures the codec: ratio, error and detections, and the rate-distortion plot.

.venv/bin/python benchmarks/rate_distortion.py [--plot PNG] [--captures FOLDER]
FOLDER holds ula9/, lte/ and nbiot/. The zstd command must be installed.
"""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio import arraylearn
from matplotlib.figure import Figure

from arraylab import codec
from arraylab.arrays import Complexes, Floats
from arraylab.detection.detector import Detector
from arraylab.detection.evaluation import evaluate
from arraylab.frontend import spectra
from arraylab.recording import ReadOptions, Recording, open_recording
from arraylab.simulation.receiver import REFERENCE_PASSBAND, reference_receiver
from arraylab.simulation.recordings import NOISE_AMPLITUDE, Simulation
from arraylab.spectral.bands import iou

FRAMES, BINS, FRAME = 8, 2048, 65536
PASSBAND = np.abs(np.arange(BINS) / BINS - 0.5) < REFERENCE_PASSBAND / 2
MARGINS = {"all": (0, 5, 10, 15, 20, 25, 30), "signals": (-6, -4, -1, 3, 10)}
CLEAR_CONFIDENCE = 0.8
Point = tuple[float, float]  # bytes, and error power over the floor


class Scene(NamedTuple):
    recording: Recording
    floor: Floats  # [antennas]: the simulator's own, averaged over the passband


class RealOutcome(NamedTuple):
    ratio: float
    exact_share: float  # of the samples
    rows: int
    changes: int  # rows that only one side has
    clear_changes: int  # those with a high confidence
    phase_degrees: float


def simulate(count: int, seed: int, folder: Path) -> list[Scene]:
    scenes = []
    for index in range(count):
        receiver = reference_receiver(np.random.default_rng((seed, index, 1)), 4)
        simulation = Simulation(frames=FRAMES, datatype="ci16_le", receiver=receiver)
        path = simulation.write(folder / str(index), (seed, index))
        floor = receiver.noise_floor(BINS)[:, PASSBAND].mean(axis=1) * NOISE_AMPLITUDE**2
        scenes.append(Scene(open_recording(path), floor))
    return scenes


def whole(recording: Recording) -> Complexes:
    return recording.read(0, recording.num_samples)


def relative_error(scene: Scene, error: Complexes) -> Floats:
    return np.mean(np.abs(error) ** 2, axis=1) / scene.floor


def errors_in_signals(scene: Scene, error: Complexes) -> list[float]:
    """Over the floor, in the box of each signal above 6 dB."""
    power = np.mean(np.abs(spectra(error, BINS)) ** 2 / scene.floor[:, None, None], axis=0)
    rate, centre = scene.recording.require_sample_rate(), scene.recording.captures[0].frequency
    levels = []
    for label in scene.recording.annotations:
        if label.fields["arraylearn:snr_db"] > 6:
            edges = np.array([label.freq_lower_edge, label.freq_upper_edge]) - centre
            low, high = np.rint((edges / rate + 0.5) * BINS).astype(int)
            first, last = label.sample_start, label.sample_start + label.sample_count - 1
            levels.append(power[first // BINS : last // BINS + 1, low : high + 1].mean())
    return levels


def print_targets(scenes: list[Scene], folder: Path) -> None:
    originals = [scene.recording for scene in scenes]
    print(
        f"{len(scenes) * FRAMES} frames; F1 {evaluate(originals, Detector('')).rows.model.f1:.4f}"
    )
    for keep in MARGINS:
        ratios, shifted, errors, inside, packed = [], [], [], [], []
        for index, scene in enumerate(scenes):
            path = folder / f"{index}-{keep}"
            ratios.append(codec.compress(scene.recording, path, codec.Settings(keep)).ratio)
            packed.append(open_recording(path))
            straddling = whole(scene.recording)[:, FRAME // 2 : -FRAME // 2]
            shifted.append(len(codec.encode(straddling, codec.Settings(keep))) / straddling.size)
            error = whole(packed[-1]) - whole(scene.recording)
            errors += list(10 * np.log10(relative_error(scene, error)))
            inside += errors_in_signals(scene, error)
        print(
            f"--keep {keep}: {1 / np.mean(np.reciprocal(ratios)):.2f}x ({min(ratios):.2f} to "
            f"{max(ratios):.2f}); error {np.mean(errors):.2f} dB (worst antenna {max(errors):.2f});"
            f" in {len(inside)} signals {10 * np.log10(np.mean(inside)):.2f} dB "
            f"(worst {10 * np.log10(max(inside)):.2f}); "
            f"F1 {evaluate(packed, Detector('')).rows.model.f1:.4f}; "
            f"{4 / np.mean(shifted):.2f}x with emitters changing mid-chunk"
        )


def block_floating_point(scene: Scene, samples: Complexes, bits: int) -> Point:
    """O-RAN's: 12 samples share a byte that holds their exponent."""
    parts = samples.view(np.float32)[:, : samples.shape[1] // 12 * 24].reshape(4, -1, 24) * 2**15
    peak = np.maximum(parts, -1 - parts).max(axis=2, keepdims=True)
    step = 2 ** np.maximum(np.ceil(np.log2(peak + 1)) + 1 - bits, 0)
    error = np.minimum(np.rint(parts / step), 2 ** (bits - 1) - 1) * step - parts
    power = 2 * np.mean((error / 2**15) ** 2, axis=(1, 2))
    return samples.size * (24 * bits + 8) / 96, np.mean(power / scene.floor)


def per_antenna(scene: Scene, samples: Complexes, margin_db: float) -> Point:
    """Rounding in time, given the true floor and an ideal entropy coder for each frame."""
    step = np.sqrt(6 * scene.floor / 10 ** (margin_db / 10))[:, None]
    whole_steps = np.rint(samples.view(np.float32) / step)
    bits = 0.0
    for frame in whole_steps.reshape(-1, 2 * FRAME).astype(int):
        counts = np.bincount(frame - frame.min())
        bits -= np.sum(counts[counts > 0] * np.log2(counts[counts > 0] / len(frame)))
    return bits / 8, relative_error(
        scene, (whole_steps * step).astype(float).view(complex) - samples
    ).mean()


def ours(scene: Scene, samples: Complexes, settings: codec.Settings, together: bool) -> Point:
    parts = [codec.encode(rows, settings) for rows in ([samples] if together else samples[:, None])]
    error = np.vstack([codec.decode(part) for part in parts]) - samples
    return sum(map(len, parts)), relative_error(scene, error).mean()


def plot(scenes: list[Scene], path: Path) -> None:
    points: dict[str, list[list[Point]]] = defaultdict(list)
    zstd_bytes = 0
    for scene in scenes:
        samples = whole(scene.recording)
        for keep, margins in MARGINS.items():
            points[f"--keep {keep}"].append(
                [ours(scene, samples, codec.Settings(keep, margin), True) for margin in margins]
            )
        alone = [codec.Settings("all", margin, REFERENCE_PASSBAND) for margin in MARGINS["all"]]
        points["This codec, each antenna alone"].append(
            [ours(scene, samples, settings, False) for settings in alone]
        )
        points["Per-antenna rounding, ideal entropy coder"].append(
            [per_antenna(scene, samples, margin) for margin in MARGINS["all"]]
        )
        points["Block floating point, 4 to 9 bits"].append(
            [block_floating_point(scene, samples, bits) for bits in range(4, 10)]
        )
        data = Path(scene.recording.name).with_suffix(".sigmf-data")
        zstd_bytes += len(subprocess.check_output(["zstd", "-3", "--stdout", data]))

    size = 4 * 4 * FRAMES * FRAME
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots()
    for name, values in points.items():
        mean_bytes, error = np.mean(values, axis=0).T
        ratios, decibels = size / mean_bytes, 10 * np.log10(error)
        print(name, *(f"{r:.2f}x at {d:.1f} dB;" for r, d in zip(ratios, decibels, strict=True)))
        axes.plot(ratios, decibels, "o-", label=name, markersize=4)
        if name.startswith(("--keep", "Block")):
            usual = -1 if name.startswith("Block") else 2
            text = f"{'9 bits' if usual < 0 else 'default'}, {ratios[usual]:.1f}x"
            place = ratios[usual], decibels[usual]
            offset = (-66, 0) if usual < 0 else (6, -12)
            axes.annotate(text, place, xytext=offset, textcoords="offset points")
    lossless = size * len(scenes) / zstd_bytes
    print(f"zstd -3: {lossless:.2f}x")
    axes.axvline(lossless, color="black", linestyle="--", label="zstd -3, lossless")
    embedding = "The paper's embedding in 16 bits; gives no samples back"
    axes.axvline(2, color="grey", linestyle=":", label=embedding)
    ticks = [1, 2, 4, 8, 16, 32, 64, 128]
    axes.set(xscale="log", xlabel="Times smaller than 16-bit I and Q")
    axes.set(ylabel="Error over the whole band, against the noise floor (dB)")
    axes.set_title("Simulated reference scenes, 4 antennas; lower right is better")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)


def real_recordings(folder: Path) -> dict[str, list[Recording]]:
    raw = ReadOptions("ci8", 19.2e6)
    return {
        "ula9": [open_recording(path) for path in sorted(folder.glob("ula9/*.sigmf-meta"))],
        "lte": [open_recording(path, raw) for path in sorted(folder.glob("lte/*.bin"))],
        "nbiot": [open_recording(path) for path in folder.glob("nbiot/*.sigmf-meta")],
    }


def judge_real(recording: Recording, keep: str, folder: Path) -> RealOutcome:
    report = codec.compress(recording, folder / "real", codec.Settings(keep), overwrite=True)
    both = recording, open_recording(folder / "real")
    rows = [arraylearn.find_signals(each) for each in both]
    bands = [np.reshape([(s.freq_lower_edge, s.freq_upper_edge) for s in r], (-1, 2)) for r in rows]
    times = [np.reshape([(s.sample_start, s.sample_end) for s in r], (-1, 2)) for r in rows]
    same = (iou(*bands) >= 0.5) & (iou(*times) > 0)
    changed = [
        signal.confidence
        for signals, matched in zip(rows, (same.any(axis=1), same.any(axis=0)), strict=True)
        for signal, found in zip(signals, matched, strict=True)
        if not found
    ]
    before, after = (x @ x.conj().T for x in (whole(each).astype(complex) for each in both))
    phase = np.degrees(np.abs(np.angle(after * before.conj()))).max()
    clear = sum(confidence >= CLEAR_CONFIDENCE for confidence in changed)
    return RealOutcome(
        report.ratio,
        report.exact_samples / recording.num_samples,
        len(rows[0]),
        len(changed),
        clear,
        phase,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--captures", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if scenes := simulate(arguments.recordings, arguments.seed, folder):
            print_targets(scenes, folder)
        if arguments.plot:
            plot(scenes, arguments.plot)
        for kind, found in (
            real_recordings(arguments.captures) if arguments.captures else {}
        ).items():
            for keep in MARGINS:
                ratios, _, rows, changes, clear, phases = zip(
                    *(judge_real(recording, keep, folder) for recording in found), strict=True
                )
                print(
                    f"{kind}, --keep {keep}: {min(ratios):.2f} to {max(ratios):.2f}x; "
                    f"{sum(changes)} rows differ ({sum(clear)} confident) among {sum(rows)}; "
                    f"phases within {max(phases):.2f} degrees"
                )


if __name__ == "__main__":
    main()
