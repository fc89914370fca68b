// SPDX-License-Identifier: GPL-3.0-or-later
#include "framing_block.h"
#include "buffers.h"
#include "tag_keys.h"
#include <cstring>
#include <numeric>
#include <utility>

namespace gr::arraylearn {
namespace {

// Enough frames for a model that has fallen behind to take a batch.
constexpr long buffer_bytes = 12 << 20;
constexpr long fewest_buffered_frames = 4;
constexpr long most_buffered_frames = 64;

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
    : d_shape(shape), d_pool(workers_for(shape)), d_tuning(sample_rate, frequency)
{
    // The scheduler sizes the upstream buffers from this: two frames for each worker.
    set_relative_rate(1, shape.samples() * d_pool.size());
    set_tag_propagation_policy(TPP_DONT);

    const auto sizes = output_signature()->sizeof_stream_items();
    const long frame_bytes = std::accumulate(sizes.begin(), sizes.end(), 0L);
    const long frames = std::clamp(
        buffer_bytes / frame_bytes, fewest_buffered_frames, most_buffered_frames);
    for (int port = 0; port < output_signature()->max_streams(); port++) {
        reserve_output(*this, port, frames);
    }
}

io_signature::sptr framing_block::antenna_ports(const frame_shape& shape)
{
    return io_signature::make(shape.antennas, shape.antennas, sizeof(gr_complex));
}

void framing_block::set_when_busy(const std::string& policy)
{
    if (policy != "auto" && policy != "wait" && policy != "skip") {
        throw std::invalid_argument("when_busy must be auto, wait or skip, not '" +
                                    policy + "'");
    }
    d_when_busy = policy == "auto"   ? when_busy::automatic
                  : policy == "wait" ? when_busy::wait
                                     : when_busy::skip;
}

bool framing_block::start()
{
    d_tuning.forget_time();
    d_interrupted = d_earlier_samples > 0;
    return true;
}

// The scheduler counts from zero after unlock(), but frame_start goes on. The samples
// left in the buffer count, as they do in a recording of the same stream.
bool framing_block::stop()
{
    d_earlier_samples += nitems_read(0) + state_of_input(*this, 0).unread;
    keep_output_sizes(*this);
    if (d_skipped > 0) {
        d_logger->info("{} frames skipped to keep up", frames_skipped());
    }
    return true;
}

void framing_block::forecast(int, gr_vector_int& ninput_items_required)
{
    std::fill(ninput_items_required.begin(),
              ninput_items_required.end(),
              frame_or_remainder(*this, d_shape.samples()));
}

int framing_block::general_work(int noutput_items,
                                gr_vector_int& ninput_items,
                                gr_vector_const_void_star& input_items,
                                gr_vector_void_star& output_items)
{
    const int available = *std::min_element(ninput_items.begin(), ninput_items.end());
    const int used = cut_frames(available, noutput_items);
    transform_frames(input_items, output_items);
    const int produced = publish_frames(output_items);
    consume_each(used);
    report_progress(*this);
    return produced;
}

// Fills d_frames, and returns how many samples they and the skipped frames use.
int framing_block::cut_frames(int available, int most)
{
    const bool ends_here = available < d_shape.samples();
    int used = 0;
    d_frames.clear();
    while (int(d_frames.size()) < most) {
        const int length =
            next_frame_length(nitems_read(0) + used, available - used, ends_here);
        if (length == 0) {
            break;
        }
        if (must_skip(used, d_frames.size())) {
            if (d_skipped++ == 0) {
                d_logger->warn("cannot keep up with the radio; skipping whole frames");
            }
            d_interrupted = true;
        } else {
            d_frames.push_back(
                { used, length, d_tuning, std::exchange(d_interrupted, false), false });
        }
        used += length;
    }
    return used;
}

void framing_block::transform_frames(const gr_vector_const_void_star& input_items,
                                     const gr_vector_void_star& output_items)
{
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
        frame.finite = transform(worker, in, frame.length, out);
    });
}

