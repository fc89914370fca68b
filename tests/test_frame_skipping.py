"""A model that cannot keep up costs a radio whole frames, and a file none."""

import gc
from threading import Event

import numpy as np
import onnx
import pytest
from gnuradio import arraylearn, blocks, gr

from arraylab.detection.detector import SHIPPED_MODEL
from arraylab.model import Model
from arraylearn_cli.demo import NBIOT
from flowgraphs import feed, noise, run_frames, tag
from radios import connect, running, wait_until

FRAME, FRAMES = 64 * 4, 600
FRONT_ENDS = [arraylearn.multichannel_stft, arraylearn.spatial_covariance]


class stalled_reader(gr.sync_block):
    """Reads nothing until it is released."""

    def __init__(self, front_end):
        floats = front_end.output_signature().sizeof_stream_item(0) // 4
        super().__init__("stalled_reader", [(np.float32, floats)], [(np.float32, floats)])
        self.released = Event()

    def work(self, input_items, output_items):
        self.released.wait()
        output_items[0][:] = input_items[0]
        return len(output_items[0])


@pytest.mark.parametrize("make", FRONT_ENDS)
@pytest.mark.parametrize(
    ("policy", "from_radio", "skips"),
    [("auto", True, True), ("auto", False, False), ("skip", False, True), ("wait", True, False)],
)
def test_frames_are_skipped_whole_and_counted(make, policy, from_radio, skips):
    samples = noise(0, 2, FRAME * FRAMES)
    (every_frame,), _ = run_frames(samples, make(2, 64, 4))
    top, front_end = gr.top_block(), make(2, 64, 4)
    front_end.set_when_busy(policy)
    reader, sink = stalled_reader(front_end), blocks.vector_sink_f(every_frame.shape[1])
    feed(top, samples, front_end, [tag(0, "radio", "test")] * from_radio)
    top.connect(front_end, reader, sink)
    top.start()
    try:  # While the reader is stalled, only skipping lets the whole input through.
        wait_until(lambda: front_end.nitems_read(0) >= (FRAMES if skips else 20) * FRAME)
    finally:
        reader.released.set()
        top.wait()
    kept = [int(str(t.value)) // FRAME for t in sink.tags() if str(t.key) == "frame_start"]
    assert len(kept) + front_end.frames_skipped() == FRAMES
    assert (front_end.frames_skipped() > FRAMES / 2) if skips else (len(kept) == FRAMES)
    assert np.array_equal(np.reshape(sink.data(), (len(kept), -1)), every_frame[kept])


def test_a_radio_does_not_overrun_behind_a_stalled_model():
    top, released, starts = gr.top_block(), Event(), []
    source, detector = arraylearn.simulated_source(2, 8e6), arraylearn.signal_detector(2)
    connect(top, 2, source, detector)
    detector.listen("detections", lambda _: released.wait())
    detector.listen("detections", lambda found: starts.append(found[-1].sample_start))
    with running(top):
        try:
            wait_until(lambda: detector.frames_skipped() > 100)
        finally:
            released.set()
        wait_until(lambda: starts and starts[-1] > 100 << 16)
    assert source.gaps() == 0
    assert all(start % (1 << 16) == 0 for start in starts)


def test_a_model_is_replaced_while_the_radio_runs(tmp_path):
    model = onnx.load(SHIPPED_MODEL)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {"arraylearn.threshold": "1.0"})
    onnx.save(model, tmp_path / "deaf.onnx")
    top, found = gr.top_block(), []
    source, detector = arraylearn.simulated_source(2, 4e6), arraylearn.signal_detector(2)
    connect(top, 2, source, detector)
    detector.listen("detections", found.extend)

    def signals_in_later_frames():
        for _ in range(3):  # The batch under way is the old model's.
            done, count = detector.stream.samples_done, len(found)
            wait_until(lambda done=done: detector.stream.samples_done > done)
        return len(found) - count

    with running(top):
        wait_until(lambda: found)
        detector.set_model(tmp_path / "deaf.onnx")
        assert not signals_in_later_frames()
        detector.set_model("")
        assert signals_in_later_frames()
    assert detector.error is None


def test_an_unknown_policy_is_refused():
    with pytest.raises(ValueError, match="auto, wait or skip"):
        arraylearn.signal_detector(1, when_busy="drop")


def test_python_blocks_outlive_their_names():
    top, store = gr.top_block(), blocks.message_debug()
    detector = arraylearn.signal_detector(1)
    top.connect(arraylearn.recording_source(NBIOT), detector)
    top.msg_connect(detector, "signals", store, "store")
    del detector
    arraylearn.detection_sink()  # Making a block lets the unused ones go.
    gc.collect()
    top.run()
    assert store.num_messages() > 5


def test_onnx_runtime_s_idle_threads_do_not_spin():
    options = Model(SHIPPED_MODEL, threads=2)._session.get_session_options()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
