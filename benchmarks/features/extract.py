"""One beam, tuned and written, beside stock blocks round a NumPy minimum-variance beamformer."""

from typing import Any

from workload import RATE, SLICES, Workload

AXES = ("antennas", "datatype", "length")
LOWER, UPPER, DECIMATION = 4e6, 6e6, 12


def _run(work: Workload, beam: Any) -> None:
    from gnuradio import blocks, filter, gr

    top = gr.top_block()
    taps = filter.firdes.low_pass(1, RATE, 0.8 * (UPPER - LOWER), 0.3 * (UPPER - LOWER))
    tuner = filter.freq_xlating_fir_filter_ccf(DECIMATION, taps, (LOWER + UPPER) / 2, RATE)
    top.connect(beam, tuner, blocks.file_sink(gr.sizeof_gr_complex, str(work.out / "beam")))
    work.feed(top, beam)


def stock(work: Workload) -> None:
    import numpy as np
    import scipy.fft
    from gnuradio import gr

    size, frame = work.fft_size, work.fft_size * SLICES
    band = slice(round(LOWER / RATE * size), round(UPPER / RATE * size))
    window = np.hanning(size).astype(np.float32)

    class Beam(gr.sync_block):
        def work(self, input_items: list[Any], output_items: list[Any]) -> int:
            for at in range(0, len(output_items[0]), frame):
                samples = np.stack([row[at : at + frame] for row in input_items])
                spectra = scipy.fft.fft(samples.reshape(len(samples), -1, size) * window)
                heard = spectra[..., band].reshape(len(samples), -1)
                covariance = heard @ heard.conj().T
                weights = np.linalg.solve(covariance, np.linalg.eigh(covariance)[1][:, -1])
                output_items[0][at : at + frame] = weights.conj() @ samples
            return len(output_items[0])

    beam = Beam("beam", [np.complex64] * work.antennas, [np.complex64])
    beam.set_output_multiple(frame)
    _run(work, beam)


def block(work: Workload) -> None:
    from gnuradio import arraylearn

    _run(work, arraylearn.beamformer(work.antennas, LOWER, UPPER, RATE))


def command(work: Workload) -> list[str]:
    band = f"--band {LOWER} {UPPER} --decimation {DECIMATION}".split()
    return ["arraylearn", "extract", *work.arguments(), *band, f"--out={work.out / 'beam'}"]
