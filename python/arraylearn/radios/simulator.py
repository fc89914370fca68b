"""A simulated array that behaves like a radio: it keeps time, retunes, and overruns."""

import time
from typing import NamedTuple

import numpy as np

from arraylab.arrays import Complexes
from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.timeline import Segment

from .. import tags
from ..scheduler import Items, guarded_block
from .radio import Settings

PACKET_SECONDS = 0.002
DRIVER_BUFFER_SECONDS = 0.5  # A reader that falls further behind causes an overrun.


class Simulator:
    def __init__(
        self, num_channels: int, settings: Settings, seed: int = 0, traffic: str = ""
    ) -> None:
        from arraylab.simulation.airwaves import Airwaves

        self.check(settings)
        self.description = f"Simulated array, seed {seed}" + f", playing {traffic}" * bool(traffic)
        self._airwaves = Airwaves(num_channels, limits.whole_number(seed, "the seed"), traffic)
        self.block = scene_player(self._render(settings))

    def check(self, settings: Settings) -> None:
        if settings.passband != Settings(settings.sample_rate).passband:
            raise InputError("the simulator's bandwidth is 82% of its rate; set the bandwidth to 0")

    def apply(self, old: Settings, new: Settings) -> None:
        self.block.scene = self._render(new)

    def _render(self, settings: Settings) -> "Scene":
        samples, _ = self._airwaves.hear(settings.frequency, settings.sample_rate)
        samples *= np.float32(10 ** ((settings.gain - Settings.gain) / 20))
        parts = samples.view(np.float32)
        np.clip(parts, -1, 1, out=parts)
        return Scene(samples, settings.sample_rate, settings.frequency)


class Scene(NamedTuple):
    samples: Complexes  # [channels, count], to be played in a loop
    sample_rate: float
    frequency: float


class scene_player(guarded_block):
    """Plays `scene` in real time, tagged as UHD tags its streams."""

    def __init__(self, scene: Scene) -> None:
        super().__init__([], [np.complex64] * len(scene.samples))
        self.scene = scene
        self._playing: Scene | None = None
        self._began = self._began_utc_ns = self._tick = 0

    def start(self) -> bool:
        self._playing = None
        return True

    def general_work(self, input_items: Items, output_items: Items) -> int:
        scene, earlier = self.scene, self._playing
        if earlier is None or earlier.sample_rate != scene.sample_rate:
            self._began, self._began_utc_ns, self._tick = time.monotonic_ns(), time.time_ns(), 0
        self._playing = scene
        packet = round(PACKET_SECONDS * scene.sample_rate)
        due = self._wait_for(packet, scene.sample_rate)
        overran = due > DRIVER_BUFFER_SECONDS * scene.sample_rate
        if overran:
            self._tick, due = self._tick + due - packet, packet
        if overran or scene is not earlier:
            self._tag(scene)
        position = self._tick % scene.samples.shape[1]
        chunk = scene.samples[:, position : position + min(due, len(output_items[0]))]
        for output, row in zip(output_items, chunk, strict=True):
            output[: len(row)] = row
        self._tick += chunk.shape[1]
        return chunk.shape[1]

    def _wait_for(self, count: int, rate: float) -> int:
        """Returns how many samples have been taken and not yet sent."""
        due = int((time.monotonic_ns() - self._began) * rate / 1e9) - self._tick
        if due < count:
            time.sleep((count - due) / rate)
        return max(due, count)

    def _tag(self, scene: Scene) -> None:
        now = self._began_utc_ns + round(self._tick * 1e9 / scene.sample_rate)
        tags.write(self, Segment(0, scene.frequency, now, rate=scene.sample_rate))
