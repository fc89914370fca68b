"""Widens a box that holds only the carrier of an amplitude-modulated signal."""

import numpy as np

from arraylab.arrays import Complexes

MIN_SAMPLES, MAX_SAMPLES, MAX_WIDTH, MAX_CYCLES = 2048, 1 << 15, 0.015, 200
MIN_SIGMAS, MIN_GROWTH, OCCUPIED_SHARE = 4, 2.5, 0.99


@np.errstate(all="ignore")
def with_sidebands(samples: Complexes, lower: float, upper: float) -> tuple[float, float]:
    """Of [antennas, count], with edges in cycles a sample.

    It demodulates against what the box holds. Sidebands are then in phase, while noise and
    neighbours share their power evenly with the quadrature, so no noise floor is needed.
    """
    count, width = min(samples.shape[1], MAX_SAMPLES), upper - lower
    if count < MIN_SAMPLES or width > MAX_WIDTH or width * count > MAX_CYCLES:
        return lower, upper
    from scipy import fft  # Few boxes come this far, and it is slow to load.

    size, centre = fft.next_fast_len(count, real=True), (lower + upper) / 2
    half = max(round(width * size / 2), 2)
    spectra = fft.fft(samples[:, :count] / np.abs(samples[:, :count]).max(), size)
    bins = (round(centre * size) + np.arange(-half, half + 1)) % size
    if not np.isfinite(boxed := spectra[:, bins]).all():
        return lower, upper
    weights = np.linalg.eigh(boxed @ boxed.conj().T)[1][:, -1].conj()
    beam, carrier = np.einsum("a,an", weights, spectra), np.zeros(size, np.complex64)
    carrier[bins] = beam[bins]
    carrier = fft.ifft(carrier)
    baseband = fft.ifft(beam) * carrier.conj() / np.abs(carrier)
    in_phase, quadrature = np.abs(fft.rfft([baseband.real, baseband.imag])) ** 2
    excess = (in_phase - quadrature)[half + 1 :]
    sigmas = np.cumsum(excess) / np.sqrt(np.cumsum(excess**2))
    if not sigmas[end := np.argmax(sigmas)] > MIN_SIGMAS:
        return lower, upper
    powers = 2 * (in_phase[: half + 1].sum() + np.cumsum(excess[: end + 1])) - in_phase[0]
    reach = float(half + 1 + np.argmax(powers >= OCCUPIED_SHARE * powers[-1])) / size
    if reach < MIN_GROWTH * half / size:
        return lower, upper
    return max(centre - reach, -0.5), min(centre + reach, 0.5)
