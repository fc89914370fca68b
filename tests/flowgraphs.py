"""Small real flowgraphs, and signals made without the project's simulator."""

import numpy as np
import pmt
from gnuradio import blocks, gr


def noise(seed, *shape):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2)).astype(np.complex64)


def flat_signal(seed, antennas, count, lower, upper, snr_db, start=0, end=None):
    """Noise between two edges, in cycles a sample, at an SNR over unit noise on each antenna."""
    frequency = np.fft.fftfreq(count)
    wave = np.fft.ifft(
        np.fft.fft(noise(seed, count)) * ((frequency >= lower) & (frequency < upper))
    )
    wave[:start] = wave[end or count :] = 0
    phases = np.exp(2j * np.pi * np.random.default_rng(seed).random((antennas, 1)))
    return (10 ** (snr_db / 20) * phases * wave).astype(np.complex64)


def tag(offset, key, value):
    if isinstance(value, tuple):
        value = pmt.make_tuple(pmt.from_uint64(value[0]), pmt.from_double(value[1]))
    else:
        value = pmt.to_pmt(value)
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value})


def feed(top, samples, block, tags=(), chunk=None):
    for antenna, row in enumerate(samples):
        source = blocks.vector_source_c(row, False, 1, list(tags))
        pipe = blocks.copy(gr.sizeof_gr_complex)
        pipe.set_max_noutput_items(chunk or 1 << 20)
        top.connect(source, pipe, (block, antenna))


def run_frames(samples, *chain, tags=(), chunk=None):
    """Runs samples through a chain of blocks. Returns each port's items, and each item's tags."""
    top = gr.top_block()
    feed(top, samples, chain[0], tags, chunk)
    if len(chain) > 1:
        top.connect(*chain)
    signature = chain[-1].to_basic_block().output_signature()
    sizes = [signature.sizeof_stream_item(port) // 4 for port in range(signature.max_streams())]
    sinks = [blocks.vector_sink_f(size, 1) for size in sizes]
    for port, sink in enumerate(sinks):
        top.connect((chain[-1], port), sink)
    if chunk:
        chain[0].set_max_noutput_items(1)
    top.run()
    items = [
        np.array(s.data(), np.float32).reshape(-1, n) for s, n in zip(sinks, sizes, strict=True)
    ]
    item_tags = [{} for _ in items[0]]
    for each in sinks[0].tags():
        item_tags[each.offset][str(each.key)] = pmt.to_python(each.value)
    return items, item_tags


def run_detector(samples, detector, tags=(), chunk=None):
    """Returns the messages of the `detections` and `signals` ports, as dictionaries."""
    top = gr.top_block()
    feed(top, samples, detector, tags, chunk)
    stores = {port: blocks.message_debug() for port in ("detections", "signals")}
    for port, store in stores.items():
        top.msg_connect(detector, port, store, "store")
    top.run()
    return [
        [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())]
        for store in stores.values()
    ]
