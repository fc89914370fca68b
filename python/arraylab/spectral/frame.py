"""The shape of a frame, and the limits on it."""

from dataclasses import dataclass

from arraylab.errors import InputError

MAX_ANTENNAS = 16
FFT_MULTIPLE = 64
MAX_FFT_SIZE = 65536
MAX_SLICES = 1024
MAX_FRAME_SAMPLES = 1 << 21


@dataclass(frozen=True)
class FrameShape:
    """A frame is `slices` back-to-back FFTs of `fft_size` samples."""

    fft_size: int = 2048
    slices: int = 32

    def __post_init__(self) -> None:
        if not 0 < self.fft_size <= MAX_FFT_SIZE or self.fft_size % FFT_MULTIPLE:
            raise InputError(
                f"the FFT size must be a multiple of {FFT_MULTIPLE} up to {MAX_FFT_SIZE}, "
                f"not {self.fft_size}"
            )
        if not 0 < self.slices <= MAX_SLICES:
            raise InputError(f"a frame must have 1 to {MAX_SLICES} slices, not {self.slices}")
        if self.samples > MAX_FRAME_SAMPLES:
            raise InputError(
                f"a frame may hold {MAX_FRAME_SAMPLES} samples, not {self.slices} x {self.fft_size}"
            )

    @property
    def samples(self) -> int:
        return self.fft_size * self.slices


def check_antennas(count: int) -> None:
    if not 1 <= count <= MAX_ANTENNAS:
        raise InputError(f"1 to {MAX_ANTENNAS} antennas are supported, not {count}")
