// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/chunk_encoder.h"
#include "parallel.h"
#include "tags.h"
#include <atomic>
#include <deque>
#include <gnuradio/arraylearn/array_compressor.h>

namespace gr::arraylearn {

class array_compressor_impl : public array_compressor
{
public:
    array_compressor_impl(int num_channels,
                          const array_codec::settings& settings,
                          double sample_rate,
                          double frequency);

    double ratio() const override { return d_ratio; }
    double error_db() const override { return d_error_db; }
    uint64_t samples_zeroed() const override { return d_zeroed; }

    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    struct chunk {
        int offset, length; // in the input
        array_codec::chunk_position position;
        array_codec::chunk_report report;
        std::string record;
    };

    int compress(const gr_vector_const_void_star& in, int available);
    array_codec::chunk_position position_of(const span& samples);
    void account(const chunk& done);

    const int d_channels;
    thread_pool d_pool;
    std::deque<array_codec::chunk_encoder> d_encoders; // one a worker
    std::deque<chunk> d_unsent;
    size_t d_sent = 0; // of the first of those

    input_timeline d_timeline;
    array_codec::chunk_position d_last;

    uint64_t d_samples = 0, d_bytes = 0;
    std::atomic<double> d_ratio = NAN, d_error_db = NAN;
    std::atomic<uint64_t> d_zeroed = 0;
};

} // namespace gr::arraylearn
