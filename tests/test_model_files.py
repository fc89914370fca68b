"""A model file can reach nothing outside itself."""

import onnx

from arraylab.detection.detector import SHIPPED_MODEL
from command import refusal, write_recording
from flowgraphs import noise


def test_weights_in_another_file_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where ONNX Runtime would find them
    onnx.save(onnx.load(SHIPPED_MODEL), "m.onnx", save_as_external_data=True, location="other")
    recording = write_recording(tmp_path / "a", noise(0, 2, 4096))
    assert "weights in another file" in refusal("detect", recording, "--model", "m.onnx")
