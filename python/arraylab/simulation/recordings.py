"""Writes simulated scenes as labelled SigMF."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from arraylab.arrays import Complexes, Floats
from arraylab.detection.labels import FULLY_LABELLED
from arraylab.recording import fields, write_sigmf
from arraylab.simulation.emitters import Emitter
from arraylab.simulation.families import family_bursts
from arraylab.simulation.faults import spoil
from arraylab.simulation.presets import TRAFFIC, Preset
from arraylab.simulation.receiver import Receiver
from arraylab.simulation.scene import Truth, draw_emitters, draw_receiver, render
from arraylab.simulation.traffic import render_traffic
from arraylab.simulation.world import world_bursts
from arraylab.spectral.frame import FrameShape

# The noise is 11 steps rms in 16 bits, which leaves 66 dB of headroom.
NOISE_AMPLITUDE = np.float32(1 / 2048)


@dataclass(frozen=True)
class Simulation:
    preset: Preset = Preset.REFERENCE
    antennas: int = 4
    frames: int = 16
    hold: int = 1  # frames before new emitters are drawn
    shape: FrameShape = field(default_factory=FrameShape)
    sample_rate: float = 50e6
    frequency: float = 915e6
    datatype: Literal["cf32_le", "ci16_le"] = "cf32_le"
    emitters: tuple[Emitter, ...] | None = None  # in place of random ones
    receiver: Receiver | None = None
    positions: Floats | None = None  # [antennas, 2], in metres, for the metadata

    def write(
        self,
        base: Path,
        seed: tuple[int, ...],
        overwrite: bool = False,
        advance: Callable[[int], object] = int,
    ) -> Path:
        """One recording, through one receiver. `advance` hears of each run of frames made."""
        annotations: list[dict[str, Any]] = []

        def blocks() -> Iterator[Complexes]:
            rng = np.random.default_rng(seed)
            fft_size = self.shape.fft_size
            receiver = self.receiver or draw_receiver(rng, self.preset, self.antennas, fft_size)
            for first in range(0, self.frames, self.hold):
                frames = min(self.hold, self.frames - first)
                start, count = first * self.shape.samples, frames * self.shape.samples
                samples, truths = self.scene(rng, seed, receiver, count, start)
                annotations.extend(map(self._annotation, truths))
                advance(frames)
                yield samples * NOISE_AMPLITUDE

        capture = fields.capture_fields(0, self.frequency)
        if self.positions is not None:
            capture["spatial:element_geometry"] = [{"point": [*xy, 0.0]} for xy in self.positions]
        described = fields.global_fields(
            self.datatype,
            self.antennas,
            self.sample_rate,
            recorder="gr-arraylearn simulator",
            description=f"Simulated: {self.preset.value} scenes, seed {list(seed)}",
        )
        return write_sigmf(
            base,
            blocks(),
            datatype=self.datatype,
            sample_rate=self.sample_rate,
            captures=[capture],
            annotations=annotations,
            global_fields={
                **described,
                "spatial:num_elements": self.antennas,
                "spatial:channel_index": 0,
                FULLY_LABELLED: True,
            },
            overwrite=overwrite,
        )

    def scene(
        self, rng: Generator, seed: tuple[int, ...], receiver: Receiver, count: int, start: int = 0
    ) -> tuple[Complexes, list[Truth]]:
        """`count` samples, with unit noise. The `seed` fixes traffic's transmitters."""
        fft_size = self.shape.fft_size
        if self.preset not in TRAFFIC:
            emitters = self.emitters or draw_emitters(rng, self.preset, receiver, count, fft_size)
            return render(rng, receiver, emitters, count, fft_size, start)
        if self.preset is Preset.FIELD:
            bursts = world_bursts(rng, receiver.passband, count)
            samples, truths = spoil(rng, *render_traffic(rng, receiver, bursts, count, fft_size))
            return samples, [replace(t, sample_start=t.sample_start + start) for t in truths]
        cast = np.random.default_rng((*seed, 1))
        bursts = family_bursts(self.preset, cast, rng, count, self.sample_rate)
        return render_traffic(rng, receiver, bursts, count, fft_size, start)

    def _annotation(self, truth: Truth) -> dict[str, Any]:
        edges = (self.frequency + edge * self.sample_rate for edge in (truth.lower, truth.upper))
        span = truth.sample_start, truth.sample_count
        annotation = fields.annotation_fields(*span, *edges, label=truth.waveform)
        annotation["arraylearn:snr_db"] = round(truth.snr_db, 2)
        if truth.azimuth_deg is not None:
            annotation["spatial:signal_azimuth"] = round(truth.azimuth_deg, 2)
        if truth.emitter is not None:
            annotation["arraylearn:emitter"] = truth.emitter
        return annotation
