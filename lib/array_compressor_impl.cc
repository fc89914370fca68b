// SPDX-License-Identifier: GPL-3.0-or-later
#include "array_compressor_impl.h"
#include "buffers.h"
#include "spectral/frame_shape.h"
#include "tag_keys.h"
#include <utility>

namespace gr::arraylearn {

using array_codec::chunk_samples;

namespace {

constexpr int buffered_chunks = 8;
constexpr long output_buffer_bytes = 2 << 20;

} // namespace

array_compressor::sptr array_compressor::make(int num_channels,
                                              const std::string& keep,
                                              std::optional<double> margin_db,
                                              double passband,
                                              double sample_rate,
                                              double frequency)
{
    if (num_channels < 1 || num_channels > max_antennas) {
        throw std::invalid_argument("num_channels must be 1 to 16");
    }
    return gnuradio::make_block_sptr<array_compressor_impl>(
        num_channels,
        array_codec::settings(keep, margin_db, passband),
        sample_rate,
        frequency);
}

array_compressor_impl::array_compressor_impl(int num_channels,
                                             const array_codec::settings& settings,
                                             double sample_rate,
                                             double frequency)
    : gr::block("array_compressor",
                io_signature::make(num_channels, num_channels, sizeof(gr_complex)),
                io_signature::make(1, 1, 1)),
      d_channels(num_channels),
      d_tuning(sample_rate, frequency)
{
    for (int worker = 0; worker < d_pool.size(); worker++) {
        d_encoders.emplace_back(settings);
    }
    // The scheduler makes the upstream buffers twice this long.
    set_relative_rate(1, buffered_chunks / 2 * chunk_samples);
    reserve_output(*this, 0, output_buffer_bytes);
    set_tag_propagation_policy(TPP_DONT);
}

// After unlock(), samples may have been lost with the buffers.
bool array_compressor_impl::start()
{
    d_tuning.forget_time();
    d_interrupted = d_next.first_sample > 0;
    return true;
}

bool array_compressor_impl::stop()
{
    keep_output_sizes(*this);
    return true;
}

void array_compressor_impl::forecast(int, gr_vector_int& ninput_items_required)
{
    std::fill(ninput_items_required.begin(),
              ninput_items_required.end(),
              d_unsent.empty() ? frame_or_remainder(*this, chunk_samples) : 0);
}

int array_compressor_impl::general_work(int noutput_items,
                                        gr_vector_int& ninput_items,
                                        gr_vector_const_void_star& input_items,
                                        gr_vector_void_star& output_items)
{
    if (d_unsent.empty()) {
        const int available = *std::min_element(ninput_items.begin(), ninput_items.end());
        consume_each(compress(input_items, available));
    }
    int produced = 0;
    while (!d_unsent.empty() && produced < noutput_items) {
        const std::string& record = d_unsent.front().record;
        const size_t count = record.copy(static_cast<char*>(output_items[0]) + produced,
                                         noutput_items - produced,
                                         d_sent);
        produced += count;
        if ((d_sent += count) == record.size()) {
            d_unsent.pop_front();
            d_sent = 0;
        }
    }
    return produced;
}

// Fills d_unsent, and returns how many samples that used.
int array_compressor_impl::compress(const gr_vector_const_void_star& in, int available)
{
    // Less than a chunk is on offer only when the stream has ended.
    const int wanted = std::min(available, chunk_samples);
    int used = 0;
    while (available - used >= std::max(wanted, 1) &&
           d_unsent.size() < buffered_chunks / 2) {
        chunk& next = d_unsent.emplace_back();
        next.offset = used;
        cut_chunk(next, wanted);
        used += next.length;
    }
    d_pool.parallel_for(d_unsent.size(), [&](int worker, int index) {
        chunk& each = d_unsent[index];
        const gr_complex* antennas[max_antennas];
        for (int port = 0; port < d_channels; port++) {
            antennas[port] = static_cast<const gr_complex*>(in[port]) + each.offset;
        }
        each.report = d_encoders[worker].encode(
            { d_channels, each.length }, antennas, each.position, each.record);
    });
    std::for_each(
        d_unsent.begin(), d_unsent.end(), [&](const chunk& each) { account(each); });
    return used;
}

// Sets the chunk's position and length.
void array_compressor_impl::cut_chunk(chunk& next, int most)
{
    const uint64_t start = nitems_read(0) + next.offset, lost_earlier = d_next.lost;
    get_tags_in_range(d_tags, 0, start, start + most);
    auto tag = d_tags.begin();
    for (; tag != d_tags.end() && tag->offset == start; ++tag) {
        follow(*tag);
    }
    // Times also cover an overflow that no tag counts.
    const auto time = d_tuning.time_at(start);
    if (d_interrupted && time && d_next_time) {
        if (const int64_t missing = time->samples_since(*d_next_time, d_tuning.rate());
            missing > 0) {
            d_next.lost = lost_earlier + missing;
        }
    }
    d_next.lost %= array_codec::largest_count;
    d_next.capture += std::exchange(d_interrupted, false);
    d_next.sample_rate = std::max(d_tuning.rate(), 0.0); // Decoders refuse less.
    d_next.frequency = d_tuning.frequency() ? d_tuning.frequency() : NAN;
    const auto tidy = time && time->fraction >= 1 ? time->after(0, 1) : time;
    d_next.seconds = tidy ? tidy->seconds : -1;
    d_next.fraction = tidy ? std::clamp(tidy->fraction, 0.0, 1.0) : 0;
    next.position = d_next;

    next.length = most;
    while (tag != d_tags.end()) {
        const auto later = std::find_if(tag, d_tags.end(), [&](const tag_t& each) {
            return each.offset != tag->offset;
        });
        if (std::any_of(
                tag, later, [&](const tag_t& each) { return interrupts(each); })) {
            next.length = tag->offset - start;
            break;
        }
        for (; tag != later; ++tag) {
            follow(*tag);
        }
    }
    d_next.first_sample += next.length;
    d_next_time = d_tuning.time_at(start + next.length);
}

bool array_compressor_impl::interrupts(const tag_t& tag) const
{
    const bool first_time = tag.key == keys().time && !d_tuning.time_at(tag.offset);
    const bool new_gain = tag.key == keys().gain && parse_number(tag.value) != d_gain;
    return first_time || new_gain || d_tuning.interrupts(tag);
}

void array_compressor_impl::follow(const tag_t& tag)
{
    d_interrupted |= interrupts(tag);
    d_tuning.apply(tag);
    if (tag.key == keys().gap) {
        d_next.lost += std::clamp(parse_number(tag.value).value_or(0), 0.0, 1e18);
    } else if (tag.key == keys().gain) {
        d_gain = parse_number(tag.value);
    }
}

void array_compressor_impl::account(const chunk& done)
{
    d_samples += done.length;
    d_bytes += done.record.size();
    d_ratio = 4.0 * d_channels * d_samples / d_bytes;
    double worst = 0;
    for (int port = 0; port < d_channels; port++) {
        if (done.report.floor[port] > 0) {
            worst = std::max(worst, done.report.error[port] / done.report.floor[port]);
        }
    }
    d_error_db = 10 * std::log10(worst);
    if (done.report.unusable > 0 && d_zeroed.fetch_add(done.report.unusable) == 0) {
        d_logger->warn("samples that are not finite are sent as zero");
    }
}

} // namespace gr::arraylearn
