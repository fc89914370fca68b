"""One timeline: through tags, recordings, the compressed link, stock blocks and `unlock()`."""

from dataclasses import replace
from threading import Event

import numpy as np
import pmt
import pytest
from gnuradio import arraylearn, blocks, filter, gr
from gnuradio.arraylearn.scheduler import frame_sink

from arraylab import codec
from arraylab.recording import open_recording
from arraylab.recording.timeline import cut_frames
from arraylab.spectral.frame import FrameShape
from command import write_recording
from flowgraphs import feed, flat_signal, noise, tag
from radios import Output, connect, running, wait_until

START, DATETIME = 1_700_000_000, "2023-11-14T22:13:20Z"
SHAPE = FrameShape(256, 8)
TAGS = [
    *(tag(0, "rx_rate", 1e6), tag(0, "rx_freq", 1e8), tag(0, "rx_time", (START, 0.0))),
    tag(0, "rx_gain", 10.0),
    tag(3000, "rx_gain", 20.0),
    tag(4000, "rx_freq", 2e8),
    tag(5000, "gap", 1000),
]
FRAMES = [  # start, length, frequency, gain, microseconds, discontinuity
    (0, 2048, 1e8, 10, 0, False),
    (2048, 952, 1e8, 10, 2048, False),
    (3000, 1000, 1e8, 20, 3000, False),
    (4000, 1000, 2e8, 20, 4000, True),
    (5000, 2048, 2e8, 20, 6000, True),
    (7048, 5, 2e8, 20, 8048, False),
]


class collector(frame_sink):
    def __init__(self, antennas, shape=SHAPE, **options):
        super().__init__(antennas, shape, **options)
        self.frames, self.pieces, self.released = [], [], Event()
        self.released.set()
        self.add_output("count")

    def process(self, frames, samples):
        self.released.wait()
        self.frames += [replace(frame, offset=0) for frame in frames]
        self.pieces += [np.array([row[f.offset :][: f.length] for row in samples]) for f in frames]

    def finish(self):
        self.publish("count", pmt.from_long(len(self.frames)))


