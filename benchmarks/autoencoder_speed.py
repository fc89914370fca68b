"""Times the radio autoencoder's blocks once they are running, beside one call for each input.

Run it on an idle machine: .venv/bin/python benchmarks/autoencoder_speed.py [RUN...]
"""

import statistics
import sys
import time

import numpy as np
from gnuradio import arraylearn, blocks, gr

from arraylab.autoencoder.coders import model_file
from one_call_encoder import one_call_encoder

SAMPLES, ROUNDS = 12_000_000, 3


def rate(chain: list[object], samples: int = SAMPLES) -> float:
    """In MS/s. The time does not depend on what the samples are."""
    noise = np.random.default_rng(0).standard_normal((1 << 16, 2)) @ [1, 1j]
    top, size = gr.top_block(), chain[-1].output_signature().sizeof_stream_item(0)  # type: ignore[attr-defined]
    source, head = blocks.vector_source_c(noise, True), blocks.head(gr.sizeof_gr_complex, samples)
    top.connect(source, head, *chain, blocks.null_sink(size))
    start = time.perf_counter()
    top.run()
    return samples / (time.perf_counter() - start) / 1e6


def main() -> None:
    print("| Model | Encoder, MS/s | On one thread | A call an input | Ratio | With the decoder |")
    print("|---|--:|--:|--:|--:|--:|")
    for run in sys.argv[1:] or ["qpsk"]:
        rounds = [
            (
                rate([arraylearn.radio_encoder(run)], 4 * SAMPLES),
                rate([arraylearn.radio_encoder(run, threads=1)], 2 * SAMPLES),
                rate(one_call_encoder(model_file(run, "encoder")), SAMPLES // 4),
                rate([arraylearn.radio_encoder(run), arraylearn.radio_decoder(run)]),
            )
            for _ in range(ROUNDS)
        ]
        ours, alone, simple, both = map(statistics.median, zip(*rounds, strict=True))
        figures = ours, alone, simple, ours / simple, both
        print(f"| {run} |", *(f"{figure:.1f} |" for figure in figures))


if __name__ == "__main__":
    main()
