"""Writes simulated scenes as labelled SigMF."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from arraylab.arrays import Complexes, Floats
from arraylab.frame import FrameShape
from arraylab.labels import FULLY_LABELLED
from arraylab.recording import write_sigmf
from arraylab.simulation.emitters import Emitter
from arraylab.simulation.presets import Preset
from arraylab.simulation.receiver import Receiver
from arraylab.simulation.scene import Truth, draw_emitters, draw_receiver, render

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
                emitters = self.emitters or draw_emitters(
                    rng, self.preset, receiver, count, fft_size
                )
                samples, truths = render(rng, receiver, emitters, count, fft_size, start)
                annotations.extend(map(self._annotation, truths))
                advance(frames)
                yield samples * NOISE_AMPLITUDE

        capture: dict[str, Any] = {"core:sample_start": 0, "core:frequency": self.frequency}
        if self.positions is not None:
            capture["spatial:element_geometry"] = [{"point": [*xy, 0.0]} for xy in self.positions]
        return write_sigmf(
            base,
            blocks(),
            datatype=self.datatype,
            sample_rate=self.sample_rate,
            captures=[capture],
            annotations=annotations,
            global_fields={
                "core:description": f"Simulated: {self.preset.value} scenes, seed {list(seed)}",
                "core:recorder": "gr-arraylearn simulator",
                "spatial:num_elements": self.antennas,
                "spatial:channel_index": 0,
                FULLY_LABELLED: True,
            },
            overwrite=overwrite,
        )

    def _annotation(self, truth: Truth) -> dict[str, Any]:
        annotation = {
            "core:sample_start": truth.sample_start,
            "core:sample_count": truth.sample_count,
            "core:freq_lower_edge": self.frequency + truth.lower * self.sample_rate,
            "core:freq_upper_edge": self.frequency + truth.upper * self.sample_rate,
            "core:label": truth.waveform,
            "arraylearn:snr_db": round(truth.snr_db, 2),
        }
        if truth.azimuth_deg is not None:
            annotation["spatial:signal_azimuth"] = round(truth.azimuth_deg, 2)
        return annotation
