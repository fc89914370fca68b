// SPDX-License-Identifier: GPL-3.0-or-later
#include "sample_writer_impl.h"
#include "buffers.h"
#include "tag_keys.h"
#include <cerrno>
#include <cmath>
#include <limits>
#include <unistd.h>

namespace gr::arraylearn {
namespace {

//! Returns an errno, or 0.
int write_all(int file, std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t count = ::write(file, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(count);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

} // namespace

sample_writer::sptr sample_writer::make(int num_channels,
                                        const std::string& datatype,
                                        double sample_rate,
                                        double frequency,
                                        uint64_t max_samples,
                                        capture_handler on_capture,
                                        stop_handler on_stop)
{
    if (num_channels < 1 || num_channels > max_antennas) {
        throw std::invalid_argument("num_channels must be 1 to 16");
    }
    return gnuradio::make_block_sptr<sample_writer_impl>(
        num_channels, datatype, sample_rate, frequency, max_samples, on_capture, on_stop);
}

sample_writer_impl::sample_writer_impl(int num_channels,
                                       const std::string& datatype,
                                       double sample_rate,
                                       double frequency,
                                       uint64_t max_samples,
                                       capture_handler on_capture,
                                       stop_handler on_stop)
    : gr::sync_block("sample_writer",
                     io_signature::make(num_channels, num_channels, sizeof(gr_complex)),
                     io_signature::make(0, 0, 0)),
      d_max_samples(max_samples ? max_samples : std::numeric_limits<uint64_t>::max()),
      d_on_capture(std::move(on_capture)),
      d_on_stop(std::move(on_stop)),
      d_interleaver(num_channels, datatype),
      d_tuning(sample_rate, frequency),
      d_clipped(num_channels)
{
}

// After unlock(), or a second start(), the file goes on with a new capture.
bool sample_writer_impl::start()
{
    d_tuning.forget_time();
    d_capture_due = true;
    return true;
}

// The scheduler throws away what is still in the buffers, so it is written now.
bool sample_writer_impl::stop()
{
    int unread = std::numeric_limits<int>::max();
    gr_vector_const_void_star channels;
    for (size_t port = 0; port < d_clipped.size(); port++) {
        unread = std::min(unread, state_of_input(*this, port).unread);
        channels.push_back(detail()->input(port)->read_pointer());
    }
    record(channels, unread);
    consume_each(unread);
    d_on_stop({ d_written, d_clipped }, d_errno);
    return true;
}

int sample_writer_impl::work(int noutput_items,
                             gr_vector_const_void_star& input_items,
                             gr_vector_void_star&)
{
    record(input_items, noutput_items);
    return ended() ? WORK_DONE : noutput_items;
}

void sample_writer_impl::record(const gr_vector_const_void_star& channels, int count)
{
    const uint64_t first = nitems_read(0);
    get_tags_in_range(d_tags, 0, first, first + count);
    auto tag = d_tags.begin();
    for (int done = 0; done < count && !ended();) {
        for (; tag != d_tags.end() && tag->offset == first + done; ++tag) {
            follow(*tag);
        }
        if (d_capture_due) {
            begin_capture(first + done);
        }
        const auto next = std::find_if(
            tag, d_tags.end(), [&](const tag_t& each) { return begins_capture(each); });
        const int end = next == d_tags.end() ? count : next->offset - first;
        for (; tag != d_tags.end() && tag->offset < first + end; ++tag) {
            follow(*tag);
        }
        write(channels, done, end);
        d_next_time = d_tuning.time_at(first + end);
        done = end;
    }
}

bool sample_writer_impl::begins_capture(const tag_t& tag) const
{
    const bool first_time = tag.key == keys().time && !d_tuning.time_at(tag.offset);
    const bool new_gain =
        tag.key == keys().gain && parse_number(tag.value) != d_capture.gain;
    return first_time || new_gain || d_tuning.interrupts(tag);
}

void sample_writer_impl::follow(const tag_t& tag)
{
    d_capture_due |= begins_capture(tag);
    d_tuning.apply(tag);
    if (tag.key == keys().gap) {
        d_capture.lost_before =
            std::llround(std::max(parse_number(tag.value).value_or(0), 0.0));
    } else if (tag.key == keys().gain) {
        d_capture.gain = parse_number(tag.value);
    } else if (tag.key == keys().radio && pmt::is_symbol(tag.value)) {
        d_capture.radio = pmt::symbol_to_string(tag.value);
    }
}

void sample_writer_impl::begin_capture(uint64_t offset)
{
    const auto time = d_tuning.time_at(offset);
    d_capture.sample_rate = d_tuning.rate();
    d_capture.frequency = d_tuning.frequency();
    d_capture.time_ns.reset();
    if (time && time->is_utc()) {
        d_capture.time_ns = time->samples_since(instant(), 1e9);
    }
    // Times also cover what no tag counts: an overflow, or buffers that unlock() emptied.
    if (time && d_next_time) {
        const int64_t missing = time->samples_since(*d_next_time, d_tuning.rate());
        d_capture.lost_before = missing > 0 ? missing : d_capture.lost_before;
    }
    d_file = d_on_capture(d_capture, { d_written, d_clipped });
    d_failed = d_file < 0;
    d_capture.lost_before = 0;
    d_capture_due = false;
}

void sample_writer_impl::write(const gr_vector_const_void_star& channels,
                               int first,
                               int end)
{
    while (first < end && !ended()) {
        const int count = std::min<uint64_t>(
            std::min(end - first, interleaver::most_samples), d_max_samples - d_written);
        d_errno =
            write_all(d_file, d_interleaver.encode(channels, first, count, d_clipped));
        d_failed = d_errno != 0;
        d_written += d_failed ? 0 : count;
        first += count;
    }
}

} // namespace gr::arraylearn
