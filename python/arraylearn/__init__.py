"""GNU Radio blocks for learning on antenna arrays."""

from .arraylearn_python import channel_masker, multichannel_stft, spatial_covariance
from .bandwidth_regression import bandwidth_regression
from .embedding_sink import embedding_sink
from .model_runner import model_runner
from .recording_source import recording_source
from .signal_detector import signal_detector

__all__ = [
    "bandwidth_regression",
    "channel_masker",
    "embedding_sink",
    "model_runner",
    "multichannel_stft",
    "recording_source",
    "signal_detector",
    "spatial_covariance",
]
