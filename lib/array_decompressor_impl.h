// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/chunk_decoder.h"
#include "parallel.h"
#include <atomic>
#include <gnuradio/arraylearn/array_decompressor.h>
#include <mutex>

namespace gr::arraylearn {

using namespace arraylab;

class array_decompressor_impl : public array_decompressor
{
public:
    explicit array_decompressor_impl(int num_channels);

    uint64_t samples_lost() const override { return d_lost; }
    std::string error() const override;

    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    struct chunk : array_codec::found_header {
        int output_offset;
        bool intact;
    };

    bool input_is_over() const;
    bool find_chunks(int room, std::vector<chunk>& chunks);
    int restore(std::vector<chunk>& chunks, const gr_vector_void_star& out);
    void tag(const chunk& restored);

    const int d_channels;
    thread_pool d_pool;
    std::vector<array_codec::chunk_decoder> d_decoders; // one a worker
    std::string d_bytes;
    size_t d_used = 0;     // of d_bytes
    bool d_starved = true; // whether they hold no whole chunk
    bool d_tagged = false; // since the flowgraph was last started
    std::optional<array_codec::record_header> d_last;
    std::atomic<uint64_t> d_lost = 0;
    mutable std::mutex d_error_mutex;
    std::string d_error;
};

} // namespace gr::arraylearn