def described(frames):
    return [
        (f.start, f.length, f.frequency, f.gain, f.time_ns // 1000 - START * 10**6, f.discontinuity)
        for f in frames
    ]


def played(path, *chain):
    top, source = gr.top_block(), arraylearn.recording_source(path)
    connect(top, source.recording.num_channels, source, *chain)
    top.run()
    return chain[-1]


def ramp(tmp_path, count, channels=1, **capture):
    captures = [{"core:sample_start": 0, "core:frequency": 1e8} | capture]
    samples = np.arange(count) + 1j * np.arange(channels)[:, None]
    return write_recording(tmp_path / "ramp", samples, captures=captures), samples


@pytest.mark.parametrize(("chunk", "when_busy"), [(None, "wait"), (7, "wait"), (1018, "skip")])
def test_a_python_block_gets_every_frame_and_a_last_word(chunk, when_busy):
    samples, top, store = noise(0, 2, 7053), gr.top_block(), blocks.message_debug()
    sink = collector(2, when_busy=when_busy)
    feed(top, samples, sink, TAGS, chunk)
    top.msg_connect(sink, "count", store, "store")
    top.run()
    assert described(sink.frames) == FRAMES
    assert np.array_equal(np.hstack(sink.pieces), samples)
    assert (store.num_messages(), pmt.to_long(store.get_message(0))) == (1, len(FRAMES))


def test_a_stalled_python_block_skips_whole_frames():
    samples, top, sink = noise(0, 2, 200 * 2048), gr.top_block(), collector(2)
    sink.released.clear()
    feed(top, samples, sink, [tag(0, "radio", "test")])
    top.start()
    try:
        wait_until(lambda: sink.frames_skipped() > 100)
    finally:
        sink.released.set()
        top.wait()
    assert len(sink.frames) + sink.frames_skipped() == 200
    ends = [0, *(frame.start + frame.length for frame in sink.frames)]
    for frame, piece, end in zip(sink.frames, sink.pieces, ends, strict=False):
        assert np.array_equal(piece, samples[:, frame.start :][:, :2048])
        assert frame.discontinuity == (frame.start != end)


def test_a_python_block_that_fails_ends_its_flowgraph():
    top, sink = gr.top_block(), collector(1)
    sink.pieces = None
    top.connect(blocks.null_source(8), sink)
    top.run()
    assert isinstance(sink.error, TypeError)


def test_tags_recordings_and_the_link_give_the_same_frames(tmp_path):
    top, stored = gr.top_block(), blocks.file_sink(1, str(tmp_path / "stream"))
    aligner, compressor = arraylearn.channel_aligner(2), arraylearn.array_compressor(2)
    decompressor, far_end = arraylearn.array_decompressor(2), collector(2)
    feed(top, noise(0, 2, 7053) / 8, aligner, TAGS)
    connect(top, 2, aligner, arraylearn.sigmf_sink(tmp_path / "r", 2))
    connect(top, 2, aligner, compressor)
    top.connect(compressor, decompressor)
    top.connect(compressor, stored)
    connect(top, 2, decompressor, far_end)
    top.run()
    stored.close()
    assert described(far_end.frames) == FRAMES

    codec.compress(open_recording(tmp_path / "r"), tmp_path / "r.arrayz")
    restored = codec.decompress(tmp_path / "stream", tmp_path / "restored").path
    for path in (tmp_path / "r", tmp_path / "r.arrayz", tmp_path / "stream", restored):
        recording = open_recording(path)
        assert list(cut_frames(recording.captures, recording.sample_rate, 2048)) == far_end.frames
        assert played(path, collector(2)).frames == far_end.frames


def test_a_new_gain_does_not_split_a_signal_across_the_link():
    count, top, store = 3 << 16, gr.top_block(), blocks.message_debug()
    samples = noise(0, 2, count) + flat_signal(1, 2, count, 0.1, 0.2, 20)
    compressor, decompressor = arraylearn.array_compressor(2), arraylearn.array_decompressor(2)
    detector = arraylearn.signal_detector(2)
    feed(top, samples, compressor, [*TAGS[:4], tag(100_000, "rx_gain", 11.0)])
    top.connect(compressor, decompressor)
    connect(top, 2, decompressor, detector)
    top.msg_connect(detector, "signals", store, "store")
    top.run()
    assert store.num_messages() == 1
    assert pmt.to_python(store.get_message(0))["sample_count"] == count


def translating():
    return [arraylearn.beamformer(1), filter.freq_xlating_fir_filter_ccf(20, [1], 0.5e6, 5e6)]


def rotating():
    return [blocks.rotator_cc(-np.pi / 5), filter.fft_filter_ccf(20, [1])]


@pytest.mark.parametrize(
    ("chain", "given", "centres"),
    [
        (translating, {"sample_rate": 250e3, "frequency": 915.5e6}, [915.5e6, 920.5e6]),
        (translating, {}, [915.5e6, 920.5e6]),
        (lambda: [*translating(), arraylearn.channel_aligner(1)], {}, [915.5e6, 920.5e6]),
        (rotating, {"sample_rate": 250e3, "frequency": 915.5e6}, [915.5e6, 920.5e6]),
        (rotating, {}, [None, None]),
        (lambda: [blocks.keep_one_in_n(8, 20)], {"sample_rate": 250e3}, [915e6, 920e6]),
    ],
)
def test_metadata_stays_true_behind_stock_filters(tmp_path, chain, given, centres):
    captures = [
        {"core:sample_start": 0, "core:frequency": 915e6, "core:datetime": DATETIME},
        {"core:sample_start": 40_000, "core:frequency": 920e6, "core:global_index": 50_000},
    ]
    path = write_recording(tmp_path / "in", noise(0, 1, 90_000) / 8, 5e6, captures)
    played(path, *chain(), arraylearn.sigmf_sink(tmp_path / "out", 1, **given))
    recording = open_recording(tmp_path / "out")
    assert recording.sample_rate == 250e3
    assert [
        (each.sample_start, each.frequency, each.lost_before, each.time_ns - START * 10**9)
        for each in recording.captures
    ] == [(0, centres[0], 0, 0), (2000, centres[1], 500, 10**7)]


def test_a_radio_s_own_tags_beat_the_block_s_parameters():
    top, sink = gr.top_block(), collector(1, sample_rate=32e3, frequency=1e9)
    feed(top, noise(0, 1, 7053), sink, TAGS)
    top.run()
    assert described(sink.frames) == FRAMES
    assert {frame.rate for frame in sink.frames} == {1e6}


def test_moving_a_translating_filter_is_a_retune(tmp_path):
    top, sink, (_, tuner) = gr.top_block(), collector(1), translating()
    source = arraylearn.recording_source(ramp(tmp_path, 1 << 20)[0], repeat=True)
    top.connect(source, tuner, sink)
    with running(top):
        wait_until(lambda: sink.frames)
        assert sink.frames[0].frequency == 100.5e6
        tuner.set_center_freq(-1e5)
        wait_until(lambda: sink.frames[-1].frequency == 99.9e6)


@pytest.mark.parametrize("skips", [[6500], [3500, 3000], [3_000_000]])
@pytest.mark.parametrize("aligned", [False, True])
def test_a_skip_head_hides_no_tags(skips, aligned):
    top, sink = gr.top_block(), collector(1)
    chain = [blocks.skiphead(8, count) for count in skips]
    chain += [arraylearn.channel_aligner(1)] * aligned
    top.connect(blocks.vector_source_c(np.zeros(sum(skips) + 9), False, 1, TAGS), *chain, sink)
    top.run()
    assert described(sink.frames) == [(0, 9, 2e8, 20, sum(skips) + 1000, False)]
    assert sink.frames[0].rate == 1e6


def unlock(top):
    top.lock()
    top.unlock()


def restart(top):
    top.stop()
    top.wait()
    top.start()


@pytest.mark.parametrize("interrupt", [unlock, restart])
def test_a_played_file_loses_nothing_when_its_flowgraph_is_interrupted(tmp_path, interrupt):
    path, samples = ramp(tmp_path, 1_500_000, 2)
    top, source = gr.top_block(), arraylearn.recording_source(path)
    pace, aligner = blocks.throttle(8, 4e6), arraylearn.channel_aligner(2)
    copy, frames = arraylearn.sigmf_sink(tmp_path / "copy", 2, "cf32_le"), collector(2)
    delayed = Output(filter.fir_filter_ccf(2, [0, 0, 0, 1]), 1, top)
    top.connect(source, pace, (aligner, 0))
    top.connect((source, 1), (aligner, 1))
    top.connect(pace, delayed.block)
    connect(top, 2, aligner, copy)
    connect(top, 2, aligner, frames)
    top.start()
    delayed.wait_for_more()  # GNU Radio drops the zeros that a filter starts with.
    for goal in range(0, 1_400_000, 200_000):
        wait_until(lambda goal=goal: copy.samples_written() > goal)
        interrupt(top)
    top.wait()
    recording = open_recording(tmp_path / "copy")
    assert len(recording.captures) == 1
    assert np.array_equal(recording.read(0, recording.num_samples), samples)
    assert frames.frames == list(cut_frames(recording.captures, 1e6, 2048))
    assert np.array_equal(np.hstack(frames.pieces), samples)
    assert np.array_equal(delayed.samples()[0, 2:], samples[0, 1:-3:2])


def test_a_sink_that_replaces_another_goes_on_where_that_stopped(tmp_path):
    path, samples = ramp(tmp_path, 1 << 20, **{"core:datetime": DATETIME})
    top, pace = gr.top_block(), blocks.throttle(8, 4e6)
    first, second, copy = collector(1), collector(1), blocks.multiply_const_cc(1)
    top.connect(arraylearn.recording_source(path), pace, first)
    top.start()
    wait_until(lambda: first.frames)
    top.lock()
    top.disconnect(pace, first)
    top.connect(pace, copy, second)
    top.unlock()
    top.wait()
    assert np.array_equal(np.hstack(first.pieces + second.pieces), samples)
    assert described(second.frames[:1]) == [(0, 2048, 1e8, None, len(first.frames) * 2048, False)]


def test_a_sink_that_fails_ends_the_flowgraph_that_feeds_it(tmp_path):
    samples = noise(0, 1, 1 << 16) + flat_signal(1, 1, 1 << 16, 0.1, 0.2, 20)
    top, detector = gr.top_block(), arraylearn.signal_detector(1, 1e6)
    sink = arraylearn.detection_sink(tmp_path / "folder" / "signals.jsonl")
    (tmp_path / "folder").write_text("is in the way")
    top.connect(blocks.vector_source_c(samples[0], True), detector)
    top.msg_connect(detector, "detections", sink, "signals")
    top.run()
    assert "cannot write" in str(sink.error)
