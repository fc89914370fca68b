// SPDX-License-Identifier: GPL-3.0-or-later
#include "framing_block.h"
#include "scheduler.h"
#include <cstring>
#include <numeric>
#include <utility>

namespace gr::arraylearn {
namespace {

// Enough frames for a model that has fallen behind to take a batch.
constexpr long buffer_bytes = 12 << 20;
constexpr long min_buffered_frames = 4;
constexpr long max_buffered_frames = 64;

// Frames that are waiting are shared among threads, unless they are too small to repay
// waking one, or so large that each thread's scratch space would count.
int workers_for(const frame_shape& shape)
{
    constexpr long smallest = 1 << 15, largest = 1 << 20;
    const long samples = long(shape.antennas) * shape.samples();
    if (samples < smallest || samples > largest) {
        return 1;
    }
    return default_threads();
}

} // namespace

framing_block::framing_block(const frame_shape& shape,
                             double sample_rate,
                             double frequency)
    : d_shape(shape),
      d_pool(workers_for(shape)),
      d_cutter(*this, shape.samples(), sample_rate, frequency)
{
    // The scheduler sizes the upstream buffers from this: two frames for each worker.
    set_relative_rate(1, shape.samples() * d_pool.size());
    set_tag_propagation_policy(TPP_DONT);

    const auto sizes = output_signature()->sizeof_stream_items();
    const long frame_bytes = std::accumulate(sizes.begin(), sizes.end(), 0L);
    const long frames =
        std::clamp(buffer_bytes / frame_bytes, min_buffered_frames, max_buffered_frames);
    for (int port = 0; port < output_signature()->max_streams(); port++) {
        reserve_output(*this, port, frames);
    }
}

io_signature::sptr framing_block::antenna_ports(const frame_shape& shape)
{
    return io_signature::make(shape.antennas, shape.antennas, sizeof(gr_complex));
}

bool framing_block::start()
{
    d_cutter.start();
    return true;
}

bool framing_block::stop()
{
    d_cutter.stop();
    keep_output_sizes(*this);
    return true;
}

void framing_block::forecast(int, gr_vector_int& ninput_items_required)
{
    std::fill(ninput_items_required.begin(),
              ninput_items_required.end(),
              all_or_remainder(*this, d_shape.samples()));
}

int framing_block::general_work(int noutput_items,
                                gr_vector_int& ninput_items,
                                gr_vector_const_void_star& input_items,
                                gr_vector_void_star& output_items)
{
    const int available = *std::min_element(ninput_items.begin(), ninput_items.end());
    // One slot always stays free, because a block with a full output is not called.
    const int room = min_output_room(*this) - 1;
    const int used = d_cutter.cut(0, available, noutput_items, room, d_frames);
    transform_frames(input_items, output_items);
    const int produced = publish_frames(input_items, output_items);
    consume_each(used);
    report_progress(*this);
    return produced;
}

void framing_block::transform_frames(const gr_vector_const_void_star& input_items,
                                     const gr_vector_void_star& output_items)
{
    d_is_finite.resize(d_frames.size());
    d_pool.parallel_for(d_frames.size(), [&](int worker, int index) {
        auto& frame = d_frames[index];
        antenna_pointers in(input_items.size());
        gr_vector_void_star out(output_items.size());
        for (size_t port = 0; port < in.size(); port++) {
            in[port] = static_cast<const gr_complex*>(input_items[port]) + frame.offset;
        }
        for (size_t port = 0; port < out.size(); port++) {
            out[port] = item(output_items, port, index);
        }
        d_is_finite[index] = transform(worker, in, frame.length, out);
    });
}

// Tags the finite frames, and closes up the places of the others.
int framing_block::publish_frames(const gr_vector_const_void_star& in,
                                  const gr_vector_void_star& out)
{
    int produced = 0;
    for (int index = 0; index < int(d_frames.size()); index++) {
        auto& frame = d_frames[index];
        frame.discontinuity |= std::exchange(d_after_dropped, !d_is_finite[index]);
        if (!d_is_finite[index]) {
            d_dropped++;
            continue;
        }
        for (size_t port = 0; port < out.size() && produced < index; port++) {
            std::memcpy(item(out, port, produced),
                        item(out, port, index),
                        output_signature()->sizeof_stream_item(port));
        }
        if (d_samples_port) {
            attach_samples(in, frame, produced);
        }
        write_frame(*this, produced++, frame);
    }
    return produced;
}

void framing_block::attach_samples(const gr_vector_const_void_star& in,
                                   const input_frame& frame,
                                   int index)
{
    static const auto key = pmt::intern("frame_samples");
    const auto samples = pmt::make_c32vector(in.size() * frame.length, 0);
    size_t count;
    auto* out = pmt::c32vector_writable_elements(samples, count);
    for (const void* antenna : in) {
        out = std::copy_n(
            static_cast<const gr_complex*>(antenna) + frame.offset, frame.length, out);
    }
    add_item_tag(*d_samples_port, nitems_written(*d_samples_port) + index, key, samples);
}

void* framing_block::item(const gr_vector_void_star& out, size_t port, int index) const
{
    const size_t bytes = output_signature()->sizeof_stream_item(port);
    return static_cast<char*>(out[port]) + index * bytes;
}

} // namespace gr::arraylearn
