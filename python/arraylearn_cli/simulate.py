"""`arraylearn simulate`"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from arraylab.errors import InputError
from arraylab.files import check_new_file
from arraylab.recording import ReadOptions
from arraylab.simulation.presets import TRAFFIC, Layout, Preset, Traffic
from arraylab.spectral.frame import MAX_ANTENNAS, FrameShape
from arraylab.wording import plural
from arraylearn_cli import options
from arraylearn_cli.console import printable, progress_bar

# A scene is rendered whole, so this bounds the memory.
MAX_SCENE_SAMPLES = 1 << 25


@click.command(context_settings={"show_default": True})
@click.option("--out", type=options.PATH, metavar="DIR", required=True, help="Where they go.")
@click.option("--preset", type=click.Choice([p.value for p in Preset]), default="reference")
@click.option(
    "--array",
    type=click.Choice([layout.value for layout in Layout]),
    help="One array for every recording and seed, with its positions, and no echoes.",
)
@click.option("--antennas", type=click.IntRange(1, MAX_ANTENNAS), default=4)
@click.option(
    "--recordings", type=options.COUNT, default=4, help="Each has its own array and receiver."
)
@click.option(
    "--frames", type=options.COUNT, help="In each recording. [default: 16, or the traffic's]"
)
@click.option(
    "--hold", type=options.COUNT, help="Frames in each scene. [default: 1; for traffic, up to 128]"
)
@click.option("--fft-size", default=FrameShape.fft_size, help="Samples a slice.")
@click.option("--slices", type=click.IntRange(4), default=FrameShape.slices, help="Slices a frame.")
@click.option("--format", "datatype", type=click.Choice(["cf32_le", "ci16_le"]), default="cf32_le")
@click.option(
    "--rate", metavar="HZ", type=float, help="Sample rate. [default: 50e6, or the traffic's]"
)
@click.option("--frequency", metavar="HZ", default=915e6, help="Centre frequency.")
@options.seed
@options.overwrite
def simulate(
    out: Path,
    preset: str,
    array: str | None,
    antennas: int,
    recordings: int,
    frames: int | None,
    hold: int | None,
    fft_size: int,
    slices: int,
    datatype: Literal["cf32_le", "ci16_le"],
    rate: float | None,
    frequency: float,
    seed: int,
    overwrite: bool,
) -> None:
    """Write simulated array recordings, as labelled SigMF."""
    from arraylab.simulation.layouts import fixed_array
    from arraylab.simulation.recordings import Simulation

    shape = FrameShape(fft_size, slices)
    traffic = TRAFFIC.get(Preset(preset))
    usual = traffic or Traffic(sample_rate=50e6, frames=16)
    rate, frames = usual.sample_rate if rate is None else rate, frames or usual.frames
    max_hold = MAX_SCENE_SAMPLES // (shape.samples * antennas)
    hold = hold or (min(max_hold, 128) if traffic else 1)
    ReadOptions(sample_rate=rate, frequency=frequency).check()
    if min(hold, frames) > max_hold:
        raise InputError(f"--hold may be at most {max_hold} for these frames and antennas")
    bases = [out / f"scene-{index:04d}" for index in range(recordings)]
    for base in bases:
        for suffix in (".sigmf-meta", ".sigmf-data"):
            check_new_file(base.with_suffix(suffix), overwrite=overwrite)
    simulation = Simulation(
        Preset(preset), antennas, frames, hold, shape, rate, frequency, datatype
    )
    if array:
        receiver, positions = fixed_array(Layout(array), antennas, frequency, rate)
        simulation = replace(simulation, receiver=receiver, positions=positions)
    with progress_bar("Simulating", recordings * frames) as advance:
        for index, base in enumerate(bases):
            simulation.write(base, (seed, index), overwrite, advance)
    size = f"{plural(recordings, 'simulated recording')} of {plural(frames, 'frame')}"
    print(f"Wrote {size} to {printable(str(out))}")
