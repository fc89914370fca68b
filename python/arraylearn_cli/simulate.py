"""`arraylearn simulate`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from arraylab.errors import InputError
from arraylab.files import check_new_file
from arraylab.frame import MAX_ANTENNAS, FrameShape
from arraylab.recording import ReadOptions
from arraylab.simulation.presets import Preset
from arraylearn_cli import options
from arraylearn_cli.console import plural, printable, progress_bar

# A scene is rendered whole, so this bounds the memory.
MAX_SCENE_SAMPLES = 1 << 25


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="Where the recordings go.")],
    preset: Annotated[Preset, Option(help="The kind of scene.")] = Preset.REFERENCE,
    antennas: Annotated[int, Option(min=1, max=MAX_ANTENNAS)] = 4,
    recordings: Annotated[int, Option(min=1, help="Each has its own array and receiver.")] = 4,
    frames: Annotated[int, Option(min=1, help="Frames in each recording.")] = 16,
    hold: Annotated[int, Option(min=1, help="Frames before new emitters are drawn.")] = 1,
    seed: options.Seed = 0,
    fft_size: Annotated[int, Option(help="Samples a slice.")] = FrameShape.fft_size,
    slices: Annotated[int, Option(min=4, help="Slices a frame.")] = FrameShape.slices,
    datatype: Annotated[Literal["cf32_le", "ci16_le"], Option("--format")] = "cf32_le",
    rate: Annotated[float, Option(metavar="HZ", help="Sample rate.")] = 50e6,
    frequency: Annotated[float, Option(metavar="HZ", help="Centre frequency.")] = 915e6,
    overwrite: options.Overwrite = False,
) -> None:
    """Write simulated array recordings, as labelled SigMF."""
    from arraylab.simulation.recordings import Simulation

    shape = FrameShape(fft_size, slices)
    ReadOptions(sample_rate=rate, frequency=frequency).check()
    if min(hold, frames) * shape.samples * antennas > MAX_SCENE_SAMPLES:
        most = MAX_SCENE_SAMPLES // (shape.samples * antennas)
        raise InputError(f"--hold may be at most {most} for these frames and antennas")
    bases = [out / f"scene-{index:04d}" for index in range(recordings)]
    for base in bases:
        for suffix in (".sigmf-meta", ".sigmf-data"):
            check_new_file(base.with_suffix(suffix), overwrite=overwrite)
    simulation = Simulation(preset, antennas, frames, hold, shape, rate, frequency, datatype)
    with progress_bar("Simulating", recordings * frames) as advance:
        for index, base in enumerate(bases):
            simulation.write(base, (seed, index), overwrite, advance)
    size = f"{plural(recordings, 'simulated recording')} of {plural(frames, 'frame')}"
    print(f"Wrote {size} to {printable(str(out))}")
