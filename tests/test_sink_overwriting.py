"""What the live sinks replace, and when."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from gnuradio import arraylearn, blocks, gr
from gnuradio.arraylearn.scheduler import guarded_block

from arraylab.errors import InputError
from arraylab.recording import open_recording, write_annotated
from flowgraphs import flat_signal, noise, tag
from radios import running, wait_until
from test_live_sinks import record
from test_recording_writing import contents, write
from test_stored_formats import RUN

NAMES = {"sigmf": "r.sigmf-data", "detection": "r.jsonl", "embedding": "r.npy"}


class bursts(guarded_block):
    def __init__(self):
        super().__init__([], [np.complex64])
        self.samples = noise(0, 4096) + flat_signal(1, 1, 4096, 0.1, 0.2, 20, 0, 2048)[0]
        self.is_broken = False

    def general_work(self, input_items, output_items):
        if self.is_broken:
            raise InputError("the radio has gone")
        count = min(len(output_items[0]), 4096)
        places = self.nitems_written(0) + np.arange(count)
        output_items[0][:count] = self.samples[places % 4096]
        return count


def flowgraph(kind, path):
    top, source, slow = gr.top_block(), bursts(), blocks.throttle(8, 2e6)
    top.connect(source, slow)
    if kind == "sigmf":
        top.connect(slow, sink := arraylearn.sigmf_sink(path, 1, overwrite=True))
    elif kind == "embedding":
        sink = arraylearn.array_embedder(2, RUN / "encoder.onnx", path, overwrite=True)
        top.connect(slow, sink)
        top.connect(slow, (sink, 1))
    else:
        top.connect(slow, detector := arraylearn.signal_detector(1, 1e6, fft_size=256, slices=8))
        sink = arraylearn.detection_sink(path, overwrite=True)
        top.msg_connect(detector, "signals", sink, "signals")
    return top, source, sink


@contextmanager
def growing(top, path):
    with running(top):
        wait_until(lambda: path.exists() and path.stat().st_size > 200)
        yield


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("fails", [False, True])
def test_the_earlier_file_lasts_until_a_run_has_ended_well(tmp_path, kind, fails):
    (path := tmp_path / NAMES[kind]).write_text("precious")
    top, source, _ = flowgraph(kind, path)
    with growing(top, new := path.with_stem("r.new")):
        assert path.read_text() == "precious"
        if fails:
            source.is_broken = True
            wait_until(lambda: source.error)
    assert (path.read_bytes() == b"precious", new.exists()) == (fails, fails)
    assert (new if fails else path).stat().st_size > 200


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("exists", [False, True])
def test_a_second_writer_is_refused(tmp_path, kind, exists):
    path = tmp_path / NAMES[kind]
    if exists:
        path.write_text("earlier")
    (top, _, first), (rival, _, second) = flowgraph(kind, path), flowgraph(kind, path)
    with growing(top, path.with_stem("r.new") if exists else path):
        with pytest.raises(InputError, match="still being written"):
            flowgraph(kind, path)
        with running(rival):
            wait_until(lambda: second.error)
    assert "still being written" in str(second.error)
    assert first.error is None
    assert not list(tmp_path.glob("*.new2*"))


def test_labels_added_while_the_sink_is_stopped_are_kept(tmp_path):
    top, _, sink = flowgraph("sigmf", path := tmp_path / "r.sigmf-data")
    label = {"core:sample_start": 1}
    with growing(top, path):
        for change in (
            lambda: write_annotated(open_recording(path), [label], path, overwrite=True),
            lambda: write(path, overwrite=True),
        ):
            with pytest.raises(InputError, match="still being written"):
                change()
    write_annotated(open_recording(path), [label], path, overwrite=False)
    written = sink.samples_written()
    with running(top):
        wait_until(lambda: sink.samples_written() > written)
    assert json.loads(sink.paths()[0].read_text())["annotations"] == [label]


def test_later_parts_replace_only_those_of_the_same_recording(tmp_path):
    def rates(count):
        tags = [tag(100 * n, "rx_rate", 1e3 * count + n) for n in range(count)]
        paths = record(tmp_path / "day", noise(0, 1, 100 * count), tags, overwrite=True)
        return {path.stem: open_recording(path).sample_rate for path in paths}

    write(tmp_path / "day-2")
    unrelated = contents(tmp_path)
    assert rates(3) == {"day": 3000, "day-3": 3001, "day-4": 3002}
    assert rates(2) == {"day": 2000, "day-3": 2001}
    assert rates(1) == {"day": 1000}
    assert len(contents(tmp_path)) == 4
    assert unrelated.items() <= contents(tmp_path).items()
