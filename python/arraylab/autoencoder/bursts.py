"""A data set of simulated bursts, and its file."""

import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from arraylab.arrays import Complexes, Floats, Integers
from arraylab.autoencoder.modulations import CONSTELLATIONS, SAMPLES_PER_SYMBOL, bits_per_symbol
from arraylab.errors import InputError
from arraylab.files import new_file, reporting_os_errors

FORMAT_VERSION = 1
SUFFIX = ".npz"
EXAMPLE_SAMPLES, BURST_EXAMPLES = 88, 64
BURST_SAMPLES = EXAMPLE_SAMPLES * BURST_EXAMPLES
MAX_EXAMPLES = 1_000_000
MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Bursts:
    """Each burst has its own channel. Noise is added on use, so one set serves every SNR."""

    modulation: str
    samples_per_symbol: int
    clean: Complexes  # [bursts, samples], as they leave the channel, at unit power
    bits: Integers  # [bursts, bits]; symbol k lies within a symbol of sample k * samples_per_symbol
    carrier_offsets: Floats  # [bursts], in cycles a sample

    def __getitem__(self, rows: slice) -> "Bursts":
        kept = self.clean[rows], self.bits[rows], self.carrier_offsets[rows]
        return Bursts(self.modulation, self.samples_per_symbol, *kept)

    def received(self, snr_db: float, seed: int) -> Complexes:
        """With white noise, `snr_db` below the signal over the whole sampled band."""
        noise = np.random.default_rng(seed).standard_normal((*self.clean.shape, 2), np.float32)
        return self.clean + noise.view(np.complex64)[..., 0] * (10 ** (-snr_db / 10) / 2) ** 0.5

    def save(self, path: Path, overwrite: bool = False) -> None:
        # NumPy 1's savez leaves its archive open on a full disk, which ends in a traceback.
        with new_file(path, overwrite=overwrite) as partial, ZipFile(partial, "w") as archive:
            for name, value in {"format_version": FORMAT_VERSION, **vars(self)}.items():
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, value)


def load_bursts(path: Path) -> Bursts:
    foreign = InputError(f"{path}: damaged, or not from `arraylearn autoencoder simulate`")
    try:
        with reporting_os_errors(path, "read"), np.load(path, "r") as file:
            if sum(entry.file_size for entry in file.zip.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: larger than the {MAX_BYTES >> 20} MB limit on data sets")
            if file["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: made by a newer release; upgrade gr-arraylearn")
            modulation, per_symbol, clean, bits, offsets = (file[f.name] for f in fields(Bursts))
        bursts = Bursts(str(modulation), int(per_symbol), clean, bits, offsets)
        if not _is_whole(bursts):
            raise foreign
    except (
        BadZipFile,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        RuntimeError,  # what zipfile makes of damaged flags
    ) as error:
        raise foreign from error
    return bursts


def _is_whole(bursts: Bursts) -> bool:
    count, per_symbol = len(bursts.clean), bursts.samples_per_symbol
    if bursts.modulation not in CONSTELLATIONS or per_symbol not in SAMPLES_PER_SYMBOL or not count:
        return False
    bits = BURST_SAMPLES // per_symbol * bits_per_symbol(bursts.modulation)
    return (
        (bursts.clean.shape, bursts.clean.dtype.name) == ((count, BURST_SAMPLES), "complex64")
        and (bursts.bits.shape, bursts.bits.dtype.name) == ((count, bits), "uint8")
        and (bursts.carrier_offsets.shape, bursts.carrier_offsets.dtype.kind) == ((count,), "f")
        and bursts.bits.max() <= 1
        and bool(np.isfinite(bursts.carrier_offsets).all())
        # Noise is set against unit power, so at any other every SNR would be wrong.
        and np.allclose([np.vdot(burst, burst) for burst in bursts.clean], BURST_SAMPLES, rtol=0.01)
    )