// Tags the finite frames, and closes up the places of the others.
int framing_block::publish_frames(const gr_vector_void_star& out)
{
    int produced = 0;
    for (int index = 0; index < int(d_frames.size()); index++) {
        auto& frame = d_frames[index];
        frame.interrupted |= std::exchange(d_after_dropped, !frame.finite);
        if (!frame.finite) {
            d_dropped++;
            continue;
        }
        for (size_t port = 0; port < out.size() && produced < index; port++) {
            std::memcpy(item(out, port, produced),
                        item(out, port, index),
                        output_signature()->sizeof_stream_item(port));
        }
        tag_frame(produced++, frame);
    }
    return produced;
}

void* framing_block::item(const gr_vector_void_star& out, size_t port, int index) const
{
    const size_t bytes = output_signature()->sizeof_stream_item(port);
    return static_cast<char*>(out[port]) + index * bytes;
}

bool framing_block::must_skip(int used, int produced)
{
    const when_busy policy = d_when_busy;
    if (policy == when_busy::wait || (policy == when_busy::automatic && !d_from_radio)) {
        return false;
    }
    // One slot always stays free, because a block with a full output is not called.
    for (int port = 0; port < detail()->noutputs(); port++) {
        if (room_in_output(*this, port) - produced <= 1) {
            return true;
        }
    }
    // This block itself is too slow if the source is about to run out of room.
    const auto input = state_of_input(*this, 0);
    const int waiting = input.unread - used;
    return waiting >= 2 * d_shape.samples() &&
           waiting > input.capacity - input.capacity / 8;
}

// Applies the tags on the frame's first sample, and ends it at the next retune or gap.
int framing_block::next_frame_length(uint64_t start, int available, bool ends_here)
{
    if (available == 0 || (available < d_shape.samples() && !ends_here)) {
        return 0;
    }
    const int length = std::min(available, d_shape.samples());
    // In growing steps, so that a run of tiny captures is not searched over and over.
    for (int from = 0, to = 0; from < length; from = to) {
        to = std::min(16 * from + 16, length);
        get_tags_in_range(d_tags, 0, start + from, start + to);
        std::stable_sort(d_tags.begin(), d_tags.end(), [](const auto& a, const auto& b) {
            return a.offset < b.offset;
        });
        for (const auto& tag : d_tags) {
            if (ends_frame(tag, start)) {
                return tag.offset - start;
            }
        }
    }
    return length;
}

// Otherwise the tag is applied, if it bears on the frame that begins at `start`.
bool framing_block::ends_frame(const tag_t& tag, uint64_t start)
{
    d_from_radio |= tag.key == keys().radio;
    if (tag.offset == start) {
        d_interrupted |= start > 0 && d_tuning.interrupts(tag);
        d_tuning.apply(tag);
    } else if (d_tuning.interrupts(tag)) {
        return true;
    } else if (tag.key == keys().time && !d_tuning.time_at(start)) {
        d_tuning.apply(tag); // The stream's first time need not be on a frame's edge.
    }
    return false;
}

void framing_block::tag_frame(int index, const frame& frame)
{
    const uint64_t start = nitems_read(0) + frame.offset;
    const auto add = [&](const pmt::pmt_t& key, const pmt::pmt_t& value) {
        for (int port = 0; port < detail()->noutputs(); port++) {
            add_item_tag(port, nitems_written(port) + index, key, value);
        }
    };
    add(keys().frame_start, pmt::from_uint64(d_earlier_samples + start));
    add(keys().frame_length, pmt::from_long(frame.length));
    if (frame.tuned.frequency() != 0) {
        add(keys().frequency, pmt::from_double(frame.tuned.frequency()));
    }
    if (frame.tuned.rate() > 0) {
        add(keys().rate, pmt::from_double(frame.tuned.rate()));
    }
    if (const auto time = frame.tuned.time_at(start); time && time->seconds >= 0) {
        add(keys().time, time->tag_value());
    }
    if (frame.interrupted) {
        add(keys().discontinuity, pmt::PMT_T);
    }
}

} // namespace gr::arraylearn
