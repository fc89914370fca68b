"""Each coder's scores against the input's SNR."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from arraylab.autoencoder.evaluation import UNCOMPRESSED, Score
from arraylab.files import new_file


def plot_scores(scores: Sequence[Score], title: str, path: Path, overwrite: bool) -> None:
    figure = Figure(figsize=(12.5, 3.8), layout="constrained")
    figure.suptitle(title)
    snr, evm, ber = figure.subplots(1, 3)
    one_error = 1 / (scores[0].bits or 1)
    names = list(dict.fromkeys(score.coder for score in scores))
    for name in names:
        rows = [score for score in scores if score.coder == name]
        inputs = [row.input_snr_db or 0 for row in rows]
        style = "k--" if name == UNCOMPRESSED else ".-"
        snr.plot(inputs, [row.snr_db or 0 for row in rows], style)
        evm.plot(inputs, [100 * (row.evm or 0) for row in rows], style)
        ber.plot(inputs, [row.ber or one_error / 2 for row in rows], style)
    snr.set_title("Reconstruction SNR, dB")
    evm.set(title="EVM, %", ylim=(0, None))
    ber.set(title="BER (the floor is no errors)", yscale="log", ylim=(one_error / 2.2, 0.5))
    for axes in figure.axes:
        axes.set_xlabel("Input SNR, dB")
        axes.grid(alpha=0.3)
    for text in ber.legend(ber.lines, names, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set_parse_math(False)
    with new_file(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=100)
