"""The input that a feature is timed on. Timed processes import this, so it loads nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATE, SLICES = 50e6, 32
USUAL_VALUES = 384 * 65536 * 4  # samples, over all antennas
LENGTHS = {"usual": USUAL_VALUES, "tenfold": 10 * USUAL_VALUES}
TINY_SAMPLES = 65536


@dataclass(frozen=True)
class Workload:
    """One raw file an antenna or, if `interleaved`, one for all."""

    folder: Path
    antennas: int = 4
    fft_size: int = 2048
    datatype: str = "cf32_le"
    interleaved: bool = False
    length: str = "usual"  # or tiny, or tenfold
    band: str = "reference"  # or steady, packets, empty, crowded or crowded-mid-frame

    @property
    def samples(self) -> int:
        """Of each antenna."""
        if self.length == "tiny":
            return TINY_SAMPLES
        return LENGTHS[self.length] // self.antennas // TINY_SAMPLES * TINY_SAMPLES

    @property
    def files(self) -> list[str]:
        count = 1 if self.interleaved else self.antennas
        return [str(self.folder / f"{index}.iq") for index in range(count)]

    @property
    def out(self) -> Path:
        """A folder for outputs, which is emptied before each run."""
        return self.folder / "out"

    def arguments(self) -> list[str]:
        """The input, as the command takes it."""
        described = f"--format {self.datatype} --rate {RATE} --num-channels {self.antennas}"
        return [*self.files, *described.split()]

    def recording(self) -> Any:
        """The input, as the library takes it."""
        from arraylab.recording import ReadOptions, open_recording

        options = ReadOptions(self.datatype, RATE, num_channels=self.antennas)
        return open_recording(self.files, options)

    def stock_sources(self, top: Any, vlen: int = 1) -> list[Any]:
        """The input from stock blocks: an endpoint an antenna, with `vlen` samples an item."""
        from gnuradio import blocks, gr

        size, convert = {
            "cf32_le": (gr.sizeof_gr_complex, None),
            "ci16_le": (4, lambda: blocks.interleaved_short_to_complex(True, False, 2**15)),
            "ci8": (2, lambda: blocks.interleaved_char_to_complex(True, 2**7)),
        }[self.datatype]
        if not (convert or self.interleaved):
            return [blocks.file_source(size * vlen, path) for path in self.files]
        row = size * self.antennas if self.interleaved else size
        ends = [blocks.file_source(row, path) for path in self.files]
        if self.interleaved:
            top.connect(ends[0], split := blocks.vector_to_streams(size, self.antennas))
            ends = [(split, port) for port in range(self.antennas)]
        for antenna in range(self.antennas):
            chain = [ends[antenna], *([convert()] if convert else [])]
            chain += [blocks.stream_to_vector(gr.sizeof_gr_complex, vlen)] if vlen > 1 else []
            if len(chain) > 1:
                top.connect(*chain)
            ends[antenna] = chain[-1]
        return ends

    def feed(self, top: Any, block: Any) -> None:
        """Runs stock sources into the block."""
        for antenna, source in enumerate(self.stock_sources(top)):
            top.connect(source, (block, antenna))
        top.run()
