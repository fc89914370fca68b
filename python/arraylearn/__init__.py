"""GNU Radio blocks for learning on antenna arrays."""

from .array_embedder import array_embedder
from .arraylearn_python import (
    array_compressor,
    array_decompressor,
    beamformer,
    channel_aligner,
    channel_masker,
    multichannel_stft,
    spatial_covariance,
)
from .autoencoder_blocks import radio_decoder, radio_encoder
from .bandwidth_regression import bandwidth_regression
from .burst_extractor import burst_extractor
from .detection_sink import detection_sink
from .embedding_sink import embedding_sink
from .model_runner import model_runner
from .offline import find_signals, play
from .radio_source import radio_source, sidekiq_source, simulated_source
from .recording_source import recording_source
from .sigmf_sink import sigmf_sink
from .signal_detector import signal_detector
from .signal_embedding_sink import signal_embedding_sink

__all__ = [
    "array_compressor",
    "array_decompressor",
    "array_embedder",
    "bandwidth_regression",
    "beamformer",
    "burst_extractor",
    "channel_aligner",
    "channel_masker",
    "detection_sink",
    "embedding_sink",
    "find_signals",
    "model_runner",
    "multichannel_stft",
    "play",
    "radio_decoder",
    "radio_encoder",
    "radio_source",
    "recording_source",
    "sidekiq_source",
    "sigmf_sink",
    "signal_detector",
    "signal_embedding_sink",
    "simulated_source",
    "spatial_covariance",
]
