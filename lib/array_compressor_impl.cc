// SPDX-License-Identifier: GPL-3.0-or-later
#include "array_compressor_impl.h"
#include "scheduler.h"
#include "spectral/frame_shape.h"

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
      d_timeline(*this, sample_rate, frequency)
{
    for (int worker = 0; worker < d_pool.size(); worker++) {
        d_encoders.emplace_back(settings);
    }
    // The scheduler makes the upstream buffers twice this long.
    set_relative_rate(1, buffered_chunks / 2 * chunk_samples);
    reserve_output(*this, 0, output_buffer_bytes);
    set_tag_propagation_policy(TPP_DONT);
}

bool array_compressor_impl::start()
{
    d_timeline.start();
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
              d_unsent.empty() ? all_or_remainder(*this, chunk_samples) : 0);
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
    d_timeline.read(0, available);
    while (available - used >= std::max(wanted, 1) &&
           d_unsent.size() < buffered_chunks / 2) {
        const span next = d_timeline.cut(wanted);
        d_unsent.push_back({ used, int(next.length), position_of(next), {}, {} });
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

array_codec::chunk_position array_compressor_impl::position_of(const span& samples)
{
    d_last.first_sample = samples.start;
    d_last.lost = (d_last.lost + samples.lost_before) % array_codec::largest_count;
    d_last.capture += samples.discontinuity;
    d_last.sample_rate = samples.rate;
    d_last.frequency = samples.frequency.value_or(NAN);
    d_last.seconds = samples.time ? samples.time->seconds : -1;
    d_last.fraction = samples.time ? samples.time->fraction : 0;
    d_last.set_gain_db(samples.gain);
    return d_last;
}

void array_compressor_impl::account(const chunk& done)
{
    d_samples += done.length;
    d_bytes += done.record.size();
    d_ratio = 4.0 * d_channels * d_samples / d_bytes;
    d_error_db = done.report.error_db();
    if (done.report.unusable > 0 && d_zeroed.fetch_add(done.report.unusable) == 0) {
        d_logger->warn("samples that are not finite are sent as zero");
    }
}

} // namespace gr::arraylearn
