// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include "tags.h"
#include "timeline/channel_clock.h"
#include "timeline/channel_samples.h"
#include <atomic>
#include <chrono>
#include <gnuradio/arraylearn/channel_aligner.h>
#include <mutex>

namespace gr::arraylearn {

class channel_aligner_impl : public channel_aligner
{
public:
    channel_aligner_impl(double sample_rate,
                         double frequency,
                         const std::vector<int>& offsets,
                         double settle_time,
                         const std::string& radio);

    void begin_retune() override;
    void end_retune(double sample_rate, double frequency) override;
    void set_gain(std::optional<double> gain) override;
    uint64_t gaps() const override { return d_gaps; }
    uint64_t samples_lost() const override { return d_lost; }

    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    using steady_clock = std::chrono::steady_clock;

    struct channel {
        channel_clock clock;
        channel_samples samples;
        std::deque<tag_t> foreign_tags;
        uint64_t usable = 0;
    };

    struct settings {
        double rate, frequency;
        std::optional<double> gain;
    };

    //! What other threads have asked for.
    struct request {
        settings values;
        bool retuning = false, retuned = false;
    };

    //! The sample that would continue the output without a gap.
    struct continuation {
        settings values;
        std::optional<int64_t> tick;
        std::optional<instant> time;
    };

    std::vector<uint64_t> input_offsets();
    void resume();
    void follow_request();
    void receive(int port, const void* buffer, int count);
    std::vector<mark> gather_marks(int port);
    uint64_t align();
    bool agree_on_clock();
    void mark_changes(int item);
    std::optional<instant> time_of(int64_t tick, double rate);
    void deliver(int item, int count, const gr_vector_void_star& outputs);
    void release(int port);
    bool holds_up_source(int port, int unread, int capacity) const;
    bool may_warn();

    const std::vector<int> d_offsets;
    const double d_settle_time;
    const std::string d_radio;
    std::string d_radio_upstream;

    std::mutex d_request_mutex;
    request d_request;
    settings d_settings;
    bool d_gap_is_retune = false;

    channel_clock::epochs d_epochs;
    std::vector<channel> d_channels;
    std::vector<tag_path> d_paths;                 // one an input
    std::vector<uint64_t> d_first, d_read_at_stop; // each input's offsets
    bool d_starting = false, d_tags_due = false;
    std::optional<int> d_starved_port;
    steady_clock::time_point d_last_progress, d_last_warning;
    uint64_t d_unmatched = 0; // samples discarded since the last one delivered
    std::optional<instant> d_host_epoch;
    std::optional<continuation> d_next;
    std::atomic<uint64_t> d_gaps = 0, d_lost = 0;
};

} // namespace gr::arraylearn
