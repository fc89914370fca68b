"""Each frame's embedding, from an encoder that `pretrain` or `finetune` made."""

import threading
from collections.abc import Iterator

from arraylab._core.spectral import FrontEnd
from arraylab.arrays import Floats
from arraylab.codec import for_detection
from arraylab.model import Model
from arraylab.model_card import COVARIANCE, EMBED, STFT
from arraylab.recording import Recording
from arraylab.recording.timeline import Frame, cut_frames
from arraylab.spectral.frame import check_antennas
from arraylab.workers import in_order


def frame_embeddings(recording: Recording, encoder: Model) -> Iterator[tuple[Frame, Floats | None]]:
    """None stands for a frame that is not finite."""
    encoder.require(EMBED, STFT if encoder.card.front_end == STFT else COVARIANCE)
    check_antennas(recording.num_channels)
    encoder.require_antennas(recording.num_channels)
    recording, shape, own = for_detection(recording), encoder.card.shape, threading.local()

    def embed(frame: Frame) -> tuple[Frame, Floats | None]:
        if not hasattr(own, "transform"):
            front_end = FrontEnd(recording.num_channels, shape.fft_size, shape.slices)
            own.transform = front_end.stft if encoder.card.front_end == STFT else front_end.features
        tensor = own.transform(list(recording.read(frame.start, frame.length)))
        return frame, None if tensor is None else encoder.run(tensor[None])[0][0]

    return in_order(embed, cut_frames(recording.captures, recording.sample_rate, shape.samples))
