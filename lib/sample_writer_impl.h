// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "interleaver.h"
#include "spectral/frame_shape.h"
#include "tags.h"
#include <atomic>
#include <gnuradio/arraylearn/sample_writer.h>

namespace gr::arraylearn {

class sample_writer_impl : public sample_writer
{
public:
    sample_writer_impl(int num_channels,
                       const std::string& datatype,
                       double sample_rate,
                       double frequency,
                       uint64_t max_samples,
                       capture_handler on_capture,
                       stop_handler on_stop);

    uint64_t samples_written() const override { return d_written; }

    bool start() override;
    bool stop() override;
    int work(int noutput_items,
             gr_vector_const_void_star& input_items,
             gr_vector_void_star& output_items) override;

private:
    bool ended() const { return d_failed || d_written == d_max_samples; }
    void record(const gr_vector_const_void_star& channels, int count);
    void begin_capture(const span& first);
    void write(const gr_vector_const_void_star& channels, int first, int end);

    const uint64_t d_max_samples;
    const capture_handler d_on_capture;
    const stop_handler d_on_stop;
    interleaver d_interleaver;
    input_timeline d_timeline;

    bool d_capture_due = true;
    std::vector<uint64_t> d_clipped;
    std::atomic<uint64_t> d_written = 0;
    int d_file = -1, d_errno = 0;
    bool d_failed = false;
};

} // namespace gr::arraylearn
