// SPDX-License-Identifier: GPL-3.0-or-later
#include "array_decompressor_impl.h"
#include "scheduler.h"
#include "spectral/frame_shape.h"
#include "tags.h"
#include <utility>

namespace gr::arraylearn {

using namespace array_codec;

namespace {

constexpr int buffered_chunks = 8;
constexpr int input_buffer_bytes = 1 << 20;

} // namespace

array_decompressor::sptr array_decompressor::make(int num_channels)
{
    if (num_channels < 1 || num_channels > max_antennas) {
        throw std::invalid_argument("num_channels must be 1 to 16");
    }
    return gnuradio::make_block_sptr<array_decompressor_impl>(num_channels);
}

array_decompressor_impl::array_decompressor_impl(int num_channels)
    : gr::block("array_decompressor",
                io_signature::make(1, 1, 1),
                io_signature::make(num_channels, num_channels, sizeof(gr_complex))),
      d_channels(num_channels),
      d_decoders(d_pool.size())
{
    // There is then always room for a chunk. The ratio sizes the upstream buffer.
    set_output_multiple(chunk_samples);
    set_relative_rate(2 * chunk_samples, input_buffer_bytes);
    for (int port = 0; port < num_channels; port++) {
        reserve_output(*this, port, buffered_chunks * chunk_samples);
    }
    set_tag_propagation_policy(TPP_DONT);
}

std::string array_decompressor_impl::error() const
{
    const std::lock_guard lock(d_error_mutex);
    return d_error;
}

bool array_decompressor_impl::start()
{
    d_tagged = false;
    return true;
}

bool array_decompressor_impl::stop()
{
    keep_output_sizes(*this);
    return true;
}

bool array_decompressor_impl::input_is_over() const
{
    const auto input = state_of_input(*this, 0);
    return input.ended && input.unread == 0;
}

void array_decompressor_impl::forecast(int, gr_vector_int& ninput_items_required)
{
    const bool has_remains = d_bytes.size() - d_used >= sizeof(record_header);
    ninput_items_required[0] = d_starved && !(has_remains && input_is_over());
}

int array_decompressor_impl::general_work(int noutput_items,
                                          gr_vector_int& ninput_items,
                                          gr_vector_const_void_star& input_items,
                                          gr_vector_void_star& output_items)
{
    if (d_starved) {
        d_bytes.erase(0, std::exchange(d_used, 0));
        d_bytes.append(static_cast<const char*>(input_items[0]), ninput_items[0]);
        consume(0, ninput_items[0]);
    }
    report_progress(*this);
    std::vector<chunk> chunks;
    try {
        d_starved = false;
        d_starved = find_chunks(noutput_items, chunks);
    } catch (const refused& problem) {
        if (chunks.empty()) { // Otherwise those go first, and it is met again.
            d_logger->error("{}", problem.what());
            const std::lock_guard lock(d_error_mutex);
            d_error = problem.what();
            return WORK_DONE;
        }
    }
    return restore(chunks, output_items);
}

// Lists the next whole chunks that fit, passing over whatever lies between them. Returns
// whether more bytes are needed to go on.
bool array_decompressor_impl::find_chunks(int room, std::vector<chunk>& chunks)
{
    int samples = 0;
    while (const auto found = find_header(d_bytes, d_used)) {
        const record_header& header = found->header;
        if (header.is_chunk() && header.channels != d_channels) {
            throw refused("the stream has " + std::to_string(header.channels) +
                          " channels, but this block has " + std::to_string(d_channels));
        }
        const bool is_whole = found->end() <= d_bytes.size();
        if (!header.is_chunk() || (!is_whole && input_is_over())) {
            d_used = found->frame_offset();
        } else if (!is_whole || samples + int(header.samples) > room) {
            d_used = found->offset;
            return !is_whole;
        } else {
            chunks.push_back({ *found, samples, false });
            samples += header.samples;
            d_used = found->end();
        }
    }
    // The last bytes may be the start of a header.
    d_used =
        d_bytes.size() - std::min(d_bytes.size() - d_used, sizeof(record_header) - 1);
    return true;
}

// Returns how many samples it has output.
int array_decompressor_impl::restore(std::vector<chunk>& chunks,
                                     const gr_vector_void_star& out)
{
    d_pool.parallel_for(chunks.size(), [&](int worker, int index) {
        chunk& each = chunks[index];
        gr_complex* antennas[max_antennas];
        for (int port = 0; port < d_channels; port++) {
            antennas[port] = static_cast<gr_complex*>(out[port]) + each.output_offset;
        }
        const auto frame = std::string_view(d_bytes).substr(each.frame_offset(),
                                                            each.header.frame_bytes);
        each.intact = d_decoders[worker].decode(each.header, frame, antennas);
    });
    int produced = 0;
    for (const chunk& each : chunks) {
        if (!each.intact) { // If bytes are missing, the next header is within this frame.
            d_used = each.frame_offset();
            d_starved = false;
            break;
        }
        tag(each);
        produced += each.header.samples;
    }
    return produced;
}

void array_decompressor_impl::tag(const chunk& restored)
{
    const chunk_position& at = restored.header.position;
    const auto last = std::exchange(d_last, restored.header);
    const uint64_t expected = last ? last->position.first_sample + last->samples : 0;
    const bool continues =
        last && at.first_sample == expected && at.capture == last->position.capture;
    const bool is_timed = at.seconds >= 0;
    if (std::exchange(d_tagged, true) && continues &&
        at.gain_db() == last->position.gain_db() &&
        is_timed == (last->position.seconds >= 0)) {
        return;
    }
    span first;
    first.rate = at.sample_rate;
    first.frequency =
        std::isnan(at.frequency) ? std::nullopt : std::optional(at.frequency);
    first.gain = at.gain_db();
    first.time = instant{ at.seconds, at.fraction };
    first.discontinuity = last && !continues;
    // A sender that starts again counts from zero, and then the gap is unknown.
    if (last && at.first_sample >= expected && at.lost >= last->position.lost) {
        const uint64_t missing = at.first_sample - expected;
        first.lost_before = missing + at.lost - last->position.lost;
        if (missing > 0 && d_lost.fetch_add(missing) == 0) {
            d_logger->warn(
                "samples {} to {} were lost on the way; gap tags mark these and any more",
                expected,
                at.first_sample - 1);
        }
    }
    write_mark(*this, restored.output_offset, first.opening());
}

} // namespace gr::arraylearn
