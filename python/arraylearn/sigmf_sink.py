"""Records an array as SigMF."""

from collections.abc import Sequence
from pathlib import Path

from arraylab.errors import InputError
from arraylab.recording import limits
from arraylab.recording.geometry import geometry_fields
from arraylab.recording.writing import ENCODERS
from arraylab.spectral.frame import check_antennas

from .arraylearn_python import sample_writer
from .messages import read_signal
from .scheduler import hier_block, message_sink
from .sigmf_files import SigmfFiles

ANNOTATIONS = "annotations"


class sigmf_sink(hier_block):
    """Writes one interleaved pair, with a capture for each retune, gap and change of gain.

    `sample_rate` and `frequency` hold until the first input's tags say otherwise. A new rate
    starts a new pair, `path`-2 and so on. The flowgraph ends after `max_samples`, unless that
    is 0, and when a write fails; see `error`. `positions` are each antenna's (x, y) or
    (x, y, z), in metres. Signals sent to the `annotations` port are written as labels. With
    `overwrite`, an earlier recording is replaced once the flowgraph stops without a failure.
    """

    def __init__(
        self,
        path: str | Path,
        num_channels: int = 4,
        datatype: str = "cf32_le",
        sample_rate: float = 0,
        frequency: float = 0,
        max_samples: int = 0,
        positions: Sequence[Sequence[float]] = (),
        description: str = "",
        overwrite: bool = False,
    ) -> None:
        check_antennas(num_channels)
        if datatype not in ENCODERS:
            raise InputError(f"`datatype` must be {' or '.join(ENCODERS)}, not {datatype!r}")
        if not Path(path).name:
            raise InputError("the recording needs a file name")
        geometry = geometry_fields(positions, num_channels) if len(positions) else {}
        files = SigmfFiles(Path(path), datatype, num_channels, description, geometry, overwrite)
        super().__init__("sigmf_sink", num_channels, 0)
        self._files = files
        self._writer = sample_writer(
            num_channels,
            datatype,
            limits.number(sample_rate, "`sample_rate`", 0),
            limits.number(frequency, "`frequency`"),
            limits.whole_number(max_samples, "`max_samples`"),
            files.begin_capture,
            files.stop,
        )
        self.connect_ports(num_channels, self, self._writer)
        labels = message_sink(ANNOTATIONS, read_signal, files.annotate, files.save_annotations)
        self.expose_input(labels, ANNOTATIONS)

    @property
    def error(self) -> BaseException | None:
        return self._files.error

    def paths(self) -> list[Path]:
        """The metadata files written so far."""
        return self._files.paths

    def samples_written(self) -> int:
        return self._writer.samples_written()
