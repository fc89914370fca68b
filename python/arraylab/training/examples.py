"""Simulated scenes for training the shipped detector, and the examples that each gives."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.frontend import DYNAMIC_RANGE, antenna_weights, spectra
from arraylab.model_card import TIMING, ZOOM
from arraylab.simulation.draws import chance, from_db, log_uniform, weighted_choice
from arraylab.simulation.families import family_bursts
from arraylab.simulation.faults import spoil
from arraylab.simulation.presets import TRAFFIC, Preset
from arraylab.simulation.receiver import Receiver
from arraylab.simulation.scene import Truth, draw_emitters, draw_receiver, render
from arraylab.simulation.traffic import render_traffic
from arraylab.simulation.world import world_bursts
from arraylab.spectral.bands import to_position
from arraylab.spectral.features import FLOOR_BINS, LEVEL_SCALE
from arraylab.spectral.frame import FrameShape
from arraylab.training.targets import Boxes
from arraylab.training.task import Example
from arraylab.training.views import BANDS, Networks, collect_views

ANTENNA_SHARES = {1: 30, 2: 11, 3: 3, 4: 48, 5: 2, 6: 1, 8: 3, 9: 1.5, 12: 0.2, 16: 0.3}
FFT_SHARES = {2048: 88, 64: 1, 256: 3, 512: 3, 1024: 2.5, 4096: 1.5, 8192: 1}
PRESET_SHARES = {
    Preset.FIELD: 54,
    Preset.REFERENCE: 22,
    Preset.OVERLAPPING: 12,
    Preset.VARIED: 8,
    Preset.CELLULAR: 3,
    Preset.NOISE: 1.5,
    Preset.PACKETS: 3.5,
    Preset.SLOTS: 1.2,
    Preset.PULSES: 0.5,
    Preset.CHANNELS: 1.2,
    Preset.CHIRPS: 0.8,
}
# For the band network's second course: overlaps, large arrays and receivers with no faults.
PLAIN_PRESET_SHARES = {Preset.REFERENCE: 45, Preset.OVERLAPPING: 45, Preset.PACKETS: 10}
PLAIN_ANTENNA_SHARES = {1: 14, 2: 12, 3: 4, 4: 56, 5: 3, 8: 4, 9: 3, 12: 1.5, 16: 2.5}
IDEAL_SHARE = 0.35
SLOW_PRESETS = Preset.CHANNELS, Preset.CHIRPS
NARROW_SHARE = 0.09  # of the field's scenes, which are then long
MAX_VIEWS_A_FRAME = 5  # So that crowded scenes do not drown the rest.
GAIN_SAMPLES = 256
MIN_LINE_SNR = 2.5  # A fainter line is not worth looking at.


class _Scene(NamedTuple):
    samples: Complexes
    truths: list[Truth]
    noise: Floats  # [antennas, bins]: the floor
    spoilt: Complexes  # the same samples after the receiver's faults


def band_examples(seed: tuple[int, ...], plain: bool = False) -> dict[str, list[Example]]:
    """By FFT size, since a batch must have one."""
    rng = np.random.default_rng(seed)
    shape, examples = FrameShape(weighted_choice(rng, FFT_SHARES)), []
    for scene in _scenes(rng, shape, plain):
        found = collect_views(rng, scene.spoilt, _boxes(scene, shape), shape, Networks())[BANDS]
        for index in rng.permutation(len(found))[:4]:
            span = slice(*found[index].pop("time").astype(int))
            examples.append(found[index] | {"floor": _floor(scene, span, shape.fft_size)})
    return {f"{BANDS}-{shape.fft_size}": examples}


def burst_examples(seed: tuple[int, ...], networks: Networks) -> dict[str, list[Example]]:
    rng = np.random.default_rng(seed)
    shape = FrameShape(weighted_choice(rng, FFT_SHARES | {2048: 300}))
    examples: dict[str, list[Example]] = {TIMING: [], ZOOM: []}
    for scene in _scenes(rng, shape):
        found = collect_views(rng, scene.spoilt, _boxes(scene, shape), shape, networks)
        for name, kept in examples.items():
            # Lines are many, and much alike.
            dull = [_is_dull(each) for each in found[name]]
            order = np.argsort(rng.random(len(dull)) * (1 + 3 * np.array(dull)))
            most = MAX_VIEWS_A_FRAME * min(len(found[BANDS]) + 1, 5)
            kept += [found[name][n] for n in order[:most] if not dull[n] or chance(rng, 0.4)]
    return examples


def _is_dull(example: Example) -> bool:
    return bool(example["verdict"][3]) if "verdict" in example else not example["target"][1:].any()


def _scenes(rng: Generator, shape: FrameShape, only_plain: bool = False) -> Iterator[_Scene]:
    """One scene and, since that costs little more, perhaps one of its antennas alone."""
    preset = weighted_choice(rng, PLAIN_PRESET_SHARES if only_plain else PRESET_SHARES)
    antennas = weighted_choice(rng, PLAIN_ANTENNA_SHARES if only_plain else ANTENNA_SHARES)
    plain = preset in (Preset.REFERENCE, Preset.OVERLAPPING)
    if preset is Preset.OVERLAPPING:  # One antenna cannot separate these.
        antennas = antennas if antennas > 1 else 4
    receiver = draw_receiver(rng, preset, antennas, shape.fft_size)
    if only_plain and chance(rng, IDEAL_SHARE):
        flat = np.ones_like(receiver.response)
        receiver = replace(receiver, response=flat, dc=0 * receiver.dc, late_noise=0.0)
    samples, truths = _render(rng, preset, receiver, shape)
    noise = receiver.noise_floor(shape.fft_size)
    faulty = chance(rng, 0.8 if preset is Preset.FIELD else 0.05 if plain else 0.3)
    choices = [slice(None)]
    if (
        antennas > 1
        and receiver.hearing[0] * abs(receiver.gains[0])
        and chance(rng, 0.15 if plain else 0.6)
    ):
        choices.append(slice(1))
    for chosen in choices:
        # A frame may begin anywhere, and a recording end anywhere.
        first = int(rng.integers(samples.shape[1] // 8)) * chance(rng, 0.2 if plain else 0.5)
        clean = np.ascontiguousarray(samples[chosen, first:])
        moved = [replace(each, sample_start=each.sample_start - first) for each in truths]
        spoilt, heard = spoil(rng, clean, moved) if faulty else (clean, moved)
        yield _Scene(clean, heard, noise[chosen], np.ascontiguousarray(spoilt, np.complex64))


def _render(
    rng: Generator, preset: Preset, receiver: Receiver, shape: FrameShape
) -> tuple[Complexes, list[Truth]]:
    bins, frames = shape.fft_size, int(rng.choice([1, 2, 2, 3, 3, 4]))
    frames = min(frames, max((1 << 20) // (receiver.antennas * shape.samples), 1))
    if preset not in TRAFFIC:
        hold = 1 if chance(rng, 0.7) else frames
        count = hold * shape.samples
        parts = [
            render(
                rng, receiver, draw_emitters(rng, preset, receiver, count, bins), count, bins, at
            )
            for at in range(0, frames * shape.samples, count)
        ]
        truths = [truth for _, some in parts for truth in some if truth.waveform != "spur"]
        samples = np.hstack([samples for samples, _ in parts])
        spurs = [truth for truth in parts[0][1] if truth.waveform == "spur"]
        truths += [replace(spur, sample_count=samples.shape[1]) for spur in spurs]
        return samples[:, : _cut_short(rng, samples.shape[1], preset)], truths
    count = frames * shape.samples
    if preset is not Preset.FIELD:
        rate = TRAFFIC[preset].sample_rate * log_uniform(rng, 0.8, 2) * bins / FrameShape.fft_size
        rate = max(rate, 0.8 * TRAFFIC[preset].sample_rate)
        # A part of a longer scene, so that bursts run over its ends.
        whole = max(3 * count, 20 * FrameShape().samples * (preset in SLOW_PRESETS))
        first = rng.uniform(0, whole - count)
        bursts = family_bursts(preset, rng, rng, whole, rate)
        bursts = [burst._replace(start=burst.start - first) for burst in bursts]
    elif chance(rng, NARROW_SHARE) and receiver.antennas <= 4:
        count = int(rng.choice([4, 6, 8, 12])) * shape.samples
        bursts = world_bursts(rng, receiver.passband, count, bin_width=1 / bins)
    else:
        count = count if chance(rng, 0.85) else bins * round(log_uniform(rng, 2, shape.slices))
        bursts = world_bursts(rng, receiver.passband, count)
        bursts = [burst for burst in bursts if burst.transmitter.width * bins > 0.05]
    return render_traffic(rng, receiver, bursts, count, bins)


def _cut_short(rng: Generator, count: int, preset: Preset) -> int:
    """As a recording that is shorter than a frame, or even than a slice."""
    short = chance(rng, 0.04 if preset in (Preset.REFERENCE, Preset.OVERLAPPING) else 0.2)
    return max(round(count * log_uniform(rng, 0.003, 1)), 64) if short else count


def _boxes(scene: _Scene, shape: FrameShape) -> Boxes:
    antennas, count = scene.samples.shape
    truths = scene.truths
    spans = [(each.sample_start, each.sample_start + each.sample_count) for each in truths]
    times = np.reshape(spans, (-1, 2)).clip(0, count).astype(float)
    edges = np.reshape([(each.lower, each.upper) for each in truths], (-1, 2))
    pure = np.array([each.waveform in ("spur", "tone") for each in truths], bool)
    lines = pure & (np.diff(times)[:, 0] >= min(count, shape.samples) * 0.9)
    snr = np.array([from_db(each.snr_db) for each in truths]) * antennas**0.5
    boxes = Boxes(times, to_position(edges, shape.fft_size), lines.astype(float), snr)
    faint = lines & (snr < MIN_LINE_SNR * antennas**0.5)
    return boxes.pick((times[:, 1] > times[:, 0]) & ~faint)


def _floor(scene: _Scene, span: slice, fft_size: int) -> Floats:
    """The true floor on the features' scale, after whatever the faults did to the gain."""
    clean, spoilt, noise = scene.samples[:, span], scene.spoilt[:, span], scene.noise
    if clean.shape[1] >= GAIN_SAMPLES and not np.array_equal(clean[:, ::97], spoilt[:, ::97]):
        sent, got = (_blocks(each) for each in (clean, spoilt))
        gain = (got * sent.conj()).mean(axis=2) / (np.mean(np.abs(sent) ** 2, axis=2) + 1e-20)
        added = np.mean(np.abs(got - gain[..., None] * sent) ** 2, axis=2)
        noise = noise * np.mean(np.abs(gain) ** 2, axis=1, keepdims=True)
        noise = noise + np.minimum(np.quantile(added, 0.2, axis=1), 1)[:, None] * 0.8
    power = np.mean(np.abs(spectra(spoilt, fft_size)) ** 2, axis=1)
    weights = antenna_weights(power)
    floor = (weights @ noise).reshape(-1, FLOOR_BINS).mean(axis=1)
    level = (weights @ power).reshape(-1, FLOOR_BINS).mean(axis=1)
    floor = np.minimum(floor, 1.5 * level) + max(level.max(), 1) * DYNAMIC_RANGE
    return (LEVEL_SCALE * np.log2(floor)).astype(np.float32)


def _blocks(samples: Complexes) -> Complexes:
    """[antennas, blocks, samples]: every fourth block, without its mean."""
    whole = samples[:, : samples.shape[1] // GAIN_SAMPLES * GAIN_SAMPLES]
    blocks = whole.reshape(len(samples), -1, GAIN_SAMPLES)[:, ::4]
    return blocks - blocks.mean(axis=2, keepdims=True)
