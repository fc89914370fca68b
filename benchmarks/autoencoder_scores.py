"""Trains and scores the radio autoencoders behind the manual's tables.

Run: .venv/bin/python benchmarks/autoencoder_scores.py runs/autoencoder
Finished runs in that folder are reused. From nothing it takes about 6 core-minutes.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from gnuradio.arraylearn.simulated_bursts import simulate_bursts
from numpy.lib.stride_tricks import sliding_window_view

from arraylab.arrays import Complexes
from arraylab.autoencoder import classical, modulations
from arraylab.autoencoder.coders import planes
from arraylab.autoencoder.fast_network import SPAN
from arraylab.autoencoder.synchroniser import TOKEN, Synchroniser

ARRAYLEARN = Path(sys.executable).with_name("arraylearn")
SHORT_STEPS = 2000


def command(*arguments: object) -> str:
    return subprocess.check_output([ARRAYLEARN, "autoencoder", *map(str, arguments)], text=True)


def compare(folder: Path, modulation: str, per_symbol: int) -> None:
    def train(arch: str, *options: object) -> Path:
        run = folder / f"{arch}-{modulation}-{per_symbol}"
        signal = "--modulation", modulation, "--samples-per-symbol", per_symbol
        command("train", *signal, "--arch", arch, "--out", run, *options)
        return run

    fast = (
        modulation
        if per_symbol == 8
        else train("fast", "--max-steps", SHORT_STEPS, "--examples", 30_000)
    )
    models = [fast] if modulation == "16qam" else [fast, train("paper")]
    scoring = *(f"--model={model}" for model in models), "--snr=20", "--examples=64000"
    for row in map(json.loads, command("evaluate", *scoring, "--json").splitlines()):
        to_input = f"{row['snr_to_input_db']:.1f}" if row["snr_to_input_db"] else ""
        print(
            f"| {modulation}, {per_symbol} | {Path(row['coder']).name} | {row['snr_db']:.1f} "
            f"| {to_input} | {row['evm']:.1%} | {row['ber']:.1e} "
            f"| {row['spoilt_bursts']:.1%} | {row['settings']} |",
            flush=True,
        )


def without_the_networks() -> None:
    """QPSK through the synchroniser, a matched filter, Lloyd-Max levels and a fitted pulse."""
    bursts = simulate_bursts("qpsk", 8, 64_000, [0, 99])
    synchroniser, window = Synchroniser(SPAN, 8, carrier=True), SPAN + 2 * TOKEN

    def framed(samples: Complexes) -> torch.Tensor:
        windows = sliding_window_view(samples, window, axis=1)[:, :: SPAN - TOKEN]
        return torch.from_numpy(planes(windows.reshape(-1, window)))

    (frames, fields), clean = synchroniser(framed(bursts.received(20, 0))), framed(bursts.clean)
    times = (np.arange(window)[:, None] - np.arange(TOKEN, SPAN + TOKEN, 8)) / 8
    symbols = frames.numpy() @ modulations.root_raised_cosine(times)
    fitting, length, best = slice(len(frames) // 8), SPAN // 8, -np.inf
    # Three ways to share 322 bits among 92 symbols' I and Q.
    for pattern in ([2], [3, 3, 3, 4, 4], [2, 4, 4, 4]):
        counts = np.resize(pattern, length)
        coded = np.empty_like(symbols)
        for count in set(counts):
            levels = classical.lloyd_max(symbols[fitting], count)
            coded[..., counts == count] = classical.quantise(symbols[..., counts == count], levels)
        given, wanted = coded[fitting], frames[fitting, :, TOKEN:-TOKEN].numpy()
        pulses = np.linalg.pinv(given.reshape(-1, length)) @ wanted.reshape(-1, SPAN)
        rebuilt = synchroniser.restore(torch.from_numpy(coded @ pulses).float(), fields)
        error = (rebuilt - clean[..., TOKEN:-TOKEN])[fitting.stop :, :, TOKEN:-TOKEN]
        best = max(best, -10 * np.log10(2 * error.square().mean().item()))
    print(f"\nQPSK through the synchroniser and a scalar quantiser, with no network: {best:.1f} dB")


def main() -> None:
    print("| Signal | Coder | SNR, dB | To input, dB | EVM | BER | Bursts with errors | Settings |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    for signal in (("qpsk", 8), ("gfsk", 8), ("qpsk", 4), ("gfsk", 4), ("16qam", 8)):
        compare(Path(sys.argv[1]), *signal)
    without_the_networks()


if __name__ == "__main__":
    main()
