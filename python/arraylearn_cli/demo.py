"""`arraylearn demo`"""

from functools import partial
from itertools import count
from pathlib import Path

import click

from arraylearn_cli import options
from arraylearn_cli.detect import detect

NBIOT = Path(__file__).parent / "data" / "nbiot-uplink.sigmf-meta"


@click.command()
@click.option("--out", type=options.PATH, metavar="DIR", help="[default: a new folder, demo]")
@options.overwrite
def demo(out: Path | None, overwrite: bool) -> None:
    """Detect the signals in two simulated scenes and a real recording, and draw them."""
    from arraylab.simulation.emitters import STEADY, Emitter
    from arraylab.simulation.presets import Preset
    from arraylab.simulation.recordings import Simulation

    if out is None:
        folders = (Path("demo" if number == 1 else f"demo-{number}") for number in count(1))
        out = next(folder for folder in folders if not folder.exists())
    emitters = (
        Emitter("ofdm", 380, 14, STEADY, echoes=2, centre=-540, azimuth=0.6),
        Emitter("gfsk", 40, 22, ((0.1, 0.3), (0.55, 0.7)), echoes=1, centre=-230, azimuth=-2.0),
        Emitter("fm", 12, 18, STEADY, echoes=0, centre=-90, azimuth=2.5),
        Emitter("qam", 260, 16, STEADY, echoes=1, centre=220, azimuth=-0.9),
        Emitter("psk", 90, 17, ((0.35, 0.9),), echoes=0, centre=300, azimuth=1.7),
        Emitter("psk", 110, -3, STEADY, echoes=0, centre=500, azimuth=3.0),
        Emitter("ofdm", 140, 8, ((0.2, 0.62),), echoes=0, centre=700, azimuth=-1.4),
    )
    scene = Simulation(frames=8, hold=8, emitters=emitters).write(
        out / "simulated", (0,), overwrite
    )
    print("A simulated 4-antenna scene. Seven emitters: two overlap, and one is under the noise.")
    show = partial(click.get_current_context().invoke, detect, overwrite=overwrite)
    show(paths=[scene], plot=out / "simulated.png")
    packets = Simulation(Preset.PACKETS, frames=4, hold=4).write(out / "packets", (1,), overwrite)
    print("\nSimulated packets and their acknowledgements, with two hoppers that land on them.")
    show(paths=[packets], plot=out / "packets.png")
    print("\nA real NB-IoT uplink, on one antenna. Recorded by Daniel Estévez (CC BY 4.0).")
    show(paths=[NBIOT], plot=out / "nbiot.png")
