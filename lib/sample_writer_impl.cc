// SPDX-License-Identifier: GPL-3.0-or-later
#include "sample_writer_impl.h"
#include "scheduler.h"
#include <cerrno>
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
      d_timeline(*this, sample_rate, frequency),
      d_clipped(num_channels)
{
}

// After unlock(), or a second start(), the file goes on with a new capture.
bool sample_writer_impl::start()
{
    d_timeline.start();
    d_capture_due = true;
    return true;
}

// The scheduler may throw away what is still in the buffers, so it is written now.
bool sample_writer_impl::stop()
{
    const int unread = min_unread(*this);
    gr_vector_const_void_star channels;
    for (size_t port = 0; port < d_clipped.size(); port++) {
        channels.push_back(state_of_input(*this, port).items);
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
    d_timeline.read(0, count);
    for (int done = 0; done < count && !ended();) {
        const span next = d_timeline.cut(count - done);
        if (next.starts_capture || d_capture_due) {
            begin_capture(next);
        }
        write(channels, done, done + next.length);
        done += next.length;
    }
}

void sample_writer_impl::begin_capture(const span& first)
{
    capture told{ first.lost_before, first.rate,        first.frequency.value_or(0), {},
                  first.gain,        d_timeline.radio() };
    if (first.time && first.time->is_utc()) {
        told.time_ns = first.time->samples_since(instant(), 1e9);
    }
    d_file = d_on_capture(told, { d_written, d_clipped });
    d_failed = d_file < 0;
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
