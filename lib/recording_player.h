// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "scheduler.h"
#include "tags.h"
#include <atomic>

namespace gr::arraylearn {

//! Plays samples that a function reads, with their tags. Stopping it loses none.
class ARRAYLEARN_API recording_player : public gr::block
{
public:
    using sptr = std::shared_ptr<recording_player>;

    //! Fills each output with so many samples from a start. Returns false to end.
    using reader = std::function<bool(uint64_t, int, const gr_vector_void_star&)>;

    recording_player(int num_channels,
                     uint64_t num_samples,
                     const std::vector<mark>& marks,
                     bool repeat,
                     reader read);

    uint64_t samples_played() const { return d_played; }

    bool check_topology(int ninputs, int noutputs) override;
    bool start() override;
    bool stop() override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    span rest_of_capture(uint64_t played) const;

    const uint64_t d_num_samples;
    const bool d_repeat;
    const reader d_read;
    std::vector<span> d_captures;
    std::atomic<uint64_t> d_played = 0;
    items_in_flight d_in_flight;
};

} // namespace gr::arraylearn
