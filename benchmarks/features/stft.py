"""The array paper's input tensor, beside stock blocks that make the same."""

from features import detect
from workload import SLICES, Workload

AXES = ("antennas", "fft_size", "datatype", "length")

stock = detect.stock


def block(work: Workload) -> None:
    from gnuradio import arraylearn, blocks, gr

    top, stft = gr.top_block(), arraylearn.multichannel_stft(work.antennas, work.fft_size, SLICES)
    top.connect(stft, blocks.null_sink(stft.output_signature().sizeof_stream_item(0)))
    work.feed(top, stft)


def library(work: Workload) -> None:
    """The NumPy reference, which the paper's training uses."""
    from arraylab.detection.labels import recording_frames
    from arraylab.frontend import standardised_stft
    from arraylab.spectral.frame import FrameShape

    recording, shape = work.recording(), FrameShape(work.fft_size, SLICES)
    for span in recording_frames(recording, shape):
        standardised_stft(recording.read(span.start, span.length), shape)
