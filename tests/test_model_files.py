"""A model file can reach nothing outside itself."""

import base64

import onnx

from arraylab.detection.detector import SHIPPED_MODEL
from command import refusal, write_recording
from flowgraphs import flat_signal, noise


def test_weights_in_another_file_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where ONNX Runtime would find them
    onnx.save(onnx.load(SHIPPED_MODEL), "m.onnx", save_as_external_data=True, location="other")
    recording = write_recording(tmp_path / "a", noise(0, 2, 4096))
    assert "weights in another file" in refusal("detect", recording, "--model", "m.onnx")


def with_timing_output(path, *nodes):
    """The shipped model, with nodes from its timing network's output to `changed`."""
    model = onnx.load(SHIPPED_MODEL)
    (entry,) = (each for each in model.metadata_props if each.key.endswith("timing_network"))
    timing = onnx.load_from_string(base64.b64decode(entry.value))
    timing.graph.node.extend(nodes)
    timing.graph.output[0].name = "changed"
    entry.value = base64.b64encode(timing.SerializeToString()).decode()
    onnx.save(model, path)
    return path


def test_a_model_that_goes_wrong_only_on_real_input_is_refused_in_one_line(tmp_path):
    node = onnx.helper.make_node
    samples = noise(0, 1, 65536) + flat_signal(1, 1, 65536, 0.1, 0.2, 20, 9000, 30000)
    recording = write_recording(tmp_path / "burst", samples)
    one_view = with_timing_output(
        tmp_path / "one.onnx",
        node("Constant", [], ["first"], value_ints=[0]),
        node("Gather", ["probabilities", "first"], ["changed"]),
    )
    assert "are not a detector's" in refusal("detect", recording, "--model", one_view)
    not_finite = with_timing_output(
        tmp_path / "nan.onnx",
        node("ReduceMin", ["input"], ["least"], keepdims=0),
        node("Sqrt", ["least"], ["root"]),
        node("Add", ["probabilities", "root"], ["changed"]),
    )
    assert "not finite" in refusal("detect", recording, "--model", not_finite)
